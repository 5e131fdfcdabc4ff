"""The operators. Each checks its arguments, plans descriptors and runs them, in the same way on every backend."""

import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from typing import Any, Self, Unpack

import numpy as np
from numpy.typing import ArrayLike

from alignpool.backends.guard import Guard
from alignpool.host import arguments, geometry, levels, numerics, pooling, regions, samples
from alignpool.host.arguments import Codes
from alignpool.host.numerics import Common
from alignpool.host.session import Session, Stats
from alignpool.host.windows import Windows, identity
from alignpool.spec import registers
from alignpool.spec.backend import Backend
from alignpool.spec.config import LANE_COUNTS, Config
from alignpool.spec.descriptor import Boxes, Extension, Job, Kind
from alignpool.spec.errors import InputError

Size = int | Sequence[int]  # one number, or (y, x)
Scale = float | Sequence[float]
Padding = Size | str
Bins = int | Sequence[int | None] | None  # None keeps an axis as it is


def _layout(common: Common) -> str:
    return common.get("layout", "NHWC")


class Device:
    """The operators on one backend. docs/api.md defines them, and the keywords in `common`.

    Threads may share a device: their calls take turns.
    """

    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self._guard = Guard(backend)
        self._stats = Stats()
        self._this_thread = threading.local()

    @property
    def config(self) -> Config:
        """The build: its lanes, operators and limits."""
        return self.backend.config

    @property
    def stats(self) -> Stats:
        """The counts of the calling thread's last call; in a thread that has made none, of the device's last."""
        return getattr(self._this_thread, "stats", self._stats)

    def close(self) -> None:
        """Wait for a call that another thread has running, finish any waveform or report, and release the backend."""
        self._guard.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _type: object, failure: BaseException | None, _traceback: object) -> None:
        self._guard.close(failure)

    def roi_align(
        self,
        input: ArrayLike,
        boxes: Any,
        output_size: Size,
        spatial_scale: Scale = 1.0,
        sampling_ratio: Size = 0,
        *,
        aligned: bool,
        mode: str = "avg",
        **common: Unpack[Common],
    ) -> Codes:
        """The mean or the largest of bilinear samples in each bin of each box, as in torchvision.

        `aligned` has no default, because frameworks differ and a wrong guess is a silent shift of half a cell.
        """
        x = arguments.tensor("input", input, _layout(common))
        average = arguments.choice("mode", mode, ("avg", "max")) == "avg"
        level = levels.level(self.config, x, Kind.ROI_ALIGN, average, output_size, spatial_scale, common)
        return self._run_boxes(x, [level], boxes, levels.sampling(sampling_ratio, aligned), common)

    def multiscale_roi_align(
        self,
        inputs: Sequence[ArrayLike],
        boxes: Any,
        output_size: Size,
        spatial_scales: Sequence[Scale],
        sampling_ratio: Size = 0,
        *,
        aligned: bool,
        canonical_size: float = 224,
        canonical_level: float = 4,
        **common: Unpack[Common],
    ) -> Codes:
        """RoiAlign of each box on the map of a feature pyramid that suits its area, in box order."""
        maps = levels.maps(inputs, _layout(common))
        scales = levels.per_level("spatial_scales", spatial_scales, len(maps))
        pyramid = [
            levels.level(self.config, x, Kind.ROI_ALIGN, True, output_size, scale, own)
            for x, scale, own in zip(maps, scales, levels.quantisations(common, len(maps)), strict=True)
        ]
        canonical = levels.canonical_cells(canonical_size, canonical_level)
        return self._run_boxes(maps[0], pyramid, boxes, levels.sampling(sampling_ratio, aligned), common, canonical)

    def roi_pool(
        self, input: ArrayLike, boxes: Any, output_size: Size, spatial_scale: Scale = 1.0, **common: Unpack[Common]
    ) -> Codes:
        """The largest cell in each bin of each box, whose corners are rounded to whole cells."""
        x = arguments.tensor("input", input, _layout(common))
        level = levels.level(self.config, x, Kind.ROI_POOL, False, output_size, spatial_scale, common)
        return self._run_boxes(x, [level], boxes, Boxes(), common)

    def max_pool(
        self,
        input: ArrayLike,
        kernel: Size,
        stride: Size | None = None,
        padding: Padding = 0,
        *,
        dilation: Size = 1,
        ceil_mode: bool = False,
        **common: Unpack[Common],
    ) -> Codes:
        """The largest cell in each window. Padding never wins."""
        x = arguments.tensor("input", input, _layout(common))
        windows = geometry.sliding(x.shape[1:3], kernel, stride, padding, dilation, ceil_mode, False)
        return self._run_pool(x, windows, "kernel", common)

    def avg_pool(
        self,
        input: ArrayLike,
        kernel: Size,
        stride: Size | None = None,
        padding: Padding = 0,
        *,
        dilation: Size = 1,
        ceil_mode: bool = False,
        count_include_pad: bool = False,
        rounding: str = "half_away",
        **common: Unpack[Common],
    ) -> Codes:
        """The mean of each window. Unlike PyTorch's default, padding is not counted."""
        x = arguments.tensor("input", input, _layout(common))
        counted = arguments.flag("count_include_pad", count_include_pad)
        windows = geometry.sliding(x.shape[1:3], kernel, stride, padding, dilation, ceil_mode, counted)
        return self._run_pool(x, windows, "kernel", common, average=True, rounding=rounding, count_padding=counted)

    def adaptive_max_pool(self, input: ArrayLike, output_size: Bins, **common: Unpack[Common]) -> Codes:
        """The largest cell in each of `output_size` bins over the whole map. A size of 1 is a global pool."""
        x = arguments.tensor("input", input, _layout(common))
        return self._run_pool(x, geometry.adaptive(x.shape[1:3], output_size), "output_size", common)

    def adaptive_avg_pool(
        self, input: ArrayLike, output_size: Bins, *, rounding: str = "half_away", **common: Unpack[Common]
    ) -> Codes:
        """The mean of each of `output_size` bins over the whole map. A size of 1 is a global pool."""
        x = arguments.tensor("input", input, _layout(common))
        windows = geometry.adaptive(x.shape[1:3], output_size)
        return self._run_pool(x, windows, "output_size", common, average=True, rounding=rounding)

    def resize(
        self,
        input: ArrayLike,
        output_size: Size | None = None,
        *,
        scale_factor: Scale | None = None,
        mode: str = "bilinear",
        coordinates: str,
        nearest_rounding: str | None = None,
        **common: Unpack[Common],
    ) -> Codes:
        """The map at another size, by bilinear interpolation or from the nearest cell. It does not antialias.

        `coordinates` has no default, because frameworks differ in where an output lies on the input.
        """
        x = arguments.tensor("input", input, _layout(common))
        sizes = x.shape[1:3]
        windows = samples.resizing(self.config, sizes, output_size, scale_factor, mode, coordinates, nearest_rounding)
        # A sample becomes a code just as RoiAlign's does.
        job = numerics.template(self.config, x.dtype, Kind.ROI_ALIGN, True, "half_away", common)
        job = replace(job, kind=Kind.EXTENDED_WINDOW, extension=Extension(interpolate=True))
        return self._run_windows(x, windows, job, common)

    def clip(self, input: ArrayLike, **common: Unpack[Common]) -> Codes:
        """Requantisation, activation and clipping alone."""
        x = arguments.tensor("input", input, _layout(common))
        job = numerics.template(self.config, x.dtype, Kind.WINDOW, False, "half_away", common)
        return self._run_windows(x, [identity(size) for size in x.shape[1:3]], job, common)

    @contextmanager
    def _session(self) -> Iterator[Session]:
        with self._guard.call():
            session = Session(self.backend)
            try:
                yield session
            finally:
                self._stats = self._this_thread.stats = session.stats

    def _run_pool(
        self,
        x: Codes,
        windows: list[Windows],
        sized_by: str,
        common: Common,
        *,
        average: bool = False,
        rounding: str = "half_away",
        count_padding: bool = False,
    ) -> Codes:
        geometry.check_length(sized_by, windows, self.config, average, count_padding)
        job = numerics.template(self.config, x.dtype, Kind.WINDOW, average, rounding, common)
        return self._run_windows(x, windows, replace(job, count_padding=count_padding), common)

    def _run_windows(self, x: Codes, windows: list[Windows], job: Job, common: Common) -> Codes:
        rows, columns = windows
        y, target = arguments.result((len(x), rows.outputs, columns.outputs, x.shape[3]), x.dtype, _layout(common))
        with self._session() as session:
            pooling.run(pooling.Layer(session, job, x.view(np.uint8), target, rows, columns))
        return y

    def _run_boxes(
        self,
        x: Codes,
        pyramid: list[levels.Level],
        boxes: object,
        fields: Boxes,
        common: Common,
        canonical: float | None = None,
    ) -> Codes:
        pyramid, encoded = levels.with_boxes(self.config, pyramid, boxes, fields, canonical)
        job = pyramid[0].job
        y, target = arguments.result((len(encoded), job.y.outputs, job.x.outputs, x.shape[3]), x.dtype, _layout(common))
        with self._session() as session:
            regions.run(regions.Head(session, pyramid, encoded, target))
        return y


def open(
    device: str | os.PathLike[str] = "sim", *, lanes: int | None = None, config: Config | None = None, **options: Any
) -> Device:
    """Open "golden" (the numpy model), "sim" (the RTL), or a board by its serial port or pyserial URL.

    `config` picks a build other than the default one, which has 4 `lanes` unless they are given. A board holds one
    build, and is refused if that is not the one asked for. `options` go to the simulator: docs/simulator.md has
    `memory` and `latency`, and docs/waveforms.md has `waves`, `report` and `check`.
    """
    if not isinstance(device, str | os.PathLike):
        arguments.refuse("device", device, "'golden', 'sim', or a board's serial port")
    if not isinstance(config, Config | None):
        arguments.refuse("config", config, "an alignpool.Config")
    if lanes is not None:
        lanes = Config(lanes=arguments.integer("lanes", lanes, LANE_COUNTS[0], LANE_COUNTS[-1])).lanes
        if config and config.lanes != lanes:
            raise InputError(f"lanes is {lanes} but config has {config.lanes}; give the lanes in config alone")
    given = [name for name, value in options.items() if value is not None and value is not False]
    if given and device != "sim":
        raise InputError(f"{given[0]} is an option of the device 'sim', not of {os.fspath(device)!r}")
    if device in ("golden", "sim"):
        config = config or Config(lanes=lanes or Config.lanes)
        if device == "golden":
            from alignpool.backends.golden import GoldenBackend

            return Device(GoldenBackend(config))
        from alignpool.backends.simulator import open_simulator

        return Device(open_simulator(config, **options))
    return _open_board(os.fspath(device), lanes, config)


def _open_board(port: str, lanes: int | None, config: Config | None) -> Device:
    from alignpool.backends.serial import SerialBackend

    wanted = {"lanes": lanes} if lanes else {}
    for register in registers.capabilities(config) if config else ():
        wanted |= asdict(register)  # a board does not report the rest, such as its bursts
    board = SerialBackend(port)
    for name, value in wanted.items():
        if (held := getattr(board.config, name)) != value:
            board.close()
            raise InputError(f"{name} is {value}, but the board at {port!r} holds a build with {name}={held}")
    return Device(board)
