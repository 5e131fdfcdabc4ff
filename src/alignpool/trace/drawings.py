"""The report's two pictures, as SVG: the units' timeline, and a box over its feature map."""

import base64
import io
import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from alignpool.golden.coordinate_scaling_unit import Grid, Region
from alignpool.golden.reader import SourceImage
from alignpool.golden.requantiser import sign_flip
from alignpool.sim.activity import Activity
from alignpool.spec import modes
from alignpool.spec.backend import Bytes
from alignpool.spec.config import Config
from alignpool.spec.descriptor import Job
from alignpool.spec.formats import POSITION_FRACTION
from alignpool.trace.profile import Profile

COLOURS = {Activity.BUSY: "#2a7f62", Activity.STARVED: "#f0c05a", Activity.BLOCKED: "#c8452f"}
UNIT_NAMES = {
    "scaler": "coordinate scaler",
    "sorter": "box sorter",
    "walker": "address walker",
    "cache": "pixel cache",
    "across": "pass across",
    "down": "pass down",
}
MAX_DOTS = 64  # samples per axis, past which their dots would run together
_CORNER_DOTS = 16  # those that a close-up of the first corner then shows
_MAX_PIXELS = 256  # of a map's picture, per axis
_LEFT, _WIDTH, _ROW, _GAP = 130, 870, 34, 8


def svg(width: float, height: float, body: str) -> str:
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" '
        f'font-family="system-ui, sans-serif" font-size="13"><rect width="100%" height="100%" fill="#fff"/>{body}</svg>'
    )


def timeline(profile: Profile) -> str:
    """A row for each unit. A column's colours are the shares of its cycles."""
    buckets, scale = math.ceil(profile.end / profile.bucket_cycles), _WIDTH / profile.end
    parts = []
    for row, (unit, counts) in enumerate(zip(profile.units, profile.timeline[:, :buckets], strict=True)):
        bottom = row * (_ROW + _GAP) + _ROW
        parts.append(f'<text x="0" y="{bottom - 12}">{UNIT_NAMES.get(unit, unit)}</text>')
        parts.append(f'<rect x="{_LEFT}" y="{bottom - _ROW}" width="{_WIDTH}" height="{_ROW}" fill="#eef0f2"/>')
        stacked = counts[:, list(COLOURS)].cumsum(1) * _ROW / counts.sum(1, keepdims=True)
        edges = _LEFT + np.minimum(np.arange(1, buckets + 1) * profile.bucket_cycles, profile.end) * scale
        for heights, colour in reversed(list(zip(stacked.T, COLOURS.values(), strict=True))):
            steps = "".join(f"V{bottom - height:.1f}H{edge:.1f}" for height, edge in zip(heights, edges, strict=True))
            parts.append(f'<path d="M{_LEFT} {bottom}{steps}V{bottom}Z" fill="{colour}"/>')
    top = len(profile.units) * (_ROW + _GAP)
    power = 10 ** math.floor(math.log10(max(profile.end / 8, 1)))
    spacing = next(power * factor for factor in (1, 2, 5, 10) if profile.end <= 8 * power * factor)
    parts.append(f'<text x="0" y="{top + 16}">cycle</text>')
    for cycle in range(0, profile.end, spacing):
        x = _LEFT + cycle * scale
        parts.append(f'<path d="M{x:.1f} {top - _GAP}v10" stroke="#555"/>')
        parts.append(f'<text x="{x:.1f}" y="{top + 16}" text-anchor="middle">{cycle:,}</text>')
    return svg(_LEFT + _WIDTH + 30, top + 24, "".join(parts))


def positions(grid: Grid, indices: NDArray[np.floating] | NDArray[np.integer]) -> NDArray[np.float64]:
    """Where samples lie, in cells from the map's edge. A cell's value is at its middle."""
    return np.asarray((grid.origin + indices * float(grid.step)) / 2**POSITION_FRACTION + 0.5, np.float64)


@dataclass(frozen=True)
class BoxPicture:
    """A box as the coordinate-scaling unit laid it out, and its map's mean distance from real zero."""

    number: int
    job: Job
    region: Region
    drawing: str

    @classmethod
    def of(cls, number: int, job: Job, region: Region, memory: Bytes, config: Config) -> "BoxPicture":
        if region.blank:
            return cls(number, job, region, "")
        image = SourceImage(job, memory, region.image, config.offset_bits)
        ys, xs = _bin_edges(job, region)
        outline = f"M{xs.min():.4f} {ys.min():.4f}H{xs.max():.4f}V{ys.max():.4f}H{xs.min():.4f}Z"
        lines = "".join(f"M{x:.4f} {ys.min():.4f}V{ys.max():.4f}" for x in xs)
        lines += "".join(f"M{xs.min():.4f} {y:.4f}H{xs.max():.4f}" for y in ys)
        bins, dots = _stroke(lines, "#ffb000", 1.5), ""
        panels = _panel(job, image, range(job.y.size), range(job.x.size), (0, 0, 265), _stroke(outline, "#ffb000", 2))
        if modes.interpolates(job):
            axes = [(job.y, region.y), (job.x, region.x)]
            samples = [positions(grid, np.arange(axis.outputs * grid.samples)) for axis, grid in axes]
            if max(map(len, samples)) <= MAX_DOTS:
                dots = _dots(*samples)
            else:
                corner = [along[:_CORNER_DOTS] for along in samples]
                panels += _panel(
                    job, image, _around(corner[0]), _around(corner[1]), (0, 295, 265), bins + _dots(*corner)
                )
        panels += _panel(job, image, _around(ys), _around(xs), (290, 0, 560), bins + dots)
        return cls(number, job, region, svg(850, 585, panels))


def _around(places: NDArray[np.float64]) -> range:
    return range(math.floor(places.min()) - 1, math.ceil(places.max()) + 1)


def _bin_edges(job: Job, region: Region) -> list[NDArray[np.float64]]:
    axes = [(job.y, region.y), (job.x, region.x)]
    if modes.rounds_corners(job):  # its grid is of edges, and a bin takes every cell that it touches
        return [positions(grid, np.arange(axis.outputs + 1)) - 0.5 for axis, grid in axes]
    return [positions(grid, np.arange(axis.outputs + 1) * grid.samples - 0.5) for axis, grid in axes]


def _dots(ys: NDArray[np.float64], xs: NDArray[np.float64]) -> str:
    path = "".join(f"M{x:.4f} {y:.4f}h0" for y in ys for x in xs)
    return _stroke(path, "#00d0ff", min(6, 200 / max(len(ys), len(xs))))


def _stroke(path: str, colour: str, width: float) -> str:
    return (
        f'<path d="{path}" fill="none" stroke="{colour}" stroke-width="{width:.1f}" stroke-linecap="round" '
        'vector-effect="non-scaling-stroke"/>'
    )


def _panel(job: Job, image: SourceImage, rows: range, columns: range, place: tuple[int, int, int], marks: str) -> str:
    """Those cells, which may reach off the map, under marks that are measured in cells."""
    left, top, size = place
    shown = [range(max(part.start, 0), min(part.stop, axis.size)) for part, axis in [(rows, job.y), (columns, job.x)]]
    if all(shown):
        y, x = (np.array(part[:: math.ceil(len(part) / _MAX_PIXELS)]) for part in shown)
        zero, channels = job.input_zero_point ^ sign_flip(job), range(job.channels)
        level = np.array([np.abs(image.codes(row, x, channels)[:, 0] - zero).mean(-1) for row in y[:, None]])
        png = io.BytesIO()
        Image.fromarray(np.interp(level, (level.min(), level.max() + 1e-9), (20, 215)).astype(np.uint8)).save(
            png, "PNG"
        )
        marks = (
            f'<image x="{x[0]}" y="{y[0]}" width="{len(shown[1])}" height="{len(shown[0])}" '
            'preserveAspectRatio="none" style="image-rendering:pixelated" '
            f'href="data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"/>{marks}'
        )
    return (
        f'<text x="{left}" y="{top + 14}">rows {rows[0]} to {rows[-1]}, columns {columns[0]} to {columns[-1]}</text>'
        f'<svg x="{left}" y="{top + 24}" width="{size}" height="{size}" preserveAspectRatio="xMinYMin" '
        f'viewBox="{columns.start} {rows.start} {len(columns)} {len(rows)}">{marks}</svg>'
    )
