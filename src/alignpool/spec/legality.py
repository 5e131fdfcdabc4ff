"""Which descriptors a build accepts. The rules are written once and evaluate on integers and on Amaranth values."""

from collections.abc import Iterator

from alignpool.spec import bitfields, formats, modes
from alignpool.spec.config import Config
from alignpool.spec.descriptor import DESCRIPTOR_BYTES, Job, Kind, Rounding

BOXES_OFFSET = min(f.offset for f in bitfields.fields(Job) if f.path.startswith("boxes."))


def origin_bits(config: Config) -> int:
    """Bits of a signed cell index, wide enough for any box or any window over the padded map."""
    return 16 if config.roi or config.long_windows else config.size_bits + 2


def live_bits(config: Config) -> dict[str, range]:
    """The bits of each descriptor field that the build stores. The others must be 0, or copy an origin's sign."""
    cell_bits = min(config.size_bits, 8)
    long = config.long_windows
    whole = not config.uneven_bins
    address = range(config.alignment_bits, config.offset_bits)
    by_name = {
        "kind": range(2 * (config.roi or long)),
        "packed": range(config.packed),
        "tile": range(config.tile_bits + 1),
        "strip": range(config.line_bits + 1),
        "channels": range(config.channel_bits),
        "items": range(config.item_bits),
        "size": range(config.size_bits + 1),
        "slide": range(config.taps > 1),
        "outputs": range(config.size_bits + 1),
        "origin": range(formats.ORIGIN_FRACTION * whole, formats.ORIGIN_FRACTION + origin_bits(config)),
        "step": range(formats.STEP_FRACTION * whole, formats.STEP_FRACTION + (9 if long else cell_bits + 1)),
        "extent": range(formats.WEIGHT_FRACTION * whole, formats.WEIGHT_FRACTION + (9 if long else cell_bits)),
        "padding_after": range(9 if long else min(config.count_bits, cell_bits)),
        "address": address,
        "pixel_stride": range(address.start, min(config.lane_bits + config.pixel_stride_bits, address.stop)),
        "row_stride": address,
        "item_stride": address,
        "rescale": range(formats.RESCALE_BITS * config.rescale),
        "coarse": range(config.rescale),
        "cached": range(config.pixel_cache_bytes > 0),
        "step_low": range(9 * config.resizes),
        "step_high": range(4 * long),
        "extent_high": range(3 * long),
        "padding_high": range(3 * long),
        "long_bins": range(long),
        "interpolate": range(config.resizes),
        "next": range(DESCRIPTOR_BYTES.bit_length() - 1, config.offset_bits),
    }
    by_path = {
        "boxes.address": range(2, config.offset_bits),
        "boxes.count_address": range(2, config.offset_bits),
        "boxes.stride": range(2, 16),
    }
    return {
        f.path: by_path.get(f.path, by_name.get(f.path.rpartition(".")[2], range(f.width)))
        for f in bitfields.fields(Job)
    }


def spare_bits(config: Config) -> tuple[int, int]:
    """Masks over a descriptor: the bits that must be 0, and the bits that must equal the bit below them."""
    zero, copies = (1 << 8 * DESCRIPTOR_BYTES) - 1, 0
    live = live_bits(config)
    for field in bitfields.fields(Job):
        kept = live[field.path]
        zero &= ~(((1 << kept.stop) - (1 << kept.start)) << field.offset)
        if field.signed:
            copies |= ((1 << field.width) - (1 << kept.stop)) << field.offset
    return zero & ~copies, copies


def broken_rules(job: modes.Fields, config: Config) -> Iterator[tuple[str, modes.Truth]]:
    """Each rule between fields, with a value that is true if `job` breaks it."""
    boxed, resizes = modes.has_boxes(job), job.extension.interpolate
    sign = (job.unsigned ^ 1) << 7
    if not config.roi:
        yield "this build has no box jobs", boxed
    if not config.long_windows:
        yield "this build has no extended windows", job.kind == Kind.EXTENDED_WINDOW
    yield "tile is 0 or too long", (job.tile == 0) | (job.tile > config.max_tile)
    yield "strip or channels is 0", (job.strip == 0) | (job.channels == 0)
    yield "low is above high", (job.low ^ sign) > (job.high ^ sign)
    if not config.rescale:
        yield "this build cannot rescale", job.rounding == Rounding.RESCALE
    if config.packed:
        yield "packed cannot apply", job.packed & (boxed | job.x.slide | (job.tile > config.max_tile // 2))
    for name in modes.AXES:
        axis, more = getattr(job, name), getattr(job.extension, name)
        yield f"{name}.size is 0 or too large", (axis.size == 0) | (axis.size > config.max_size)
        yield f"{name}.outputs is 0 or too large", (axis.outputs == 0) | (boxed & (axis.outputs > formats.MAX_BINS))
        can_slide = modes.fits_taps(job, name, config.taps) | (job.average & config.long_windows)
        yield f"{name}.slide cannot apply", axis.slide & (boxed | resizes | (can_slide == 0))
        yield f"{name}.padding_after is not counted", (modes.padding_after(job, name) != 0) & (job.count_padding == 0)
        if config.long_windows:
            extended = (more.step_high != 0) | (more.extent_high != 0) | resizes | job.extension.long_bins
            yield (
                f"a box job has an extension, or {name}.step_low has no resize",
                (boxed & extended) | ((more.step_low != 0) & (resizes == 0)),
            )
        if config.resizes:
            yield (
                f"{name}.extent of a resize is a cell or more",
                resizes & (modes.extent(job, name) >> formats.WEIGHT_FRACTION != 0),
            )
    if config.resizes:
        yield (
            "a resize must average, and not pack or count padding",
            resizes & ((job.average == 0) | job.packed | job.count_padding),
        )
    if config.roi:
        many = (job.boxes.x_samples > formats.MAX_SAMPLES) | (job.boxes.y_samples > formats.MAX_SAMPLES)
        yield "a box job counts padding or has too many samples", boxed & (job.count_padding | many)
        yield "RoiAlign and resize must rescale", modes.interpolates(job) & (job.rounding != Rounding.RESCALE)
        yield "RoiPool cannot average", modes.rounds_corners(job) & job.average


def objection(descriptor: bytes, config: Config) -> str | None:
    """Why the build refuses a descriptor before it starts, or None."""
    packed = int.from_bytes(descriptor, "little")
    job = Job.from_bytes(descriptor)
    if not modes.has_tail(job):
        packed &= (1 << BOXES_OFFSET) - 1
    zero, copies = spare_bits(config)
    if stray := (packed & zero) | ((packed ^ (packed << 1)) & copies):
        names = [f.path for f in bitfields.fields(Job) if f.mask & stray]
        return f"{names[0]} is misaligned or out of range" if names else "a reserved bit is set"
    return next((rule for rule, broken in broken_rules(job, config) if broken), None)
