from amaranth.hdl import Fragment, Module
from amaranth.lib.memory import Memory

from alignpool.bench.builds import Build, ram_bits
from alignpool.hdl.lib.ram import Ram
from alignpool.spec.config import Config


def test_a_builds_name_holds_what_is_not_the_default():
    assert Build(Config(lanes=8), 100).name == "8 lanes"
    assert Build(Config(lanes=8, max_burst=4), 100).name == "8 lanes, max_burst=4"


def test_ram_bits_count_rams_at_any_depth_and_no_rom():
    top, inner = Module(), Module()
    inner.submodules += [Ram(9, 512, clocked=True), rom := Memory(shape=8, depth=4, init=[1, 2, 3, 4])]
    rom.read_port()
    top.submodules += [inner, Ram(5, 16, clocked=False)]
    assert ram_bits(Fragment.get(top, platform=None)) == 9 * 512 + 5 * 16
