"""The block RAMs that are pinned on a crowded ECP5."""

import json

import pytest

from alignpool.synth.families import ECP5
from alignpool.synth.floorplan import PARTS, pin_largest_ram
from alignpool.synth.report import read_use


def ram(name, blocks, words=1):
    """Yosys lists the blocks of one range of addresses, and then those of the next."""
    return {
        f"{name}.0.{index}": {
            "type": "DP16KD",
            "attributes": {},
            "connections": {"DIA0": [100 + index % (blocks // words)], "DIA1": ["0"], "ADA0": [5]},
        }
        for index in range(blocks)
    }


def pins(cells):
    return {name: cell["attributes"]["BEL"] for name, cell in cells.items() if cell["attributes"]}


def test_a_part_with_room_is_left_to_the_placer():
    cells = ram("lines", 64) | ram("history", 41)
    pin_largest_ram(cells, ["--85k"])
    assert not pins(cells)


def test_the_largest_ram_fills_a_row_with_blocks_of_the_same_bits_side_by_side():
    cells = ram("history", 41) | ram("lines", 64, words=2)
    pin_largest_ram(cells, ["--speed", "6", "--45k"])
    pinned = pins(cells)
    assert len(set(pinned.values())) == len(pinned) == 36 and all(name.startswith("lines") for name in pinned)
    assert (pinned["lines.0.0"], pinned["lines.0.32"]) == ("X4/Y58/EBR0", "X6/Y58/EBR1")


@pytest.mark.parametrize("option", PARTS)
def test_the_sites_are_all_that_the_part_has(option, tmp_path):
    part, nextpnr = PARTS[option], ECP5.router.nextpnr
    sites = [site for row in part.rows for site in part.sites(row)]
    cells = {site: {"type": "DP16KD", "attributes": {"BEL": site}, "connections": {}} for site in sites}
    (tmp_path / "rams.json").write_text(json.dumps({"modules": {"top": {"attributes": {"top": 1}, "cells": cells}}}))
    assert nextpnr.run(tmp_path, option, "--json", "rams.json", "--no-route") == 0
    assert read_use(nextpnr.log(tmp_path))["block RAMs"] == (len(sites), len(sites))
