"""A program as C99. The driver's alignpool_compiled.h defines the types that it fills in."""

import dataclasses
from collections.abc import Iterable, Iterator

import numpy as np

from alignpool import Config
from alignpool.compiler.names import c_string
from alignpool.compiler.planning import ReadyJob
from alignpool.compiler.program import Compiled, Program
from alignpool.spec import registers

_NOTICE = "/* Written by `alignpool compile`, which replaces it. See README.md. */"
_WORDS_A_LINE = 8


def _list(values: Iterable[object]) -> str:
    return "{" + ", ".join(map(str, values)) + "}"


def _shape(shape: Iterable[int]) -> str:
    return " x ".join(map(str, shape))


def _declarations(layer: Compiled) -> Iterator[str]:
    plan, finding, name = layer.plan, layer.finding, layer.identifier.upper()
    each = ", for each box" if plan.box_bytes else ""
    yield f"/* {c_string(finding.name)}: {str(finding.operation).replace('×', ' x ')} */"
    yield f"extern const alignpool_layer {layer.identifier};"
    yield f"#define {name}_JOBS {len(plan.jobs)}u"
    for number, (shape, size) in enumerate(zip(plan.input_shapes, layer.input_bytes, strict=True)):
        yield f"#define {name}_INPUT_{number}_BYTES {size}u /* {_shape(shape)}: {c_string(finding.inputs[number])} */"
    result = f"{_shape(plan.output_shape)}{each}: {c_string(finding.output)}"
    yield f"#define {name}_OUTPUT_BYTES {layer.output_bytes}u /* {result} */"
    yield f"#define {name}_SCRATCH_BYTES {plan.scratch_bytes}u"
    if plan.box_bytes:
        words = "image, " * (plan.input_shapes[0][0] > 1) + "x1, y1, x2, y2"
        yield f"#define {name}_BOX_BYTES {plan.box_bytes}u /* int32: {words} */"
        yield f"#define {name}_BOX_FRACTION_BITS {plan.box_fraction_bits}"
    yield ""


def header(program: Program) -> Iterator[str]:
    prefix, capitals, layers = program.prefix, program.prefix.upper(), program.layers
    yield f"{_NOTICE}\n#ifndef {capitals}_LAYERS_H\n#define {capitals}_LAYERS_H\n"
    yield '#include "alignpool_compiled.h"\n\n#ifdef __cplusplus\nextern "C" {\n#endif\n'
    yield "/* Shapes are images x rows x columns x channels, a byte for each value. */\n"
    for layer in layers:
        yield from _declarations(layer)
    yield "/* All of them, in the model's order. */"
    yield f"#define {capitals}_LAYERS {len(layers)}u"
    yield f"#define {capitals}_JOBS {sum(len(layer.plan.jobs) for layer in layers)}u"
    yield f"extern const alignpool_layer *const {prefix}_layers[{capitals}_LAYERS];\n"
    yield "/* Runs each layer on made-up input, in so many bytes of memory. See `alignpool_check_answers`. */"
    yield f"#define {capitals}_SELF_TEST_BYTES {program.self_test_bytes}u"
    yield f"{_self_test_signature(prefix)};\n"
    yield "#ifdef __cplusplus\n}\n#endif\n\n#endif"


def _build(config: Config) -> Iterator[str]:
    yield "static const alignpool_build build = {"
    for register in registers.capabilities(config):
        yield f"  .{type(register).__name__.lower()} = {{"
        yield from (f"    .{name} = {value:d}," for name, value in dataclasses.asdict(register).items())
        yield "  },"
    yield "};\n"


def _job(ready: ReadyJob) -> Iterator[str]:
    yield f"    {{.source = ALIGNPOOL_{ready.source}, .target = ALIGNPOOL_{ready.target}, .words = {{"
    for line in np.frombuffer(ready.job.to_bytes(), "<u4").reshape(-1, _WORDS_A_LINE):
        yield "      " + " ".join(f"0x{word:08X}," for word in line)
    yield "    }},"


def _definition(layer: Compiled) -> Iterator[str]:
    plan, name = layer.plan, layer.identifier.upper()
    yield f"const alignpool_layer {layer.identifier} = {{"
    yield f"  .name = {c_string(layer.finding.name)},\n  .build = &build,"
    yield f"  .input_bytes = {_list(f'{size}u' for size in layer.input_bytes)},"
    yield f"  .output_bytes = {name}_OUTPUT_BYTES,\n  .scratch_bytes = {name}_SCRATCH_BYTES,"
    yield f"  .box_bytes = {plan.box_bytes},\n  .job_count = {name}_JOBS,"
    yield "  .jobs = (const alignpool_ready_job[]){"
    yield from (line for ready in plan.jobs for line in _job(ready))
    yield "  },\n};\n"


def layers(program: Program) -> Iterator[str]:
    yield f'{_NOTICE}\n#include "{program.prefix}_layers.h"\n'
    yield from _build(program.config)
    for layer in program.layers:
        yield from _definition(layer)
    yield f"const alignpool_layer *const {program.prefix}_layers[] = {{"
    yield from (f"  &{layer.identifier}," for layer in program.layers)
    yield "};"


def _self_test_signature(prefix: str) -> str:
    start = f"alignpool_error {prefix}_self_test("
    rest = "const alignpool_layer **failed)"
    return f"{start}const alignpool_device *device, const alignpool_test_memory *memory,\n{' ' * len(start)}{rest}"


def self_test(program: Program) -> Iterator[str]:
    yield f'{_NOTICE}\n#include "{program.prefix}_layers.h"\n\nstatic const alignpool_known_answer answers[] = {{'
    for layer in program.layers:
        crc, boxes, _ = layer.answer
        known = f"  {{.layer = &{layer.identifier}, .channels = {layer.plan.output_shape[3]}, .crc = 0x{crc:08X}u"
        if len(boxes):
            rows = "".join(f"     {', '.join(map(str, box))},\n" for box in boxes)
            known += f", .count = {len(boxes)},\n   .boxes = (const int32_t[]){{\n{rows}   }}"
        yield known + "},"
    yield f"}};\n\n{_self_test_signature(program.prefix)} {{"
    yield f"  return alignpool_check_answers(device, answers, {program.prefix.upper()}_LAYERS, memory, failed);\n}}"
