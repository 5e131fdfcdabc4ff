import numpy as np
import pytest

from alignpool.golden.datapath import run_region
from alignpool.golden.reader import SourceImage
from alignpool.golden.walker import walk_region
from alignpool.hdl.datapath.datapath import Datapath
from tests.hdl import payloads
from tests.hdl.bench import drive_job, simulate
from tests.hdl.cases import BUILDS, SHORT_QUEUES, short_cases, sliding_copy
from tests.hdl.streams import ALWAYS, Fifo, Level, Sink, Source, after, exchange, in_bursts, lags


def pixels_read(case, lanes):
    tiles = (case.memory[first:][: walk.source_words * lanes] for walk in case.walks for first in walk.reads.flat)
    return [word for tile in tiles for word in tile.reshape(-1, lanes).tolist()]


def words_written(case, config):
    """The model's results in the order of the sweeps. A lane past the last channel may hold anything."""
    job = case.job
    for item, region in case.regions.items():
        result = run_region(job, region, SourceImage(job, case.memory, region.image, config.offset_bits), config)
        for sweep in (walk.sweep for walk in walk_region(job, region, item, config)):
            for pixel in result[:, sweep.bins].reshape(-1, job.channels).tolist():
                for first in (word * config.lanes for word in sweep.words):
                    lanes = dict(enumerate(pixel[first:][: config.lanes]))
                    yield {"lanes": lanes, "ends_pixel": first + config.lanes >= job.channels}


async def run(ctx, unit, config, case, *, arrivals=ALWAYS, write_room=ALWAYS):
    """Checks requests and words against the model. Returns the cycles of the reads, and how long each outlasts room."""
    drive_job(ctx, unit.job, case.job, config)
    across, down = Source(unit.pixel_steps, payloads.pixel_steps(case.walks)), payloads.row_steps(case.walks)
    pixels, room = Fifo(unit.pixels, pixels_read(case, config.lanes), arrivals), Level(unit.write_room, write_room)
    writes, words = Sink(unit.writes, payloads.writes(case.walks)), Sink(unit.words, words_written(case, config))
    await exchange(ctx, across, Source(unit.row_steps, down), pixels, room, writes, words, linger=unit.word_latency)
    return pixels.cycles, max(lags(writes, room)), max(lags(words, room))


@pytest.mark.parametrize("config", BUILDS.values(), ids=BUILDS)
def test_steps_and_pixels_become_the_models_words(config):
    rng, unit = np.random.default_rng(0), Datapath(config)

    async def bench(ctx):
        for case in short_cases(config):
            _, requests, words = await run(ctx, unit, config, case, arrivals=in_bursts(rng), write_room=in_bursts(rng))
            assert requests <= unit.request_latency and words <= unit.word_latency

    simulate(unit, bench)


def test_a_writer_without_room_stops_both_passes_within_the_declared_latencies():
    unit, case = Datapath(SHORT_QUEUES), sliding_copy(SHORT_QUEUES, rows=3, columns=40, outputs_down=3)

    async def bench(ctx):
        room = (willing for part in ([True] * 30, after(100)) for willing in part)
        reads, *latencies = await run(ctx, unit, SHORT_QUEUES, case, write_room=room)
        assert latencies == [unit.request_latency, unit.word_latency]
        assert reads[50] - reads[0] == 50 and reads[-1] > 130  # a word a cycle, until the FIFO has filled

    simulate(unit, bench)
