import numpy as np
import pytest

from alignpool.golden.requantiser import sign_flip, zero_code
from alignpool.hdl.datapath.across_sequencer import AcrossSequencer
from alignpool.spec import modes
from tests.hdl import payloads
from tests.hdl.bench import drive_job, simulate
from tests.hdl.cases import FULL, SMALL, short_cases
from tests.hdl.streams import Fifo, Level, Sink, Source, Trace, Watch, at_random, exchange


def traffic(rng, job, steps, lanes):
    """Random words for the steps that read, and what the pass must get of them."""
    read, sent = [], []
    for step in steps:
        action, tile = step["action"], rng.integers(256, size=(step["words_minus_1"] + 1, lanes))
        arrived = tile[: len(tile) - step["lacks_last_word"]]
        if step["padding"]:
            tile[:] = job.input_zero_point
        elif action["load"]:
            read += arrived.tolist()
        codes = arrived.ravel() ^ sign_flip(job) ^ 255 * action["negate"]
        if job.packed:
            halves = zip(payloads.pieces(codes[0::2], lanes), payloads.pieces(codes[1::2], lanes), strict=True)
            for slot, (even, odd) in enumerate(halves):
                sent.append({"tag": {"action": action | {"last": 0}, "bin_slot": slot}, "lanes": even})
                sent.append({"tag": {"action": action | {"first": 0}, "bin_slot": slot}, "lanes": odd})
        else:
            for slot, word in enumerate(payloads.pieces(codes, lanes)):
                tag = {"action": action, "slot": slot, "bin_slot": slot}
                sent.append({"tag": tag, "lanes": word} if action["load"] else {"tag": tag})
    return read, sent


@pytest.mark.parametrize("config", [FULL, SMALL], ids=["full", "small"])
def test_each_step_is_issued_for_each_word_of_its_tile(config):
    rng, unit = np.random.default_rng(0), AcrossSequencer(config)

    async def run(ctx, case, stall):
        """Returns the longest latency."""
        drive_job(ctx, unit.job, case.job, config)
        steps = payloads.pixel_steps(case.walks)[-40:]
        read, sent = traffic(rng, case.job, steps, config.lanes)
        source, pixels = (
            Source(unit.steps, steps, at_random(rng, stall)),
            Fifo(unit.pixels, read, at_random(rng, stall)),
        )
        room, issues, sink = Level(unit.room, at_random(rng, stall)), Watch(unit.issue), Sink(unit.o, sent)
        await exchange(ctx, source, pixels, room, issues, sink, offset := Trace(unit.offset))
        zero = zero_code(case.job) if modes.centres_codes(case.job, config) else 0
        for cycle, word in zip(sink.cycles, sent, strict=True):
            assert offset.values[cycle] == (zero - 255 if word["tag"]["action"]["negate"] else -zero)
        assert set(issues.cycles) <= set(room.cycles)
        assert stall or issues.cycles == list(range(len(sent)))
        # Both words of a packed pair are made from the second that is issued.
        causes = np.repeat(issues.cycles[1::2], 2) if case.job.packed else issues.cycles
        return max(np.subtract(sink.cycles, causes))

    async def bench(ctx):
        latencies = [await run(ctx, case, stall) for case in short_cases(config) for stall in (0, 0.3)]
        assert max(latencies) == unit.latency

    simulate(unit, bench)
