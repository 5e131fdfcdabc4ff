"""The choice among the views of one pass over a tensor, by their estimated cycles."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from alignpool.host import estimate, planner, tiling, views
from alignpool.host.views import View
from alignpool.host.windows import Windows
from alignpool.spec.config import Config

# A later choice must save 1 / this of the cycles. Earlier ones keep neighbouring bytes together, which suits a DRAM.
LEAST_GAIN = 8
LEAST_STACK = 5  # images of a tall one that a job must hold: starting a job takes as long as draining that many
LEAST_SHRINKAGE = 4  # of the rows, for a pass down alone: its result is written and read again, so it must be small


class Plan(NamedTuple):
    """Views to run in this order."""

    cycles: int
    views: list[View]
    scratch_bytes: int = 0


def _beats(cycles: int, plan: Plan) -> bool:
    return cycles < plan.cycles - plan.cycles // LEAST_GAIN


def cheapest(plans: Iterable[Plan | None], floor: int) -> Plan | None:
    """The search ends at a plan that even `floor` cycles would not beat. None stands for no legal plan."""
    best = None
    for plan in plans:
        if plan and (not best or _beats(plan.cycles, best)):
            best = plan
            if not _beats(floor, best):
                break
    return best


def joined(plans: Iterable[Plan | None]) -> Plan | None:
    """One after the other."""
    whole = Plan(0, [])
    for plan in plans:
        if not plan:
            return None
        whole = Plan(whole.cycles + plan.cycles, whole.views + plan.views)
    return whole


def fits_taps(view: View, config: Config) -> bool:
    return max(view.rows.kernel, view.columns.kernel) <= config.taps


def is_plain(view: View, config: Config) -> bool:
    """Whether the view is one that no other shape or orientation makes much faster, as in most layers of a network.

    Such a view needs no search, which is most of what a small processor would spend on its descriptor.
    """
    rows, columns, channels = view.rows, view.columns, view.channels
    # A wide pixel fills the lanes, but is read again for each cell of a window that would otherwise slide.
    lanes_are_busy = channels % config.lanes == 0 or (
        2 * channels > config.lanes and fits_taps(view, config) and rows.stride < LEAST_SHRINKAGE
    )
    reduces = columns.unit < columns.kernel <= columns.size and columns.dilation == 1 and not columns.sampled
    rows_are_full = max(columns.outputs, min(channels // config.lanes, config.max_tile)) >= tiling.LEAST_ROW_CYCLES
    halo_is_short = columns.kernel <= max(columns.stride, config.line_words // (tiling.LEAST_TILE * LEAST_GAIN))
    return lanes_are_busy and reduces and rows_are_full and halo_is_short and estimate.is_legal(view, config)


def _job_holds(images: int, rows: Windows, config: Config) -> bool:
    """Whether one job surely takes that many images of a tall one."""
    most_uneven = planner.MAX_UNEVEN_OUTPUTS if config.uneven_bins else 0
    longest = planner.longest_window(config, average=False)
    return images * rows.size <= longest and (rows.unit == 1 or images * rows.outputs <= most_uneven)


def _as_it_lies(view: View, config: Config) -> Plan | None:
    """Stacking keeps the order of the bytes, so a batch is stacked wherever that leaves few jobs."""
    if _job_holds(min(view.items, LEAST_STACK), view.rows, config):
        view = views.stacked(view) or view
    cycles = estimate.cycles(view, config)
    return Plan(cycles, [view]) if cycles else None


def _both_ways(view: View) -> Iterator[View]:
    yield view
    if turned := views.transposed(view):
        yield turned


def _oriented(view: View, config: Config) -> Plan | None:
    if is_plain(view, config):
        return _as_it_lies(view, config)
    return cheapest((_as_it_lies(way, config) for way in _both_ways(view)), estimate.floor(view, config))


def _reshapings(view: View, config: Config) -> Iterator[list[View] | None]:
    yield [view]
    yield views.flattened(view, config)
    for way in _both_ways(view):
        yield views.packed(way, config)
        yield views.widened(way)


def one_pass(view: View, config: Config) -> Plan | None:
    """The cheapest reshaping, with each of its parts in its cheapest orientation."""
    if is_plain(view, config):
        return _as_it_lies(view, config)
    plans = (joined(_oriented(part, config) for part in parts) for parts in filter(None, _reshapings(view, config)))
    return cheapest(plans, estimate.floor(view, config))
