"""The DRAM chips that the simulator can put behind the bus, and their controller. native/dram.h runs them."""

import ctypes
import math
from dataclasses import dataclass, fields

CLOCK_MHZ = 100
"""The clock of the block and the controller, at which the chips' times become cycles."""

TURN_CYCLES = 1
"""What the controller adds to the chip's least time between a read and a write, either way."""


@dataclass(frozen=True, kw_only=True)
class Timing:
    """A chip and its controller in cycles of the block. Laid out like `DramTiming` in native/dram.h."""

    banks: int
    row_bytes: int
    granule_bytes: int
    """What one READ or WRITE command moves."""
    commands_per_cycle: int
    access: int
    """From one READ or WRITE to the next of its kind."""
    read_data: int
    """From a READ to the end of its data."""
    read_to_write: int
    write_to_read: int
    read_to_precharge: int
    write_to_precharge: int
    rcd: int
    rp: int
    ras: int
    rc: int
    rrd: int
    faw: int
    rfc: int
    refi: int
    queue_bursts: int = 8
    """Reads that the controller holds and looks ahead over, and as many writes."""
    read_buffer_beats: int = 32
    """Read data that may wait for the manager, beyond what `latency` keeps under way."""
    write_buffer_beats: int = 256
    """AXI's longest burst, since a write is queued only when all of its data is there."""
    read_turn_limit: int = 32
    """After reading for this long, the controller turns to a waiting write. LiteDRAM's default, as is the next."""
    write_turn_limit: int = 16


@dataclass(frozen=True, kw_only=True)
class Counts:
    """What the DRAM has done. Laid out like `DramCounts` in native/dram.h. Each cycle is one of the five kinds."""

    read_accesses: int
    write_accesses: int
    row_hits: int
    """Bursts that found their row open. A burst counts once for each row that it touches."""
    row_misses: int
    """Bursts that had to have their row opened."""
    row_conflicts: int
    """Rows that were closed to make way for another."""
    turnarounds: int
    """Changes from reading to writing, and back."""
    refreshes: int
    data_cycles: int
    row_cycles: int
    turnaround_cycles: int
    refresh_cycles: int
    idle_cycles: int
    """Nothing was asked for, or there was no room for read data."""


NativeTiming = ctypes.c_uint64 * len(fields(Timing))
NativeCounts = ctypes.c_uint64 * len(fields(Counts))


@dataclass(frozen=True, kw_only=True)
class Chip:
    """A data sheet. Times are in ns."""

    part: str
    capacity_bytes: int
    banks: int
    row_bytes: int
    granule_bytes: int
    t_ck: float
    """The chip's clock period."""
    t_burst: float
    """A granule on the data pins."""
    t_cl: float
    """READ to its first data."""
    t_cwl: float
    """WRITE to its first data."""
    t_bus_free: float
    """The end of read data to the start of write data."""
    t_wtr: float
    """The end of write data to READ."""
    t_wr: float
    """The end of write data to PRECHARGE."""
    t_rtp: float
    """READ to PRECHARGE."""
    t_rcd: float
    """ACTIVATE to READ or WRITE."""
    t_rp: float
    """PRECHARGE to ACTIVATE."""
    t_ras: float
    """ACTIVATE to PRECHARGE."""
    t_rc: float
    """ACTIVATE to ACTIVATE in one bank."""
    t_rrd: float
    """ACTIVATE to ACTIVATE in different banks."""
    t_faw: float
    """The window that may hold four ACTIVATEs."""
    t_rfc: float
    """REFRESH to ACTIVATE."""
    t_refi: float
    """REFRESH to REFRESH, at most."""

    @property
    def peak_bytes_per_second(self) -> float:
        """Reads and writes together."""
        return self.granule_bytes * 1e9 / self.t_burst

    @property
    def timing(self) -> Timing:
        """The controller counts time at the block's clock, so every wait is rounded up to that."""
        period = 1000 / CLOCK_MHZ

        def cycles(ns: float) -> int:
            return math.ceil(ns / period)

        read_data, write_data = self.t_cl + self.t_burst, self.t_cwl + self.t_burst
        return Timing(
            banks=self.banks,
            row_bytes=self.row_bytes,
            granule_bytes=self.granule_bytes,
            commands_per_cycle=int(period / self.t_ck),
            access=cycles(self.t_burst),
            read_data=cycles(read_data),
            read_to_write=cycles(read_data + self.t_bus_free - self.t_cwl) + TURN_CYCLES,
            write_to_read=cycles(write_data + self.t_wtr) + TURN_CYCLES,
            read_to_precharge=cycles(self.t_rtp),
            write_to_precharge=cycles(write_data + self.t_wr),
            rcd=cycles(self.t_rcd),
            rp=cycles(self.t_rp),
            ras=cycles(self.t_ras),
            rc=cycles(self.t_rc),
            rrd=cycles(self.t_rrd),
            faw=cycles(self.t_faw),
            rfc=cycles(self.t_rfc),
            refi=math.floor(self.t_refi / period),
        )


CHIPS = {
    "ddr3": Chip(
        part="Micron MT41J128M16 as DDR3-800E",
        capacity_bytes=256 << 20,
        banks=8,
        row_bytes=2048,
        granule_bytes=16,
        t_ck=2.5,
        t_burst=10,
        t_cl=15,
        t_cwl=12.5,
        t_bus_free=5,
        t_wtr=10,
        t_wr=15,
        t_rtp=10,
        t_rcd=15,
        t_rp=15,
        t_ras=37.5,
        t_rc=52.5,
        t_rrd=10,
        t_faw=50,
        t_rfc=160,
        t_refi=7812.5,
    ),
    "sdram": Chip(
        part="Micron MT48LC16M16A2-75",
        capacity_bytes=32 << 20,
        banks=4,
        row_bytes=1024,
        granule_bytes=4,
        t_ck=10,
        t_burst=20,
        t_cl=20,
        t_cwl=0,
        t_bus_free=10,
        t_wtr=0,
        t_wr=15,
        t_rtp=20,
        t_rcd=20,
        t_rp=20,
        t_ras=44,
        t_rc=66,
        t_rrd=15,
        t_faw=0,
        t_rfc=66,
        t_refi=7812.5,
    ),
}

MEMORIES = ("ideal", *CHIPS)
