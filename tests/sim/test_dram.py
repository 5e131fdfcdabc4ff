"""The DRAM models under simple traffic, against cycles worked out from the data sheets at 10 ns a cycle."""

from dataclasses import asdict

import numpy as np
import pytest

from alignpool.sim.dram import CHIPS
from tests.sim import traffic
from tests.sim.traffic import NOTHING, Bursts

BUS = {"ddr3": 16, "sdram": 4}  # a granule a beat
PEAK = {"ddr3": 16, "sdram": 2}
ROW = {"ddr3": 2048, "sdram": 1024}
NEXT_ROW = {"ddr3": 8 * 2048, "sdram": 4 * 1024}  # of the same bank
every_chip = pytest.mark.parametrize("memory", CHIPS)


def run(memory, reads=NOTHING, writes=NOTHING, **options):
    return traffic.run(memory, BUS[memory], reads, writes, **options)


def cycles_per_burst(memory, stride, *, writes=False):
    """Of single beats, in the steady state before the first refresh."""
    (short, _), (long, counts) = (
        run(memory, **{"writes" if writes else "reads": Bursts(count, 1, stride)}) for count in (24, 64)
    )
    assert not counts.refreshes
    return (long - short) / 40


@pytest.mark.parametrize(("memory", "own"), [("ddr3", 2 + 3), ("sdram", 2 + 4)])
@pytest.mark.parametrize("latency", [1, 16, 300])
def test_latency_adds_to_trcd_cl_and_the_burst(memory, own, latency):
    ideal, _ = traffic.run("ideal", BUS[memory], Bursts(1), latency=latency)
    assert run(memory, Bursts(1), latency=latency)[0] == ideal + own


@pytest.mark.parametrize(
    ("memory", "side", "lost"),
    [  # to each refresh: the last access to PRECHARGE, tRP, tRFC and tRCD, less that access itself
        ("ddr3", "reads", 1 + 2 + 16 + 2 - 1),
        ("ddr3", "writes", 4 + 2 + 16 + 2 - 1),
        ("sdram", "reads", 2 + 2 + 7 + 2 - 2),
        ("sdram", "writes", 4 + 2 + 7 + 2 - 2),
    ],
)
def test_a_stream_loses_only_the_refreshes(memory, side, lost):
    size = 16 * BUS[memory]
    cycles, counts = run(memory, **{side: Bursts(4000, 16, size)}, latency=100)
    assert cycles - 100 == pytest.approx(4000 * size / PEAK[memory] / (1 - lost / 781), rel=0.001)
    assert counts.refreshes == pytest.approx(cycles / 781.25, abs=1)
    assert counts.row_hits + counts.row_misses == 4000
    assert 0 <= counts.row_misses - 4000 * size // ROW[memory] <= 2 * counts.refreshes
    assert counts.turnarounds == 0


@pytest.mark.parametrize(
    ("memory", "stride", "writes", "expected"),
    [
        ("ddr3", 0, False, 1),
        ("sdram", 0, False, 2),
        ("ddr3", NEXT_ROW["ddr3"], False, 6),  # tRC
        ("sdram", NEXT_ROW["sdram"], False, 7),
        ("ddr3", NEXT_ROW["ddr3"], True, 2 + 4 + 2),  # tRCD, the data and tWR, tRP
        ("sdram", NEXT_ROW["sdram"], True, 2 + 4 + 2),
        ("ddr3", NEXT_ROW["ddr3"] // 2, False, 6 / 2),  # two banks overlap
        ("ddr3", ROW["ddr3"], False, 5 / 4),  # tFAW
        ("sdram", ROW["sdram"], False, 3),  # PRECHARGE, ACTIVATE and READ share the command pins
    ],
)
def test_the_cost_of_a_row(memory, stride, writes, expected):
    assert cycles_per_burst(memory, stride, writes=writes) == expected


@every_chip
def test_hits_misses_and_conflicts_are_counted(memory):
    for stride, expected in [(0, (19, 1, 0)), (NEXT_ROW[memory], (0, 20, 19))]:
        _, counts = run(memory, Bursts(20, 1, stride))
        assert (counts.row_hits, counts.row_misses, counts.row_conflicts) == expected
    _, counts = run(memory, Bursts(1, 2, address=ROW[memory] - BUS[memory]))
    assert counts.row_misses == 2


@pytest.mark.parametrize(("memory", "lost"), [("ddr3", (3 - 1) + (5 - 1)), ("sdram", (6 - 2) + (3 - 2))])
def test_reads_and_writes_take_turns_of_32_and_16_cycles(memory, lost):
    cycles, counts = run(memory, Bursts(4000, 4), Bursts(2000, 4, address=ROW[memory]))
    rounds = 6000 * 4 * BUS[memory] / PEAK[memory] / (32 + 16)
    assert counts.turnarounds == pytest.approx(2 * rounds, rel=0.02)
    assert counts.turnaround_cycles == pytest.approx(lost * rounds, rel=0.02)
    assert 1.01 < cycles / (rounds * (32 + 16 + lost)) < 1.04  # and the refreshes


@pytest.mark.parametrize(
    ("bus", "beats", "address", "granules"), [(4, 1, 4, 1), (4, 4, 0, 1), (4, 4, 4, 2), (4, 16, 0, 4), (64, 2, 0, 8)]
)
def test_a_burst_costs_the_granules_that_it_touches(bus, beats, address, granules):
    bursts = Bursts(10, beats, 0, address)
    _, counts = traffic.run("ddr3", bus, bursts, bursts)
    assert counts.read_accesses == counts.write_accesses == 10 * granules


@every_chip
def test_unread_data_holds_up_addresses_but_not_writes(memory):
    bench = traffic.start(memory, BUS[memory], Bursts(100, 4), Bursts(100, 4), takes_data=False, latency=15)
    bench.step(3000)
    assert bench.read_register(traffic.AR) == (1 + 15 + 32) // 4 + 8  # the port, the buffer and the queue
    assert bench.read_register(traffic.AW) == 100
    bench.write_register(traffic.TAKES_DATA, 1)
    bench.wait_for_interrupt()
    assert bench.read_register(traffic.R) == 400


@pytest.mark.parametrize("beats", [1, 256])
def test_writes_run_ahead_by_eight_addresses_and_256_beats(beats):
    bench = traffic.start("sdram", 4, writes=Bursts(5000, beats))
    bench.step(2000)
    addresses, data = bench.read_register(traffic.AW), bench.read_register(traffic.W)
    stored = bench.dram_counts.write_accesses
    assert addresses - stored // beats == pytest.approx(8, abs=3)  # the three readings are some cycles apart
    assert data - stored == pytest.approx(256, abs=10)


@pytest.mark.parametrize("bus", [4, 16, 64])
@every_chip
def test_any_traffic_ends_and_never_beats_the_peak(memory, bus):
    rng = np.random.default_rng(0)

    def draw():
        beats = int(rng.integers(1, min(256, 4096 // bus) + 1) if rng.random() < 0.3 else rng.integers(1, 5))
        slot = bus << (beats - 1).bit_length()
        return Bursts(int(rng.integers(1, 60)), beats, slot * int(rng.integers(200)), slot * int(rng.integers(999)))

    for seed in range(20):
        reads, writes = draw(), draw()
        bench = traffic.start(memory, bus, reads, writes, latency=1 + seed, stall=seed % 2 * 0.3, seed=seed)
        bench.wait_for_interrupt()
        cycles, counts = bench.read_register(traffic.CYCLES), bench.dram_counts
        assert cycles > counts.data_cycles >= bus * sum(b.count * b.beats for b in (reads, writes)) / PEAK[memory]
        assert sum(count for name, count in asdict(counts).items() if name.endswith("_cycles")) == bench.now


def test_a_reset_clears_the_counts():
    bench = traffic.start("ddr3", 16, Bursts(100))
    bench.step(50)
    assert bench.dram_counts.read_accesses
    bench.reset()
    assert not any(asdict(bench.dram_counts).values())
