import dataclasses
import json
import os
import re
from pathlib import Path

import pytest
from amaranth import Cat, ClockDomain, Elaboratable, Module, Signal
from amaranth.lib import io

from alignpool.cli import main
from alignpool.hdl.board import top
from alignpool.hdl.board.clocking import drive_clock
from alignpool.hdl.boxes.reciprocal_rom import look_up
from alignpool.hdl.lib.pipeline import delay
from alignpool.spec.boards import BOARDS
from alignpool.support.tools import BuildError
from alignpool.synth.boards import TARGETS, BoardBuild

ICEBREAKER = BOARDS["icebreaker"]


class Blinker(Elaboratable):
    """`logic(m, counter)` drives an LED."""

    def __init__(self, board, logic=lambda m, counter: counter):
        self.board, self.logic = board, logic

    def elaborate(self, platform):
        m = Module()
        m.domains.sync = sync = ClockDomain()
        drive_clock(m, platform, sync, self.board.clock_mhz)
        counter = Signal(40)
        m.submodules.led = led = io.Buffer("o", platform.request("led", dir="-"))
        m.d.sync += [counter.eq(counter + 1), led.o.eq(self.logic(m, counter).xor())]
        return m


class Echo(Elaboratable):
    """Has the pins of a board's `System`."""

    def __init__(self):
        self.rx = self.tx = self.busy = self.connected = self.damaged = Signal()

    def elaborate(self, platform):
        return Module()


def bitstreams(folder):
    return [*folder.rglob("*.bin"), *folder.rglob("*.bit")]


def test_a_design_that_does_not_fit_names_the_resource(empty_cache):
    def nine_multipliers(m, counter):
        return Cat(counter[shift : shift + 12] * counter[28:] for shift in range(9))

    with pytest.raises(BuildError, match="does not fit: it needs 9 of 8 multipliers") as failure:
        BoardBuild(ICEBREAKER, Blinker(ICEBREAKER, nine_multipliers)).finish()
    assert Path(str(failure.value).rpartition("(see ")[2][:-1]).exists()
    assert bitstreams(empty_cache) == []


def test_the_12f_is_held_to_its_rating_though_nextpnr_offers_more():
    build = BoardBuild(BOARDS["ulx3s-12f"], Blinker(BOARDS["ulx3s-12f"]))
    build.netlist = dataclasses.replace(build.netlist, area=dataclasses.replace(build.netlist.area, brams=33))
    with pytest.raises(BuildError, match="does not fit: it needs 33 of 32 block RAMs"):
        build.finish()


@pytest.mark.parametrize("size", [12, 25, 45, 85])
def test_each_ulx3s_has_its_own_part_and_only_pulls_up_the_pins_that_moved(size, monkeypatch):
    monkeypatch.setattr(top, "System", lambda config, **options: Echo())
    board, target = BOARDS[f"ulx3s-{size}f"], TARGETS[f"ulx3s-{size}f"]
    assert (target.platform.device, target.part[0]) == (f"LFE5U-{size}F", f"--{size}k")
    files = target.platform().prepare(top.Top(board), emit_src=False).files
    ports = {site: port for port, site in re.findall(r'LOCATE COMP "(.+)" SITE "(.+)"', files["top.lpf"])}
    assert set(ports) == {"G2", "M1", "L4", "B2", "C2", "C1", "L2", "F1"}  # the clock, the UART, the LEDs, the ESP32
    for port in ports["L2"], ports["F1"]:
        assert re.search(rf'IOBUF PORT "{re.escape(port)}".* PULLMODE=UP', files["top.lpf"])
        assert set(re.findall(rf"(input|output|inout) \d+ +\\{port.partition('[')[0]}", files["top.il"])) == {"input"}


def test_a_design_that_misses_its_clock_names_the_path(empty_cache):
    board = dataclasses.replace(ICEBREAKER, clock_mhz=240)
    with pytest.raises(BuildError, match=r"misses timing: [\d.]+ of 240 MHz, on the path from \w+.* to \w+"):
        BoardBuild(board, Blinker(board)).finish()
    assert bitstreams(empty_cache) == []


def test_the_miscompiled_ice40_multiplier_stops_the_build():
    def twice_registered(m, counter):
        a, b = delay(m, counter[:16], name="a"), delay(m, counter[16:32], name="b")
        return delay(m, a * b, cycles=2, name="product")

    with pytest.raises(BuildError, match=r"yosys failed.*Driver-driver"):
        BoardBuild(ICEBREAKER, Blinker(ICEBREAKER, twice_registered))


def cells_of(logic, kind):
    netlist = BoardBuild(ICEBREAKER, Blinker(ICEBREAKER, logic)).netlist
    return [
        cell
        for cell in json.loads(netlist.file.read_text())["modules"]["top"]["cells"].values()
        if cell["type"] == kind
    ]


def test_a_narrow_rom_keeps_every_bit():
    table = [index * 77 % 512 for index in range(256)]
    (rom,) = cells_of(lambda m, counter: look_up(m, "rom", table, counter[:8]), "SB_RAM40_4K")
    contents = "".join(value for name, value in rom["parameters"].items() if name.startswith("INIT"))
    assert contents.count("1") == sum(entry.bit_count() for entry in table)


def test_a_carry_cell_with_one_net_on_both_inputs_is_untied():
    def carry_in(m, counter):
        return Cat(counter[0], counter[1:9]) + Cat(counter[0], counter[9:17])

    carries = [cell["connections"] for cell in cells_of(carry_in, "SB_CARRY")]
    assert carries and all(carry["I0"] != carry["I1"] for carry in carries)


@pytest.fixture
def programmers(tmp_path, monkeypatch):
    """A folder that is the whole PATH, and a small design in place of the block."""
    monkeypatch.setattr(top, "Top", lambda board, lanes: Blinker(board))
    monkeypatch.setenv("PATH", os.fspath(tmp_path))
    return tmp_path


def install(folder, name, script):
    (folder / name).write_text(f"#!/bin/sh\n{script}\n")
    (folder / name).chmod(0o755)


@pytest.mark.parametrize(
    ("board", "programmer", "options", "preamble"),
    [("icebreaker", "iceprog", "", "7eaa997e"), ("ulx3s-25f", "openFPGALoader", "--board ulx3s ", "ffffbdb3")],
)
def test_the_bitstream_goes_to_the_programmer(programmers, capfd, board, programmer, options, preamble):
    install(programmers, programmer, 'echo "loading $*"')
    assert main(["synth", "--board", board, "--program", "--json"]) == 0
    out, err = capfd.readouterr()
    figures = json.loads(out)
    assert figures["fmax_mhz"] >= figures["clock_mhz"] == BOARDS[board].clock_mhz
    assert f"loading {options}{figures['bitstream']}\n" in err
    assert bytes.fromhex(preamble) in Path(figures["bitstream"]).read_bytes()[:100]


def test_a_programmer_that_is_missing_or_fails_is_an_error(programmers, capfd):
    assert main(["synth", "--board", "icebreaker", "--program"]) == 1
    assert "needs iceprog" in capfd.readouterr().err
    install(programmers, "iceprog", "exit 2")
    assert main(["synth", "--board", "icebreaker", "--program"]) == 1
    assert "iceprog failed with status 2" in capfd.readouterr().err


@pytest.mark.slow
def test_the_icebreaker_builds_and_meets_its_clock(capsys):
    assert main(["synth", "--board", "icebreaker", "--json"]) == 0
    figures = json.loads(capsys.readouterr().out)
    assert figures["fmax_mhz"] >= 24 and Path(figures["bitstream"]).stat().st_size > 100_000
