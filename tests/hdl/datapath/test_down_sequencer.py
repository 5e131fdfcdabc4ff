import itertools

import numpy as np
import pytest

from alignpool.hdl import layouts
from alignpool.hdl.datapath.bin_accumulator import BLOCK_RAM_LOOP
from alignpool.hdl.datapath.down_sequencer import DownSequencer
from alignpool.spec import modes
from tests.hdl import payloads
from tests.hdl.bench import drive_job, simulate
from tests.hdl.cases import BUILDS, SMALL, short_cases
from tests.hdl.jobs import between
from tests.hdl.streams import Fifo, Level, Sink, Source, Watch, at_random, exchange


def tags(job, step):
    """A row step's words go column by column. In a maximum of samples, all the columns make one bin."""
    words, columns = step["words_minus_1"] + 1, step["columns_minus_1"] + 1
    for slot, (column, word) in enumerate(itertools.product(range(columns), range(words))):
        action, bin_slot = dict(step["action"]), slot
        if modes.max_of_samples(job):
            action["first"] &= column == 0
            action["last"] &= column == columns - 1
            bin_slot = word
        ends_pixel = step["is_last_tile"] and word == words - 1
        yield {"action": action, "slot": slot, "bin_slot": bin_slot, "ends_pixel": ends_pixel}


def requantiser_cycles(job, tag, config):
    """A cycle for each chunk that has bytes of the pixel, or two with long bins."""
    word_bytes = (job.channels - 1) % config.lanes + 1 if tag["ends_pixel"] else config.lanes
    return -(-word_bytes // config.chunk_bytes) << job.extension.long_bins


def traffic(rng, job, steps, config):
    """Random words for the steps that load, and what the pass must get."""
    rows, sent, top = [], [], 1 << layouts.value_bits(config)
    for tag in (tag for step in steps for tag in tags(job, step)):
        sent.append({"tag": tag})
        if tag["action"]["load"]:
            lanes = rng.integers(-top * config.long_windows, top, config.lanes).tolist()
            count = between(rng, 0, (1 << config.long_count_bits) - 1)
            rows.append({"lanes": lanes, "count_minus_1": count})
            sent[-1] |= {"lanes": lanes, "count_across_minus_1": count}
    return rows, sent


@pytest.mark.parametrize("config", BUILDS.values(), ids=BUILDS)
def test_each_step_is_issued_for_each_word_of_its_row_and_each_tile_is_placed(config):
    rng, unit = np.random.default_rng(0), DownSequencer(config)

    async def bench(ctx):
        for case, stall in zip(short_cases(config), itertools.cycle([0, 0.3])):
            drive_job(ctx, unit.job, case.job, config)
            await ctx.tick()
            steps = payloads.row_steps(case.walks)
            words, sent = traffic(rng, case.job, steps, config)
            source, rows = (
                Source(unit.steps, steps, at_random(rng, stall)),
                Fifo(unit.rows, words, at_random(rng, stall)),
            )
            room, issues, overflow = Level(unit.room, at_random(rng, stall)), Watch(unit.issue), Watch(unit.overflow)
            sink, writes = Sink(unit.o, sent), Sink(unit.writes, payloads.writes(case.walks))
            await exchange(ctx, source, rows, room, issues, overflow, sink, writes)

            assert set(issues.cycles) <= set(room.cycles) and not overflow.cycles
            assert sink.cycles == [cycle + unit.LATENCY for cycle in issues.cycles]
            issued = [(cycle, word["tag"]) for cycle, word in zip(issues.cycles, sent, strict=True)]
            results = [cycle for cycle, tag in issued if tag["action"]["emit"] and tag["action"]["last"]]
            tile_ends = np.cumsum([len(walk.sweep.words) for walk in case.walks for _ in walk.writes.flat]) - 1
            assert writes.cycles == [results[end] + unit.REQUEST_LATENCY for end in tile_ends]
            for (cycle, tag), (later, _) in itertools.pairwise(issued):
                assert cycle not in results or later - cycle >= requantiser_cycles(case.job, tag, config)
            for slot in {tag["bin_slot"] for _, tag in issued}:
                visits = [cycle for cycle, tag in issued if tag["bin_slot"] == slot]
                assert all(np.diff(visits) >= BLOCK_RAM_LOOP), "a slot comes again before its total is written"

    simulate(unit, bench)


def test_rows_as_long_as_the_accumulators_loop_never_wait():
    unit, steps = DownSequencer(SMALL), [{"columns_minus_1": BLOCK_RAM_LOOP - 1}] * 3

    async def bench(ctx):
        await exchange(ctx, Source(unit.steps, steps), Level(unit.room), issues := Watch(unit.issue))
        assert issues.cycles == list(range(3 * BLOCK_RAM_LOOP))

    simulate(unit, bench)


@pytest.mark.parametrize(("columns", "pulses"), [(32, 0), (33, 1)])
def test_a_row_may_fill_the_line_buffers_and_no_more(columns, pulses):
    unit = DownSequencer(BUILDS["full"])

    async def bench(ctx):
        source = Source(unit.steps, [{"columns_minus_1": columns - 1, "words_minus_1": 15}])
        await exchange(ctx, source, Level(unit.room), overflow := Watch(unit.overflow))
        assert len(overflow.cycles) == pulses

    simulate(unit, bench)
