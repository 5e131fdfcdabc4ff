"""The choice among the views of one pass over a tensor, by their estimated cycles."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from alignpool.host import estimate, views
from alignpool.host.views import View
from alignpool.spec.config import Config

# A later choice must save 1 / this of the cycles. Earlier ones keep neighbouring bytes together, which suits a DRAM.
LEAST_GAIN = 8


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


def _both_ways(view: View) -> Iterator[View]:
    yield view
    if turned := views.transposed(view):
        yield turned


def _orientations(view: View, config: Config) -> Iterator[Plan | None]:
    """Stacking keeps the order of the bytes, so any gain is worth having."""
    for way in _both_ways(view):
        timed = [(estimate.cycles(each, config), each) for each in (way, views.stacked(way)) if each]
        legal = [Plan(cycles, [each]) for cycles, each in timed if cycles]
        yield min(legal, key=lambda plan: plan.cycles, default=None)


def _reshapings(view: View, config: Config) -> Iterator[list[View] | None]:
    yield [view]
    yield views.flattened(view, config)
    for way in _both_ways(view):
        yield views.packed(way, config)
        yield views.widened(way)


def one_pass(view: View, config: Config) -> Plan | None:
    """The cheapest reshaping, with each of its parts in its cheapest orientation."""
    plans = (
        joined(cheapest(_orientations(part, config), estimate.floor(part, config)) for part in parts)
        for parts in filter(None, _reshapings(view, config))
    )
    return cheapest(plans, estimate.floor(view, config))
