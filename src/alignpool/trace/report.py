"""One self-contained HTML page that says where a simulation's cycles went."""

from collections.abc import Iterable, Sequence
from html import escape

from alignpool.golden.requantiser import third_factor
from alignpool.sim.activity import Activity
from alignpool.spec import formats, modes
from alignpool.spec.descriptor import Job, Kind
from alignpool.trace import drawings
from alignpool.trace.drawings import BoxPicture
from alignpool.trace.profile import Profile

MAX_JOBS = 20

CATEGORIES = {
    "FLOOR": ("the memory floor", "Beats that had to be read or written."),
    "NARROW_WORDS": ("words smaller than a beat", "A pass takes a word a cycle, and the bus could carry more."),
    "READ_AGAIN": ("pixels read again", "Overlapping strips, windows too long to slide, or cache misses."),
    "IN_TURN": ("reads and writes in turn", "The floor has them in the same cycles, and here they were not."),
    "CACHE_HITS": ("cache hits", "A pixel comes from the pixel cache, while nothing moves on the bus."),
    "COMPUTING": ("arithmetic alone", "More samples than pixels, or padding."),
    "READ_WAIT": ("waiting for pixels", "The memory's latency, or stalls on its read channels."),
    "WRITE_STALL": ("waiting to write", "The writer's queues are full: the memory takes writes too slowly."),
    "SORTING": ("sorting boxes", "A cached job surveys and sorts each batch of boxes, and first empties the cache."),
    "BOX_WAIT": ("waiting for a box", "The coordinate scaler has not finished the next box."),
    "BETWEEN_STEPS": ("between steps", "The walker starts a sweep or a row, or a pipeline fills."),
    "DESCRIPTOR": ("reading descriptors", "Paid once for each job."),
    "DRAINING": ("last writes", "A job ends only when its writes have had their responses."),
}

_STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #1c2126; max-width: 1040px; margin: 2em auto; padding: 0 1em }
h1 { font-size: 1.4em; overflow-wrap: anywhere } h2 { font-size: 1.15em; margin: 1.8em 0 .5em }
table { border-collapse: collapse; margin: .6em 0 } svg { max-width: 100% }
th, td { padding: .2em 1.2em .2em 0; border-bottom: 1px solid #dde1e5; text-align: left }
.number { text-align: right; font-variant-numeric: tabular-nums; white-space: nowrap }
.bar { display: inline-block; height: .8em; margin-right: .4em }
"""


class _Markup(str):
    """Text that is already HTML. All other text is escaped on its way into the page."""


def _tag(name: str, *children: object, attributes: str = "") -> _Markup:
    inside = "".join(child if isinstance(child, _Markup) else escape(str(child)) for child in children)
    return _Markup(f"<{name}{attributes}>{inside}</{name}>")


def _table(name: str, heads: Sequence[str], rows: Iterable[Sequence[object]], numbers: range) -> _Markup:
    def line(cell: str, entries: Sequence[object]) -> _Markup:
        texts = (f"{entry:,}" if isinstance(entry, int) else entry for entry in entries)
        return _tag(
            "tr", *(_tag(cell, text, attributes=' class="number"' * (i in numbers)) for i, text in enumerate(texts))
        )

    return _tag("table", line("th", heads), *(line("td", row) for row in rows), attributes=f' id="{name}"')


def _bar(width: float, colour: str) -> _Markup:
    return _tag("span", attributes=f' class="bar" style="width:{width:.1f}px;background:{colour}"')


def _ratio(part: int, whole: int, style: str = ".1%") -> str:
    return format(part / whole, style) if whole else "–"


def page(title: str, setup: str, profile: Profile, box: BoxPicture | int | None) -> str:
    """`box` is a number if the box that was asked for never ran."""
    sections = [_cycles(profile), _timeline(profile), _bus(profile), _cache(profile), _jobs(profile), _box(box)]
    head = _tag("head", _Markup('<meta charset="utf-8">'), _tag("title", title), _tag("style", _Markup(_STYLE)))
    body = _tag("body", _tag("h1", title), _tag("p", setup), *(_tag("section", *parts) for parts in sections))
    return "<!doctype html>\n" + _tag("html", head, body, attributes=' lang="en"')


def _cycles(profile: Profile) -> list[_Markup]:
    counts, cycles, least = profile.categories(), profile.cycles, profile.floor.cycles
    floor, *lost = sorted(counts, key=lambda name: (name != "FLOOR", -counts[name]))
    rows = []
    for name in [floor, *lost]:
        bar = _bar(160 * counts[name] / cycles, drawings.COLOURS[Activity.BUSY if name == floor else Activity.BLOCKED])
        rows.append([CATEGORIES[name][0], counts[name], _ratio(counts[name], cycles), bar, CATEGORIES[name][1]])
    return [
        _tag("h2", f"{cycles:,} cycles, {_ratio(cycles, least, '.2f')} × the memory floor of {least:,}"),
        _tag("p", "The largest loss is ", _tag("strong", CATEGORIES[lost[0]][0]), f". {CATEGORIES[lost[0]][1]}"),
        _table("cycles", ["spent on", "cycles", "share", "", "meaning"], rows, range(1, 3)),
    ]


def _timeline(profile: Profile) -> list[_Markup]:
    meanings = ["busy", "starved: it waits for the unit before it, or for memory", "blocked by the unit after it"]
    legend = [
        _tag("span", _bar(13, colour), text, "\u2003")
        for colour, text in zip(drawings.COLOURS.values(), meanings, strict=True)
    ]
    rows = [
        [drawings.UNIT_NAMES.get(unit, unit), *(_ratio(counts[state], profile.cycles) for state in drawings.COLOURS)]
        for unit, counts in zip(profile.units, profile.timeline.sum(1), strict=True)
    ]
    return [
        _tag("h2", "Units"),
        _tag("p", *legend),
        _Markup(drawings.timeline(profile)),
        _table("units", ["unit", *(state.name.lower() for state in drawings.COLOURS)], rows, range(1, 4)),
    ]


def _bus(profile: Profile) -> list[_Markup]:
    sums, rows = profile.sums, []
    for name, words, bursts in [("read", "reader.r", "reader.ar"), ("written", "writer.w", "writer.aw")]:
        beats, count = sums[f"{words}.valid"], sums[f"{bursts}.valid"]
        rows.append(
            [
                name,
                beats,
                beats * profile.config.bus_bytes,
                count,
                _ratio(beats, count, ".1f"),
                _ratio(beats, profile.cycles),
            ]
        )
    frame = profile.floor.frame_bytes
    sizes = [("the frame floor: each job's distinct pixels", frame), ("read from memory", profile.fetched_bytes)]
    pixels: list[list[object]] = [[name, size, _ratio(size, frame, ".2f")] for name, size in sizes]
    return [
        _tag("h2", "Bus traffic"),
        _table("bus", ["", "beats", "bytes", "bursts", "beats a burst", "of all cycles"], rows, range(1, 6)),
        _table("pixels", ["pixels", "bytes", "× the frame floor"], pixels, range(1, 3)),
    ]


def _cache(profile: Profile) -> list[_Markup]:
    lookups, hits, size = (profile.sums[f"cache.lookup.{name}"] for name in ("valid", "hit", "bytes"))
    if not lookups:
        return []
    counts = [("hits", hits, profile.sums["hit_bytes"]), ("misses", lookups - hits, size - profile.sums["hit_bytes"])]
    rows = [[name, runs, part, _ratio(part, size)] for name, runs, part in counts]
    return [_tag("h2", "Pixel cache"), _table("cache", ["", "tiles", "bytes", "share"], rows, range(1, 4))]


def _operator(job: Job) -> str:
    kind = {Kind.ROI_ALIGN: "RoiAlign", Kind.ROI_POOL: "RoiPool"}.get(job.kind, "pool")
    name = "resize" if job.extension.interpolate else f"{'average' if job.average else 'max'} {kind}"
    sizes = f"{job.y.size} × {job.x.size} → {job.y.outputs} × {job.x.outputs}"
    return f"{name}{', packed' * job.packed}{', cached' * bool(modes.cached(job))}, {sizes}"


def _jobs(profile: Profile) -> list[_Markup]:
    worst = sorted(profile.costs, key=lambda cost: cost.floor.cycles - cost.cycles)[:MAX_JOBS]
    rows = [
        [
            c.number,
            _operator(c.job),
            c.job.items,
            c.job.channels,
            c.job.strip,
            c.job.tile,
            c.start,
            c.cycles,
            c.floor.cycles,
        ]
        for c in sorted(worst, key=lambda cost: cost.number)
    ]
    heads = ["job", "operator", "items", "channels", "strip", "tile", "first cycle", "cycles", "floor"]
    title = (
        "Jobs" if len(worst) == len(profile.costs) else f"The {MAX_JOBS} of {len(profile.costs):,} jobs that lose most"
    )
    return [_tag("h2", title), _table("jobs", heads, rows, range(2, len(heads)))]


def _reciprocal(count: int) -> str:
    mantissa, shift = formats.reciprocal(count, formats.COORDINATE_RECIPROCAL_FRACTION)
    return f"× {mantissa} >> {formats.COORDINATE_RECIPROCAL_FRACTION + shift}"


def _factors(box: BoxPicture) -> list[list[str]]:
    job, y, x = box.job, box.region.y, box.region.x
    axes = []
    for grid, bins, fixed in [(y, job.y.outputs, job.boxes.y_samples), (x, job.x.outputs, job.boxes.x_samples)]:
        spacing = grid.step / 2**formats.POSITION_FRACTION
        axes.append(
            {
                "side, in cells": f"{spacing * grid.samples * bins:.4f}",
                "first factor": f"1/{bins}: {_reciprocal(bins)}",
                "bin size": f"{spacing * grid.samples:.4f}",
                "samples in a bin": f"{grid.samples} ({'fixed' if fixed else 'adaptive'})",
                "second factor": f"1/{bins * grid.samples}: the first, then {_reciprocal(grid.samples)}",
                "sample spacing": f"{spacing:.4f}",
            }
        )
    rows = [[name, axes[0][name], axes[1][name]] for name in axes[0]]
    if not modes.interpolates(job):
        return rows[:3]
    counts = (1, 1) if modes.max_of_samples(job) else (y.samples, x.samples)
    shift = formats.THIRD_FACTOR_FRACTION + sum(map(formats.count_shift, counts))
    return [*rows, ["third factor", f"1/{counts[0] * counts[1]}: × {third_factor(*counts)} >> {shift}", "(both axes)"]]


def _box(box: BoxPicture | int | None) -> list[_Markup]:
    if box is None:
        return []
    if isinstance(box, int):
        return [_tag("h2", f"Box {box}"), _tag("p", "No box with this number ran.")]
    if box.region.blank:
        return [_tag("h2", f"Box {box.number}"), _tag("p", "It is empty or past a limit, so its result is real zero.")]
    caption = "Lines are the edges of bins and dots are samples. A cell is brighter the further it is from real zero."
    return [
        _tag("h2", f"Box {box.number}"),
        _tag("p", caption),
        _Markup(box.drawing),
        _table("factors", ["", "down", "across"], _factors(box), range(0)),
    ]
