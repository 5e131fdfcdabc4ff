"""The files that `alignpool compile` writes."""

import json
from collections.abc import Iterator

from alignpool.compiler import sources
from alignpool.compiler.names import markdown
from alignpool.compiler.program import Compiled, Program
from alignpool.model.layers import spell
from alignpool.synth.export.register_page import table

MANIFEST = "compiled-files.txt"


def _buffers(layer: Compiled) -> dict[str, object]:
    plan = layer.plan
    return {
        "identifier": layer.identifier,
        "jobs": len(plan.jobs),
        "input_shapes": plan.input_shapes,
        "input_bytes": layer.input_bytes,
        "output_shape": plan.output_shape,
        "output_bytes": layer.output_bytes,
        "scratch_bytes": plan.scratch_bytes,
        "box_bytes": plan.box_bytes,
        "box_fraction_bits": plan.box_fraction_bits,
    }


def as_json(program: Program) -> dict[str, object]:
    """The report's JSON. Each layer also has its buffers, or the reason why it is left out."""
    layers = [
        record
        | (
            {"compiled": None, "left_out": outcome}
            if isinstance(outcome, str)
            else {"compiled": _buffers(outcome), "left_out": None}
        )
        for record, outcome in zip(program.report.records(), program.outcomes, strict=True)
    ]
    return program.report.as_json() | {"layers": layers}


def _row(layer: Compiled) -> list[str]:
    plan, finding = layer.plan, layer.finding
    return [
        f"`{layer.identifier}`",
        markdown(finding.name),
        str(finding.operation),
        finding.verdict,
        ", ".join(map(spell, plan.input_shapes)),
        spell(plan.output_shape) + " a box" * bool(plan.box_bytes),
        f"{plan.scratch_bytes:,}",
    ]


def _readme(program: Program) -> Iterator[str]:
    prefix, capitals, config, first = program.prefix, program.prefix.upper(), program.config, program.layers[0]
    cache = f"a pixel cache of {config.pixel_cache_bytes // 1024} KiB" if config.pixel_cache_bytes else "no pixel cache"
    buffers = [".inputs = {" + ", ".join(f"x{n}" for n in range(len(first.input_bytes))) + "}", ".output = y"]
    buffers += [".scratch = scratch"] * bool(first.plan.scratch_bytes)
    buffers += [".boxes = boxes, .count = count"] * bool(first.plan.box_bytes)
    yield f"""\
# {prefix}: layers for the alignpool block

Ready descriptors for a block with {config.lanes} lanes and {cache}. Compile the `.c` files here together with
`driver/*.c` from `alignpool export`. The project's `docs/firmware.md` is the full guide.

```c
#include "{prefix}_layers.h"

alignpool_open(&device, alignpool_mmio(registers));
alignpool_test_memory spare = {{memory, address, {capitals}_SELF_TEST_BYTES, clean, invalidate}};
{prefix}_self_test(&device, &spare, NULL);

alignpool_chain_init(&chain, &device.build, memory, address, {capitals}_JOBS * ALIGNPOOL_DESCRIPTOR_BYTES);
alignpool_buffers buffers = {{{", ".join(buffers)}}};
alignpool_add_layer(&chain, &{first.identifier}, &buffers);
alignpool_run(&device, &chain, &result); /* or alignpool_start and alignpool_poll */
```

- Each call gives `ALIGNPOOL_OK` or an error. The block sees `memory` at `address`, a multiple of 128.
- Tensors are 8-bit NHWC with no padding, whatever the model's layout, at any address that the block sees.
  Clean the data cache before a run, and invalidate the output after it.
- `{prefix}_layers.h` has the size of each buffer and the format of the boxes.
- `plan.json` has each layer's scales and zero points. A layer with none keeps those of its input.
"""
    yield table(
        ["layer", "in the model", "operation", "verdict", "input", "output", "scratch bytes"], map(_row, program.layers)
    )
    if program.left_out:
        yield "\n## Left out\n\nThese layers of the model have no descriptors here.\n"
        rows = ([markdown(text) for text in (each.name, each.label, why)] for each, why in program.left_out)
        yield table(["in the model", "operation", "reason"], rows)
    notes = [markdown(f"Assumed: {note}") for note in program.report.assumptions]
    notes += [f"`{layer.identifier}`: {markdown(note)}" for layer in program.layers for note in layer.finding.notes]
    if notes:
        yield "\n## Notes of the report\n\nAny boxes named here served only for its cycles.\n"
        yield from (f"- {note}" for note in notes)


def contents(program: Program) -> dict[str, str]:
    lines = {
        f"{program.prefix}_layers.h": sources.header(program),
        f"{program.prefix}_layers.c": sources.layers(program),
        f"{program.prefix}_self_test.c": sources.self_test(program),
        "README.md": _readme(program),
        "plan.json": iter([json.dumps(as_json(program), indent=2)]),
    }
    return {name: "\n".join(each) + "\n" for name, each in lines.items()}
