"""The block with a fault planted in each unit: a bit of its output sticks at 1. A spare write picks the fault."""

from contextlib import ExitStack
from pathlib import Path
from unittest import mock

from amaranth import Signal

from alignpool.hdl.block import Block
from alignpool.hdl.boxes.coordinate_scaling_unit import CoordinateScalingUnit
from alignpool.hdl.datapath.bilinear_mac import BilinearMac
from alignpool.hdl.datapath.bin_accumulator import BinAccumulator
from alignpool.hdl.datapath.pooling_engine import PoolingEngine
from alignpool.hdl.datapath.requantiser import Requantiser
from alignpool.hdl.memory.writer import Writer
from alignpool.sim import netlist, probes
from alignpool.sim.bench import block_key, build_bench
from alignpool.spec import registers
from alignpool.spec.config import Config

SPARE_REGISTER = registers.IDENTITY.offset  # the block itself ignores a write to it
LANE = 2

# For each fault: the unit, its port, and the bit. Both passes are built from the same units, across first.
FAULTS = {
    "scaler": (CoordinateScalingUnit, "o.payload", lambda box: box.x.step[25]),
    "mac across": (BilinearMac, "samples", lambda samples: samples[LANE][0]),
    "mac down": (BilinearMac, "samples", lambda samples: samples[LANE][0]),
    "window across": (PoolingEngine, "samples", lambda samples: samples[LANE][7]),
    "window down": (PoolingEngine, "samples", lambda samples: samples[LANE][11]),
    "accumulator across": (BinAccumulator, "o.payload", lambda word: word.lanes[LANE][3]),
    "accumulator down": (BinAccumulator, "o.payload", lambda word: word.lanes[LANE][3]),
    "requantiser": (Requantiser, "o.payload", lambda word: word.lanes[LANE][0]),
    "writer": (Writer, "aw.payload", lambda burst: burst.addr[24]),
}


def plant(backend, fault, cycle):
    """The fault, or None, is there from that cycle of the simulation on."""
    backend.write_register(SPARE_REGISTER, cycle << 8 | [None, *FAULTS].index(fault))


class FaultyBlock(Block):
    def elaborate(self, platform):
        m = super().elaborate(platform)
        setting, now = Signal(32), Signal(24, reset_less=True)
        with m.If(self.s_axi.aw.valid & (self.s_axi.aw.payload.addr == SPARE_REGISTER)):
            m.d.sync += setting.eq(self.s_axi.w.payload.data)
        m.d.sync += now.eq(now + 1)
        self.active = {fault: (setting[:8] == index) & (now >= setting[8:]) for index, fault in enumerate(FAULTS, 1)}
        return m


def _with_faults(unit, block):
    elaborate, faults = unit.elaborate, iter([name for name in FAULTS if FAULTS[name][0] is unit])

    def faulty(self, platform):
        fault = next(faults)
        _, path, bit = FAULTS[fault]
        stream, _, name = path.rpartition(".")
        owner = getattr(self, stream) if stream else self
        port = getattr(owner, name)
        with mock.patch.object(owner, name, Signal.like(port)) as sound:
            m = elaborate(self, platform)
        m.d.comb += [port.eq(sound), bit(port).eq(bit(sound) | block.active[fault])]
        return m

    return mock.patch.object(unit, "elaborate", faulty)


def build():
    def design(folder):
        block = FaultyBlock(Config())
        with ExitStack() as patches:
            for unit in {unit for unit, _, _ in FAULTS.values()}:
                patches.enter_context(_with_faults(unit, block))
            return netlist.write_netlist(block, folder, probes.flow)

    return build_bench([*block_key(Config(), "flow"), Path(__file__)], design, 4)
