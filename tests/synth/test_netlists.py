"""The netlists that go into the bitstreams, cell by cell, driven through their pins at the real baud rate."""

import shutil

import pytest

from alignpool.device import Device
from alignpool.hdl.board.clocking import SETTLE_BITS
from alignpool.hdl.board.top import Top
from alignpool.serial.backend import SerialBackend
from alignpool.serial.selftest import verdicts
from alignpool.sim.board import SimulatedBoard, build_line
from alignpool.spec.boards import BOARDS
from alignpool.synth.boards import BoardBuild
from tests.board.emulator import serving
from tests.synth import cell_models

# For each board: Yosys's own models, the rest, the clock pin, and whether a low pin lights an LED.
LIBRARIES = {
    "icebreaker": ("-DNO_ICE40_DEFAULT_ASSIGNMENTS +/ice40/cells_sim.v", cell_models.ICE40, "clk12", True),
    "ulx3s-25f": ("+/lattice/cells_sim_ecp5.v", cell_models.ECP5, "clk25", False),
}


def compile_netlist(board):
    library, models, clock, inverted = LIBRARIES[board.name]
    netlist = BoardBuild(board, Top(board)).netlist
    pins = f"""
    module top (input clk, rx, output tx, busy);
      wire led;
      chip chip (.{clock}_0__io(clk), .uart_0__rx__io(rx), .uart_0__tx__io(tx), .led_0__io(led));
      assign busy = led ^ {int(inverted)};
    endmodule
    """

    def design(folder):
        shutil.copy(netlist.file, folder)
        (folder / "models.v").write_text(models + pins)
        return (
            f"read_json {netlist.file.name}; delete =A:blackbox; rename top chip; rename -hide chip/w:* chip/c:*; "
            f"read_verilog -defer -nowb {library}; read_verilog -defer -overwrite models.v; "
            "hierarchy -check -top top; proc; opt_expr; flatten; opt_expr; opt_clean -purge"
        )

    return build_line([netlist.file, library, models, pins], design, board.divisor)


@pytest.mark.slow
@pytest.mark.parametrize("name", LIBRARIES)
def test_the_netlist_passes_the_selftest(name):
    board = BOARDS[name]
    chip = SimulatedBoard(compile_netlist(board), settle_cycles=2 << SETTLE_BITS)
    with serving(chip) as path, Device(SerialBackend(path, timeout=600, retry_after=60)) as device:
        results = dict(verdicts(device))
    assert {case for case, verdict in results.items() if verdict == "wrong"} == set()
    assert list(results.values()).count("ok") == (len(results) if board.config().roi else 9)
