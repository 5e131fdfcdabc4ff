"""From a pooling operator's arguments to its windows, down and across."""

import math
import sys
from typing import Any

from alignpool.host import arguments
from alignpool.host.planner import longest_window
from alignpool.host.windows import Windows, bins, ceil_div, most_covered, phases
from alignpool.spec.config import Config
from alignpool.spec.errors import InputError
from alignpool.spec.formats import MAX_LONG_WINDOW

MAX_DILATION = 16
MAX_PADDING = MAX_LONG_WINDOW * MAX_DILATION
MAX_ADAPTIVE_OUTPUTS = 4096  # as far as a descriptor's fractions put every bin's edges on the right cells
AXES = ("rows", "columns")


def check_length(name: str, windows: list[Windows], config: Config, average: bool, count_padding: bool) -> None:
    """Refuse windows that cover too many cells. `name` is the argument that set their length."""
    longest = longest_window(config, average)
    for axis, each in zip(AXES, windows, strict=True):
        cells = max(most_covered(phase.windows, count_padding) for phase in phases(each))
        if cells > longest:
            build = "" if config.long_windows else " in this build, which lacks long_windows"
            raise InputError(f"{name} makes windows of {cells} {axis}; the limit is {longest}{build}")


def _padding(padding: Any, axis: int, size: int, span: int, stride: int) -> tuple[int, int]:
    """The cells before and after the map on one axis."""
    if isinstance(padding, str):
        if arguments.choice("padding", padding, ("valid", "same")) == "valid":
            return 0, 0
        total = max((ceil_div(size, stride) - 1) * stride + span - size, 0)
        return total // 2, total - total // 2
    sides = list(padding) if arguments.is_sequence(padding) else [padding]
    if len(sides) not in (1, 2, 4):
        arguments.refuse("padding", padding, "a number, (y, x), (top, left, bottom, right), 'valid' or 'same'")
    before, after = (arguments.integer("padding", sides[i % len(sides)], 0, MAX_PADDING) for i in (axis, axis + 2))
    return before, after


def sliding(
    sizes: tuple[int, ...],
    kernel: Any,
    stride: Any,
    padding: Any,
    dilation: Any,
    ceil_mode: object,
    count_padding: bool,
) -> list[Windows]:
    """The windows of `max_pool` and `avg_pool`, with PyTorch's output shapes."""
    kernels = arguments.pair(arguments.integer, "kernel", kernel, 1, sys.maxsize)
    strides = kernels if stride is None else arguments.pair(arguments.integer, "stride", stride, 1, math.inf)
    dilations = arguments.pair(arguments.integer, "dilation", dilation, 1, MAX_DILATION)
    ceil = arguments.flag("ceil_mode", ceil_mode)
    both = []
    for axis, (size, cells, step, spacing) in enumerate(zip(sizes, kernels, strides, dilations, strict=True)):
        span = (cells - 1) * spacing + 1
        before, after = _padding(padding, axis, size, span, step)
        outputs = (before + size + after - span + ceil * (step - 1)) // step + 1
        if outputs < 1:
            raise InputError(
                f"kernel is {kernel!r}, which spans {span} {AXES[axis]}; the padded map has {before + size + after}"
            )
        if ceil and (outputs - 1) * step - before >= size:
            outputs -= 1
        windows = Windows(
            size=size,
            outputs=outputs,
            kernel=cells,
            stride=step,
            origin=-before,
            dilation=spacing if cells > 1 else 1,
            padding_after=after if count_padding else 0,
        )
        for _, _, phase in phases(windows):
            if not phase.size or phase.last(0) < 0 or phase.first(phase.outputs - 1) >= phase.size:
                raise InputError(
                    f"padding is {padding!r}, which with kernel {kernel!r} and dilation {dilation!r} leaves a window "
                    f"on none of the map's {size} {AXES[axis]}; every window must hold a pixel"
                )
        both.append(windows)
    return both


def _bin_count(name: str, value: object, low: float, high: float) -> int | None:
    return None if value is None else arguments.integer(name, value, low, high)


def adaptive(sizes: tuple[int, ...], output_size: object) -> list[Windows]:
    """The bins of the adaptive pools. An axis whose size is None keeps its cells."""
    outputs = arguments.pair(_bin_count, "output_size", output_size, 1, MAX_ADAPTIVE_OUTPUTS)
    return [bins(size, count or size) for size, count in zip(sizes, outputs, strict=True)]
