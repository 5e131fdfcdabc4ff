from amaranth.hdl import Fragment

from alignpool.bench.builds import Build
from alignpool.hdl.block import Block
from alignpool.spec.config import Config
from alignpool.synth.export.memories import Memories


def test_a_builds_name_holds_what_is_not_the_default():
    assert Build(Config(lanes=8), 100).name == "8 lanes"
    assert Build(Config(lanes=8, max_burst=4), 100).name == "8 lanes, max_burst=4"


def test_ram_bits_are_those_of_the_export():
    exported = Memories()
    exported.extract(Fragment.get(Block(Config()), platform=None))
    rounded_up = sum(ram.width * ram.depth for ram in exported.rams)  # to depths that are powers of two
    assert 0.95 * rounded_up < Build(Config(), 100).ram_bits <= rounded_up
