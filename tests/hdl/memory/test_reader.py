import numpy as np

from alignpool.hdl.memory.axi import Response
from alignpool.hdl.memory.reader import BOX_ID, Reader
from tests.hdl import payloads
from tests.hdl.bench import drive, simulate, simulate_jobs
from tests.hdl.memory import runs as model
from tests.hdl.memory.runs import SHORT_QUEUES, Run, aligned_every_way, with_short_queues
from tests.hdl.streams import (
    ALWAYS,
    Collector,
    Level,
    Sink,
    Source,
    Taker,
    Watch,
    after,
    at_random,
    exchange,
    in_bursts,
    lagging,
)

LATENCY = 3


def beats_of(burst, config):
    first = burst.addr % 2**32 >> config.bus_bits
    return range(first, first + burst.len + 1)


def subordinate(unit, config, memory, pace=ALWAYS, responses=None):
    """AR and R of a memory. `responses` has those of some beats, by address."""

    def answer(burst):
        beats = beats_of(burst, config)
        for beat in beats:
            data, response = payloads.beat(memory, beat, config), (responses or {}).get(beat, Response.OKAY)
            yield {"id": burst.id, "data": data, "resp": response, "last": beat == beats[-1]}

    data = Source(unit.r, (), pace)
    return Collector(unit.ar, pace, answerer=data, answer=answer), data


def pixel_traffic(ctx, unit, config, runs, memory, pace):
    requests = Source(unit.requests, [run.request(config) for run in runs], lagging(ctx, unit.room, LATENCY))
    words = [word for run in runs for word in payloads.pieces(run.of(memory), config.lanes)]
    return requests, Taker(unit.pixels, words, pace)


@with_short_queues
def test_runs_become_their_words_while_boxes_share_the_bus_and_no_other_beat_is_read(config):
    rng, unit = np.random.default_rng(0), Reader(config, request_latency=LATENCY)
    runs, memory = aligned_every_way(rng, config)
    runs, boxes = runs[:120], rng.integers(len(memory) // config.bus_bytes, size=10).tolist()

    async def bench(ctx):
        drive(ctx, unit, job_valid=1, address_high=0x5A)
        ar, r = subordinate(unit, config, memory, at_random(rng, 0.2))
        box_reads = Source(unit.boxes.address, boxes, at_random(rng, 0.9))
        box_data = Sink(unit.boxes.data, [payloads.beat(memory, beat, config) for beat in boxes])
        pixels = pixel_traffic(ctx, unit, config, runs, memory, in_bursts(rng))
        beats, quiet = Watch(unit.beat), Watch(unit.quiet)
        await exchange(ctx, *pixels, box_reads, box_data, ar, r, Sink(unit.descriptor.data), beats, quiet)

        read = [beat for burst in ar.payloads if burst.id != BOX_ID for beat in beats_of(burst, config)]
        assert read == model.beat_addresses(model.beats_read(runs, config))
        assert {burst.addr >> 32 for burst in ar.payloads} == {0x5A} and len(beats.cycles) == len(read) + len(boxes)
        assert not set(quiet.cycles) & {*ar.cycles, *r.cycles} and ctx.get(unit.quiet)

    simulate(unit, bench)


@with_short_queues
def test_a_datapath_that_takes_nothing_stops_the_requests_and_never_the_bus(config):
    unit, longest = Reader(config, request_latency=LATENCY), config.max_tile * config.lanes
    memory = np.random.default_rng(0).integers(256, size=25 * longest, dtype=np.uint8)
    runs, stall = [Run(index * longest, longest) for index in range(24)], 100 * config.lanes // config.chunk_bytes

    async def bench(ctx):
        ctx.set(unit.job_valid, 1)
        requests, words = pixel_traffic(ctx, unit, config, runs, memory, after(stall))
        await exchange(ctx, requests, words, *subordinate(unit, config, memory), quiet := Watch(unit.quiet))
        assert requests.cycles[-1] > stall and stall in quiet.cycles

    simulate(unit, bench)


def test_descriptors_errors_halts_and_the_reset_between_jobs():
    config = SHORT_QUEUES["equal"]
    unit, memory = Reader(config, request_latency=LATENCY), np.arange(256, dtype=np.uint8)
    responses = {9: Response.SLVERR, 10: Response.EXOKAY, 11: Response.DECERR}

    async def run(ctx, first_run):
        ctx.set(unit.job_valid, 0)
        bus, halt = subordinate(unit, config, memory, responses=responses), Level(unit.halt, iter([1] * 9 + [0] * 99))
        burst = Source(unit.descriptor.burst, [{"address": 8, "beats_minus_1": 3}])
        sound_beats = Sink(unit.descriptor.data, [payloads.beat(memory, beat, config) for beat in (8, 10)])
        await exchange(ctx, burst, *bus, halt, sound_beats, errors := Watch(unit.error), Taker(unit.pixels, []))
        assert burst.cycles == [9] and errors.cycles == [cycle + 1 for cycle in bus[1].cycles[1::2]]

        ctx.set(unit.job_valid, 1)
        await exchange(ctx, *pixel_traffic(ctx, unit, config, [first_run], memory, ALWAYS), *bus)
        # The job ends with a word that nobody has taken, in the beat in which the next job starts.
        await exchange(ctx, Source(unit.requests, [Run(1, 2).request(config)]), *bus, linger=20)
        memory[:8] += 1

    simulate_jobs(unit, run, [Run(3, 9), Run(3, 9)], reset=unit.job_reset)
