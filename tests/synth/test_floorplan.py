"""The block RAMs that are pinned on a crowded ECP5."""

import itertools
import json
import math
import re

import pytest

from alignpool.synth.families import ECP5
from alignpool.synth.floorplan import PARTS, arrange
from alignpool.synth.report import read_use


def ram(name, blocks, first_net, *, ranges=1, bits=18):
    """Yosys lists the blocks of one range of addresses, and then those of the next."""
    cells = {}
    for index in range(blocks):
        first = first_net + index % (blocks // ranges) * bits
        connections = {f"DIA{bit}": [first + bit] for bit in range(bits)}
        ports = {"connections": connections, "port_directions": dict.fromkeys(connections, "input")}
        cells[f"{name}.0.{index}"] = {"type": "DP16KD", "attributes": {}, **ports}
    return cells


def places(cells, option):
    """Each pinned block's place along the ring."""
    arrange({"cells": cells, "netnames": {"last": {"bits": [9999]}}}, ["--speed", "6", option])
    pinned = {name: cell["attributes"]["BEL"] for name, cell in cells.items() if cell["attributes"]}
    return {name: PARTS[option].ring(len(pinned)).index(site) for name, site in pinned.items()}


@pytest.mark.parametrize("blocks", [176, 209])
def test_a_design_that_has_room_or_does_not_fit_is_left_to_nextpnr(blocks):
    assert not places(ram("lines", blocks, 0), "--85k")


def test_the_same_share_of_each_wide_ram_lies_together():
    cells = ram("history", 24, 0) | ram("lines", 48, 1000, ranges=2) | ram("queue", 4, 2000)
    cells |= ram("tags", 24, 3000, ranges=24)
    found = places(cells, "--45k")
    assert len(set(found.values())) == 72 and {name.split(".")[0] for name in found} == {"history", "lines"}
    for index in range(24):
        together = [found[f"history.0.{index}"], found[f"lines.0.{index}"], found[f"lines.0.{index + 24}"]]
        assert max(together) - min(together) == 2


def test_a_ram_for_each_lane_counts_as_one_wide_ram():
    cells = {}
    for lane in range(12):
        cells |= ram(f"lane{lane}", 8, 8 * lane, ranges=8, bits=8)
    found = places(cells, "--45k")
    assert sorted(found, key=found.get) == list(cells)


@pytest.mark.parametrize("part", PARTS.values())
def test_a_ring_of_any_length_takes_no_site_twice(part):
    for count in range(sum(map(len, part.sites())) + 1):
        assert len(set(part.ring(count))) == count


def test_the_ring_leaves_the_middle_free():
    places = [[int(number) for number in re.findall(r"\d+", site)[:2]] for site in PARTS["--85k"].ring(168)]
    assert not any(40 <= x <= 84 and 22 < y < 82 for x, y in places)
    assert max(math.dist(*pair) for pair in itertools.pairwise(places)) <= 24


@pytest.mark.parametrize("option", PARTS)
def test_the_sites_are_all_that_the_part_has(option, tmp_path):
    sites, nextpnr = [site for row in PARTS[option].sites() for site in row], ECP5.router.nextpnr
    cells = {site: {"type": "DP16KD", "attributes": {"BEL": site}, "connections": {}} for site in sites}
    (tmp_path / "rams.json").write_text(json.dumps({"modules": {"top": {"attributes": {"top": 1}, "cells": cells}}}))
    assert nextpnr.run(tmp_path, option, "--json", "rams.json", "--no-route") == 0
    assert read_use(nextpnr.log(tmp_path))["block RAMs"] == (len(sites), len(sites))
