"""The operators. Each checks its arguments, and hands the request that they make to a runner."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Generic, TypeVar, Unpack

from numpy.typing import ArrayLike

from alignpool.host import arguments, geometry, levels, numerics, samples
from alignpool.host.arguments import Codes
from alignpool.host.numerics import Common
from alignpool.host.requests import BoxRequest, Runner, WindowRequest
from alignpool.host.windows import Windows, identity
from alignpool.spec.config import Config
from alignpool.spec.descriptor import Boxes, Extension, Job, Kind

Result = TypeVar("Result")
Size = int | Sequence[int]  # one number, or (y, x)
Scale = float | Sequence[float]
Padding = Size | str
Bins = int | Sequence[int | None] | None  # None keeps an axis as it is


def _layout(common: Common) -> str:
    return common.get("layout", "NHWC")


class Operators(Generic[Result]):
    """docs/api.md defines the operators, and the keywords in `common`."""

    def __init__(self, runner: Runner[Result]) -> None:
        self._runner = runner

    @property
    def config(self) -> Config:
        """The build: its lanes, operators and limits."""
        return self._runner.config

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
    ) -> Result:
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
    ) -> Result:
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
    ) -> Result:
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
    ) -> Result:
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
    ) -> Result:
        """The mean of each window. Unlike PyTorch's default, padding is not counted."""
        x = arguments.tensor("input", input, _layout(common))
        counted = arguments.flag("count_include_pad", count_include_pad)
        windows = geometry.sliding(x.shape[1:3], kernel, stride, padding, dilation, ceil_mode, counted)
        return self._run_pool(x, windows, "kernel", common, average=True, rounding=rounding, count_padding=counted)

    def adaptive_max_pool(self, input: ArrayLike, output_size: Bins, **common: Unpack[Common]) -> Result:
        """The largest cell in each of `output_size` bins over the whole map. A size of 1 is a global pool."""
        x = arguments.tensor("input", input, _layout(common))
        return self._run_pool(x, geometry.adaptive(x.shape[1:3], output_size), "output_size", common)

    def adaptive_avg_pool(
        self, input: ArrayLike, output_size: Bins, *, rounding: str = "half_away", **common: Unpack[Common]
    ) -> Result:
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
    ) -> Result:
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

    def clip(self, input: ArrayLike, **common: Unpack[Common]) -> Result:
        """Requantisation, activation and clipping alone."""
        x = arguments.tensor("input", input, _layout(common))
        job = numerics.template(self.config, x.dtype, Kind.WINDOW, False, "half_away", common)
        return self._run_windows(x, [identity(size) for size in x.shape[1:3]], job, common)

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
    ) -> Result:
        geometry.check_length(sized_by, windows, self.config, average, count_padding)
        job = numerics.template(self.config, x.dtype, Kind.WINDOW, average, rounding, common)
        return self._run_windows(x, windows, replace(job, count_padding=count_padding), common)

    def _run_windows(self, x: Codes, windows: list[Windows], job: Job, common: Common) -> Result:
        rows, columns = windows
        return self._runner.windows(WindowRequest(job, x, rows, columns, _layout(common)))

    def _run_boxes(
        self,
        x: Codes,
        pyramid: list[levels.Level],
        boxes: object,
        fields: Boxes,
        common: Common,
        canonical: float | None = None,
    ) -> Result:
        ready, encoded = levels.with_boxes(self.config, pyramid, boxes, fields, canonical)
        return self._runner.boxes(BoxRequest(pyramid, ready, encoded, x.dtype, _layout(common)))
