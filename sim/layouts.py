"""Layouts for GTKWave and Surfer: the streams between the units, grouped by unit in the order of the data's flow."""

import io
import re
import warnings
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

from vcd.gtkw import GTKWSave

from alignpool.sim.variables import Variable
from alignpool.support.cache import digest
from alignpool.support.files import replacing

SHOWN_LANES = 4
_ZOOM = -1.7  # a cycle is wide enough for its numbers
_CYCLES_BEFORE = 6
# The heading for the signals under each dumped name, where the block diagram has another name for their unit.
_TITLES = {
    "scaler": "coordinate_scaling_unit",
    "sorter": "box_sorter",
    "walker": "address_walker",
    "cache": "pixel_cache",
    "across": "pass_across",
    "across.mac_or_window": "bilinear_mac_or_pooling_engine_across",
    "across.accumulator": "bin_accumulator_across",
    "down": "pass_down",
    "down.mac_or_window": "bilinear_mac_or_pooling_engine_down",
    "down.accumulator": "bin_accumulator_down",
}


def write_layouts(dump: Path, variables: Sequence[Variable], cycles: range, marker: int) -> None:
    """Write `.gtkw` and `.sucl` files beside a dump of those cycles. They hold no file's name, so they can move."""
    groups = {title: list(members) for title, members in groupby(filter(_is_shown, variables), _title)}
    _write_unless_users(dump.with_suffix(".gtkw"), "[*]", _for_gtkwave(groups, cycles, marker))
    _write_unless_users(dump.with_suffix(".sucl"), "#", _for_surfer(groups))


def _for_gtkwave(groups: dict[str, list[Variable]], cycles: range, marker: int) -> str:
    text = io.StringIO()
    layout = GTKWSave(text)
    layout.timestart(max(marker - _CYCLES_BEFORE, cycles.start))
    layout.size(1800, 1000)
    layout.zoom_markers(_ZOOM, marker)
    layout.signals_width(380)
    layout.sst_expanded(False)
    for title, members in groups.items():
        with layout.group(title):
            for variable in members:
                label = " ".join(variable.name.split(".")[1:])
                layout.trace(variable.name + variable.bits, label, datafmt=_radix(variable))
    return text.getvalue()


def _for_surfer(groups: dict[str, list[Variable]]) -> str:
    commands = []
    for title, members in groups.items():
        commands += [f"divider_add {title}", *(f"variable_add {variable.name}" for variable in members)]
    return "\n".join(commands) + "\n"


def _write_unless_users(path: Path, comment: str, layout: str) -> None:
    """A layout of ours opens with a comment that holds the hash of the rest, so any other file is the user's work."""

    def signed(body: bytes) -> bytes:
        return f"{comment} alignpool replaces this layout unless it is edited ({digest([body])})\n".encode() + body

    if path.exists() and not (path.is_file() and (old := path.read_bytes()) == signed(old.partition(b"\n")[2])):
        warnings.warn(f"{path} is your own or edited, so it is kept; delete it to get a new layout", stacklevel=1)
        return
    with replacing(path) as scratch:
        scratch.write_bytes(signed(layout.encode()))


def _title(variable: Variable) -> str:
    path = variable.name.split(".")
    return _TITLES.get(".".join(path[:2])) or _TITLES.get(path[0], path[0])


def _is_shown(variable: Variable) -> bool:
    lane = re.search(r"lane_(\d+)$", variable.name)
    return not variable.name.startswith("rtl.") and not (lane and int(lane[1]) >= SHOWN_LANES)


def _radix(variable: Variable) -> str:
    if variable.kind == "integer":
        return "signed"
    return "hex" if variable.name.endswith(("address", "descriptor", "offset", "strobes")) else "dec"
