"""The page on registers and descriptors. Run as a module, it prints docs/registers.md."""

import inspect
from collections.abc import Iterable, Iterator, Sequence

from alignpool.spec import bitfields, descriptor, formats, legality, registers
from alignpool.spec.config import Config
from alignpool.spec.descriptor import DESCRIPTOR_BYTES, Axis, Boxes, Extension, Job, Rounding, Tensor

_OPENING = """\
# Registers and descriptors

This page is for anyone who drives the block without the C driver, or debugs at the bus. It is generated from the
definition that the hardware is built from.

Software describes each piece of work in a *descriptor* in memory, and starts the block through its registers:

1. Write the input tensor and a descriptor to memory.
2. Write the descriptor's address to DESCRIPTOR.
3. Write CONTROL with `start` set.
4. Wait for `done` in STATUS, or for the interrupt. Then read `fault` in STATUS: 0 means that the output is complete.
5. Write CONTROL with `acknowledge` set, which clears `done`.

Wait for `done`, and not for `busy` to fall: on many buses a read can pass the write that starts the block. For the
same reason, see the last `done` fall before the next start.

For example, this descriptor takes the maximum of 2 × 2 windows over one 4 × 4 int8 image of 4 channels, on a build with
4 lanes. Every other field is 0.

| fields | values | why |
| --- | --- | --- |
| `items`, `channels` | 1, 4 | one image of 4 channels |
| `size`, `outputs` of `y` and of `x` | 4, 2 | 4 cells in and 2 out, on each axis |
| `step`, `extent` of `y` and of `x` | 2 << {step}, 1 << {extent} | windows start 2 cells apart, and end 1 cell later |
| `address`, `pixel_stride`, `row_stride` of `source` | the input, 4, 16 | no gaps |
| `address`, `pixel_stride`, `row_stride` of `target` | the output, 4, 8 | no gaps |
| `tile`, `strip` | 1, 2 | a whole output row at once |
| `low`, `high` | 0x80, 0x7F | −128 to 127: no clipping |

## Terms

| term | meaning |
| --- | --- |
| build | One configuration of the hardware. FEATURES, LIMITS and MEMORY describe it. |
| lanes, word | The block works on `lanes` channels at once. A word is that many bytes. |
| beat | One transfer on the memory bus, which may be narrower or wider than a word. |
| job | The work of one descriptor: usually one layer. It reads a *source* tensor and writes a *target*. |
| chain | Descriptors linked by `next`. One start runs them in order. |
| window job, box job | A pool over whole images; or RoiAlign or RoiPool over a list of boxes. |
| item | One image of a window job, or one box of a box job. |
| map, cell | One image of the source, and one position along its rows or columns. `y` runs down and `x` across. |
| window, bin | The cells that give one output pixel. RoiAlign interpolates *samples* within a bin. |
| code, real zero | A stored byte, and the code that stands for 0.0: the tensor's zero point. |
| n fraction bits | A fixed-point number: the field holds the value × 2**n. |
| tile | The words of a pixel that the block works on together. More channels take several tiles. |
| strip | The output columns that it works on together. One row of a strip's tile must fit its *line buffers*. |
| slide, taps | Windows that overlap may keep shared cells on chip, if they are at most `taps` cells long. |
| packed mode | Pooling of a one-channel image whose neighbouring columns fill the lanes. |
| shift-up | The left shift that brings a box's coordinates to a common binary point. |
| pixel cache | On-chip memory in which the boxes of a job share the pixels that they overlap in. |
| level | One map of a feature pyramid. Multiscale RoiAlign is a job for each level, and a box's area picks one. |"""


def table(heading: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in [heading, ["---"] * len(heading), *rows])


def _bits(first: int, width: int) -> str:
    return f"{first + width - 1}:{first}" if width > 1 else str(first)


def _meaning(field: bitfields.Field) -> str:
    choices = ", ".join(f"{choice.value} {choice.name}" for choice in field.choices or ())
    return field.doc + " Signed." * field.signed + (f" Values: {choices}." if choices else "")


def _registers() -> Iterator[str]:
    yield "## Registers"
    yield (
        f"The AXI4-Lite port decodes {registers.ADDRESS_BITS} address bits. Registers are 32 bits wide and honour byte "
        "strobes. Every access is answered OKAY; an address without a register reads 0 and ignores writes. "
        "Under access, r is read-only, w is write-only and rw is both. A register that is fixed while busy ignores "
        "writes while a chain runs."
    )
    rows = ((f"0x{r.offset:02X}", r.name, r.access, r.doc) for r in registers.REGISTERS)
    yield table(["offset", "name", "access", "meaning"], rows)
    for register in registers.REGISTERS:
        if register.layout:
            yield f"### {register.name}"
            fields = ((_bits(f.offset, f.width), f"`{f.path}`", _meaning(f)) for f in bitfields.fields(register.layout))
            yield table(["bits", "field", "meaning"], fields)


def _descriptor() -> Iterator[str]:
    yield "## The descriptor"
    yield f"A descriptor takes {DESCRIPTOR_BYTES} bytes, at an address that is a multiple of {DESCRIPTOR_BYTES}."
    yield str(inspect.getdoc(Job))
    yield str(inspect.getdoc(descriptor)).partition("\n\n")[2]
    yield from ["### The axes: `y` and `x`", str(inspect.getdoc(Axis))]
    yield from ["### The tensors: `source` and `target`", str(inspect.getdoc(Tensor))]
    yield from ["### The boxes: `boxes`", str(inspect.getdoc(Boxes))]
    yield "There, word is one of the box's coordinates as stored, and scale is the field `x_scale` or `y_scale`."
    yield from ["### The extension: `extension`", str(inspect.getdoc(Extension))]
    yield from ["### Rounding", str(inspect.getdoc(Rounding))]
    yield (
        "Those three are HALF_AWAY (ties away from zero), HALF_EVEN (ties to even) and FLOOR. "
        "The fourth, RESCALE, converts to the target's own scale and zero point."
    )
    yield "### Fields"
    yield (
        "To find a field, read the 32-bit word at its byte offset and take its bits. "
        "Bits above 31 continue in the next word."
    )
    rows = (
        (f"0x{f.offset // 32 * 4:02X}", _bits(f.offset % 32, f.width), f"`{f.path}`", _meaning(f))
        for f in bitfields.fields(Job)
    )
    yield table(["byte", "bits", "field", "meaning"], rows)


def _refusals() -> Iterator[str]:
    yield "## Illegal descriptors"
    yield (
        "The block checks each descriptor before its job writes anything. "
        "It ends the chain with the fault ILLEGAL_DESCRIPTOR for any of these causes:"
    )
    causes = [
        "the descriptor's own address is misaligned",
        "a reserved bit is set, or a field is misaligned or beyond what FEATURES and LIMITS allow",
        *(rule for rule, _ in legality.broken_rules(Job(), Config())),
    ]
    yield "\n".join(f"- {cause}" for cause in causes)
    yield (
        'A mode "cannot apply" in a box job, or where the conditions in its field\'s description do not hold. '
        '`padding_after` "is not counted" if it is above 0 while `count_padding` is 0.'
    )
    yield "Two more causes show only while the job runs, so part of its target may have been written by then:"
    yield "- strip × tile outgrows the line buffers\n- an average takes more cells per axis than LIMITS allows"


def register_page() -> str:
    opening = _OPENING.format(step=formats.STEP_FRACTION, extent=formats.WEIGHT_FRACTION)
    return "\n\n".join([opening, *_registers(), *_descriptor(), *_refusals()]) + "\n"


if __name__ == "__main__":
    print(register_page(), end="")
