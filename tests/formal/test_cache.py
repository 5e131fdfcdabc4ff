"""Proofs of the pixel cache: that its tags tell the truth, and that a hit gives what its line was last filled with."""

import pytest
from amaranth.hdl import Array, Cat, Module, Mux

from alignpool.hdl import layouts
from alignpool.hdl.lib.pipeline import delay
from alignpool.hdl.lib.queues import WordFifo
from alignpool.hdl.memory import cache_tags
from alignpool.hdl.memory.cache_tags import CacheTags
from alignpool.hdl.memory.pixel_cache import Outcome, PixelCache
from alignpool.spec.config import Config
from tests.formal.proof import Proof, anything

pytestmark = pytest.mark.slow


def four_lines():
    """A build far below the least that `Config` allows, with tiles of one or two words."""
    config = Config()
    for name, value in {"lanes": 1, "pixel_cache_bytes": 4, "tile_bits": 1, "address_bits": 4}.items():
        object.__setattr__(config, name, value)
    return config


def test_tags(tmp_path, monkeypatch):
    """Unbounded: a run hits exactly if the last cacheable run on its line, since reset, was the same."""
    monkeypatch.setattr(cache_tags, "BANK_BITS", 1)
    proof = Proof(tags := CacheTags(four_lines()), assumed=["before the cache is empty"])
    request, line = tags.i.payload, anything(proof.m, 2, constant=True)
    proof.assume(tags.job.tile == 1)
    looks_up = tags.i.valid & request.place.cacheable
    on_line = looks_up & (Cat(request.place.column, request.place.row) == line)
    tag = Cat(request.run.address, request.place.is_last_tile, 1)
    last_tag = proof.last(tag, on_line)

    proof.always(tags.o.valid == proof.was(tags.i.valid, tags.LATENCY))
    proof.always(proof.was(looks_up, tags.LATENCY), tags.o.valid & tags.o.payload.hit)
    answers = proof.was(on_line, tags.LATENCY)
    proof.always(
        (tags.o.payload.line == line) & (tags.o.payload.hit == proof.was(tag == last_tag, tags.LATENCY)), answers
    )
    stored = Array(proof.signals[f"bank_{index // 2}.word{index % 2}"] for index in range(4))[line]
    proof.always(stored == proof.was(last_tag), ~tags.clearing | (line[0] < proof.signals["cleared"]))
    proof.always(last_tag == 0, tags.clearing)
    proof.cover(answers & tags.o.payload.hit & proof.was(answers & ~tags.o.payload.hit))
    proof.run(tmp_path, depth=6, cover_depth=10)


def _any_answers(tags, platform):
    m = Module()
    m.d.comb += [port.eq(anything(m, len(port))) for port in (tags.o.valid, tags.o.payload.as_value())]
    return m


def test_lines(tmp_path, monkeypatch):
    """Bounded, whatever the tags say: no word is given before the cache has it, and each is the right one."""
    monkeypatch.setattr(CacheTags, "elaborate", _any_answers)
    monkeypatch.setattr(layouts, "lookahead", lambda config: 8)
    cache = PixelCache(four_lines(), request_latency=0)
    proof = Proof(cache, set_aside=["stops within its declared latency"], resets=False)
    m, take, latency = proof.m, cache.pixels.take, WordFifo.LATENCY
    answers, answer = proof.design["tags"].o.valid, proof.design["tags"].o.payload
    long_slots = anything(m, 1, constant=True)
    proof.assume(Mux(long_slots, ~answer.line[-1], answer.request.run.length_minus_1 == 0), answers)
    proof.assume(answer.request.place.cacheable, answers & answer.hit)
    proof.assume(proof.count(answers) < 5, answers)
    proof.assume(cache.pixels.available, take)
    proof.assume(cache.fetched.data.as_value() < 2)  # every bit goes the same way

    run, word = proof.design["skid"].o.payload, proof.signals["word"]
    hit = (run.outcome == Outcome.HIT) | (run.outcome == Outcome.RECENT_HIT)
    proof.always(cache.fetched.available, cache.fetched.take)
    proof.always(cache.fetched.take == take & ~hit)
    proof.always(cache.pixels.data == cache.fetched.data, proof.was(cache.fetched.take, latency))
    is_chosen = take & (run.outcome != Outcome.BYPASS) & (Cat(run.line, word) == anything(m, 3, constant=True))
    filled = proof.last(Cat(cache.fetched.data, 1), proof.was(is_chosen & ~hit, latency))
    hits = proof.was(is_chosen & hit, latency) & filled[-1]
    proof.always(cache.pixels.data.as_value() == filled[:-1], hits)
    proof.cover(hits & delay(m, word, cycles=latency))
    proof.run(tmp_path, depth=13, cover_depth=13, bounded=True)
