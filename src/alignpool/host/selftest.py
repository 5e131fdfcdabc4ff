"""The self-test: answers worked out on paper, then noise in every lane against the golden model."""

from collections.abc import Callable, Iterator
from typing import Any, Literal, NamedTuple

import numpy as np

import alignpool
from alignpool.device import Device


class Case(NamedTuple):
    """Without an `answer`, the golden model gives it. `needs` names a flag of `Config`."""

    name: str
    call: Callable[[Device], np.ndarray]
    answer: Any = None
    needs: str | None = None


Verdict = Literal["ok", "wrong", "not built"]


def _plane(rows: Any) -> np.ndarray:
    return np.array(rows, np.int8)[None, :, :, None]


def _known_answers() -> list[Case]:
    ramp = _plane(20 * np.arange(4)[:, None] + 4 * np.arange(4) - 40)
    ties = _plane([[1, 2, 2, 3, -1, -2, -2, -3]])
    extremes = _plane([[-128, -11, 20, 127]])
    return [
        Case("max pool", lambda dev: dev.max_pool(ramp, 2), [-16, -8, 24, 32]),
        Case("average, ties away", lambda dev: dev.avg_pool(ties, (1, 2)), [2, 3, -2, -3]),
        Case("average, ties to even", lambda dev: dev.avg_pool(ties, (1, 2), rounding="half_even"), [2, 2, -2, -2]),
        Case("average, floor", lambda dev: dev.avg_pool(ties, (1, 2), rounding="floor"), [1, 2, -2, -3]),
        Case("counted padding", lambda dev: dev.avg_pool(_plane([[-99]]), 3, 1, 1, count_include_pad=True), [-11]),
        Case("ReLU6", lambda dev: dev.clip(extremes, input_scale=0.125, activation="relu6"), [0, 0, 20, 48]),
        Case(
            "rescaling", lambda dev: dev.clip(extremes, input_scale=3, output_scale=1), [-128, -33, 60, 127], "rescale"
        ),
        Case("RoiAlign", lambda dev: dev.roi_align(ramp, [[1, 1, 2.5, 3]], (2, 1), aligned=True), [-15, 5], "roi"),
        Case("RoiPool", lambda dev: dev.roi_pool(ramp, [[0, 1, 2, 2]], (2, 1)), [-12, 8], "roi"),
        Case("resize", lambda dev: dev.resize(ramp, (3, 1), coordinates="align_corners"), [-40, -10, 20], "resizes"),
    ]


def _noise(lanes: int) -> list[Case]:
    rng = np.random.default_rng(0)
    x = rng.integers(-128, 128, (1, 6, 7, 2 * lanes - 1), np.int8)  # the last word of a pixel is partial
    plane = rng.integers(-128, 128, (1, 4, 4 * lanes, 1), np.int8)
    boxes = [[0.3, 0.9, 6.1, 5.2], [4.4, -2.5, 9.0, 2.75]]
    scales: dict[str, Any] = {"input_scale": 0.3, "input_zero_point": -7, "output_scale": 0.17, "output_zero_point": 9}
    return [
        Case("max pool of noise", lambda dev: dev.max_pool(x, 3, 2, 1)),
        Case("average of uint8 noise", lambda dev: dev.avg_pool(x.view(np.uint8), 5, 2, "same")),
        Case("global average of noise", lambda dev: dev.adaptive_avg_pool(x, 1)),
        Case("max pool of a noisy plane", lambda dev: dev.max_pool(plane, 2), needs="packed"),
        Case("uneven bins of noise", lambda dev: dev.adaptive_avg_pool(x, (4, 3)), needs="uneven_bins"),
        Case("running sums of noise", lambda dev: dev.avg_pool(x, 7, 1, 3), needs="long_windows"),
        Case("resize of noise", lambda dev: dev.resize(x, (4, 9), coordinates="half_pixel", **scales), needs="resizes"),
        Case("RoiAlign of noise", lambda dev: dev.roi_align(x, boxes, (2, 3), aligned=True, **scales), needs="roi"),
        Case(
            "max RoiAlign of noise",
            lambda dev: dev.roi_align(x, boxes, 2, 1, 3, aligned=False, mode="max"),
            needs="roi",
        ),
        Case("RoiPool of noise", lambda dev: dev.roi_pool(x, boxes, 3), needs="roi"),
    ]


def verdicts(device: Device) -> Iterator[tuple[str, Verdict]]:
    """Run each case that the device's build has the hardware for."""
    with alignpool.open("golden") as golden:
        for case in _known_answers() + _noise(device.config.lanes):
            if case.needs and not getattr(device.config, case.needs):
                yield case.name, "not built"
            else:
                answer = case.answer or case.call(golden).ravel()
                yield case.name, "ok" if np.array_equal(case.call(device).ravel(), answer) else "wrong"
