"""The page on registers and descriptors. Run as a module, it prints docs/registers.md."""

import inspect
from collections.abc import Iterable, Iterator, Sequence

from alignpool.spec import bitfields, descriptor, legality, registers
from alignpool.spec.config import Config
from alignpool.spec.descriptor import DESCRIPTOR_BYTES, Axis, Boxes, Job, Rounding, Tensor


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
        "strobes. Every access is answered OKAY; an address without a register reads 0 and ignores writes."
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
    yield f"A descriptor is {DESCRIPTOR_BYTES} bytes at a multiple of {DESCRIPTOR_BYTES}. {inspect.getdoc(Job)}"
    yield str(inspect.getdoc(descriptor)).partition("\n\n")[2]
    for names, part in [
        ("`y`, `x`", Axis),
        ("`source`, `target`", Tensor),
        ("`boxes`", Boxes),
        ("`rounding`", Rounding),
    ]:
        yield f"**{names}.** {inspect.getdoc(part)}"
    yield "Bits count from the 32-bit word at the given byte, and may run on into the next word."
    rows = (
        (f"0x{f.offset // 32 * 4:02X}", _bits(f.offset % 32, f.width), f"`{f.path}`", _meaning(f))
        for f in bitfields.fields(Job)
    )
    yield table(["byte", "bits", "field", "meaning"], rows)


def _refusals() -> Iterator[str]:
    yield "## Illegal descriptors"
    yield "The block ends the chain with ILLEGAL_DESCRIPTOR, before the job writes anything, for any of these causes:"
    causes = [
        "the descriptor's own address is misaligned",
        "a reserved bit is set, or a field is misaligned or beyond what FEATURES and LIMITS allow",
        *(rule for rule, _ in legality.broken_rules(Job(), Config())),
    ]
    yield "\n".join(f"- {cause}" for cause in causes)
    yield (
        "Two more causes are found while the job runs, so part of its target may have been written: a strip of tiles "
        "that outgrows the line buffers, and an average of more cells per axis than LIMITS allows."
    )


def register_page() -> str:
    opening = ["# Registers and descriptors", "Generated from the definition that the hardware is built from."]
    return "\n\n".join([*opening, *_registers(), *_descriptor(), *_refusals()]) + "\n"


if __name__ == "__main__":
    print(register_page(), end="")
