import itertools
from dataclasses import replace

import numpy as np
import pytest

from alignpool.hdl.datapath.datapath import Datapath
from alignpool.spec.descriptor import Extension
from tests.hdl import payloads
from tests.hdl.bench import drive_job, simulate
from tests.hdl.cases import BUILDS, SHORT_QUEUES, Case, short_cases, sliding_copy
from tests.hdl.streams import ALWAYS, Fifo, Level, Sink, Source, after, exchange, in_bursts, lags


async def run(ctx, unit, config, case, *, arrivals=ALWAYS, write_room=ALWAYS):
    """Checks requests and chunks against the model. Returns the reads' cycles, and how long each outlasts room."""
    drive_job(ctx, unit.job, case.job, config)
    across, down = Source(unit.pixel_steps, payloads.pixel_steps(case.walks)), payloads.row_steps(case.walks)
    pixels, room = Fifo(unit.pixels, payloads.pixels(case), arrivals), Level(unit.write_room, write_room)
    writes, chunks = Sink(unit.writes, payloads.writes(case.walks)), Sink(unit.chunks, payloads.chunks(case, config))
    await exchange(ctx, across, Source(unit.row_steps, down), pixels, room, writes, chunks, linger=unit.chunk_latency)
    return pixels.cycles, max(lags(writes, room)), max(lags(chunks, room))


@pytest.mark.parametrize("config", BUILDS.values(), ids=BUILDS)
def test_steps_and_pixels_become_the_models_bytes(config):
    rng, unit = np.random.default_rng(0), Datapath(config)

    async def bench(ctx):
        for case in short_cases(config):
            _, requests, chunks = await run(ctx, unit, config, case, arrivals=in_bursts(rng), write_room=in_bursts(rng))
            assert requests <= unit.request_latency and chunks <= unit.chunk_latency

    simulate(unit, bench)


def test_a_writer_without_room_stops_both_passes_within_the_declared_latencies():
    unit, case = Datapath(SHORT_QUEUES), sliding_copy(SHORT_QUEUES, rows=3, columns=40, outputs_down=3)

    async def bench(ctx):
        room = (willing for part in ([True] * 30, after(100)) for willing in part)
        reads, *latencies = await run(ctx, unit, SHORT_QUEUES, case, write_room=room)
        assert latencies == [unit.request_latency, unit.chunk_latency - 1]
        assert reads[50] - reads[0] == 50 and reads[-1] > 130  # a word a cycle, until the FIFO has filled

        # A result of long bins takes that one cycle more.
        job = replace(case.job, y=replace(case.job.y, outputs=1), extension=Extension(long_bins=True))
        long_bins = Case.of(job, case.memory, SHORT_QUEUES)
        room = itertools.chain([False] * 40, [True], after(50))
        assert (await run(ctx, unit, SHORT_QUEUES, long_bins, write_room=room))[-1] == unit.chunk_latency

    simulate(unit, bench)
