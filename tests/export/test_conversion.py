"""The Verilog writer, on designs other than the block."""

import operator
import random
import re
import subprocess

import pytest
from amaranth import Assert, Cat, Const, Module, Mux, Print, ResetInserter, Shape, Signal, signed
from amaranth.back import rtlil
from amaranth.lib import data, enum, wiring
from amaranth.lib.wiring import In, Out

from alignpool.support.tools import YOSYS
from alignpool.synth.export.verilog import convert

BINARY = ["add", "sub", "and_", "or_", "xor", "eq", "ne", "lt", "le", "gt", "ge"]
OPERATIONS = [
    *(lambda a, b, c, name=name: getattr(operator, name)(a, b) for name in BINARY),
    lambda a, b, c: a[:3].as_signed() * b[:3],
    lambda a, b, c: a[:3] * b[:2],
    lambda a, b, c: a << b[:2],
    lambda a, b, c: a >> b[:3],
    lambda a, b, c: a.as_unsigned().bit_select(b[:2], 3),
    lambda a, b, c: a.as_unsigned().word_select(b[:1], 2),
    lambda a, b, c: Mux(a, b, c),
    lambda a, b, c: Cat(a[-1], b, c[0].replicate(2)),
    lambda a, b, c: a[len(a) // 2 :],
    lambda a, b, c: a.as_signed(),
    lambda a, b, c: -a,
    lambda a, b, c: ~a,
    lambda a, b, c: abs(a),
    lambda a, b, c: a.any() ^ b.all() & c.xor(),
    lambda a, b, c: a[:1].matches("1") | (b == 0),
]
NAMES = ["end", "word", "word", "x", "o", "t1", "inner", "clk"]


class RandomLogic(wiring.Component):
    """Every operator, through wires, registers, conditions and a submodule, under names that collide."""

    def __init__(self, seed, *, inner=True):
        self._rng, self._inner = random.Random(seed), inner
        super().__init__({"x": In(5), "y": In(signed(4)), "z": In(1), "o": Out(48)})

    def _value(self, values, depth=2):
        if not depth:
            return self._rng.choice([*values, Const(self._rng.randint(-4, 9))])
        return self._rng.choice(OPERATIONS)(*(self._value(values, self._rng.randrange(depth)) for _ in range(3)))

    def elaborate(self, platform):
        m, rng, values = Module(), self._rng, [self.x, self.y, self.z]
        if self._inner:
            inner = RandomLogic(rng.random(), inner=False)
            m.submodules.inner = ResetInserter(self.x == 3)(inner)
            m.d.comb += [inner.x.eq(self._value(values)), inner.y.eq(self._value(values)), inner.z.eq(self.z)]
            m.d.comb += self.o[24:].eq(inner.o)
        for _ in range(24):
            signal = Signal(Shape(rng.randint(1, 7), rng.random() < 0.4), name=rng.choice(NAMES))
            domain, split = m.d[rng.choice(["comb", "comb", "sync"])], rng.choice([0, 0, len(signal) // 2])
            domain += signal[split:].eq(self._value(values, 3))
            if split:
                m.d[rng.choice(["comb", "sync"])] += signal[:split].eq(self._value(values))
            with m.Switch(self._value(values)[:2]):
                for pattern in range(rng.choice([0, 0, 2])):
                    with m.Case(pattern), m.If(self._value(values).as_unsigned()):
                        domain += signal[-1:].eq(self._value(values))
            values.append(signal)
        m.d.comb += self.o[:24].eq(Cat(value.xor() for value in values[3:]))
        return m


def check_equivalence(folder, seeds):
    script = []
    for seed in seeds:
        (folder / f"{seed}.il").write_text(rtlil.convert(RandomLogic(seed), name="gold"))
        (folder / f"{seed}.v").write_text(convert(RandomLogic(seed), "gate").text)
        script += [
            f"design -reset; read_rtlil {seed}.il; read_verilog {seed}.v; proc -norom",
            "miter -equiv -flatten gold gate miter; hierarchy -top miter; opt_clean",
            "sat -verify -seq 3 -set-init-zero -prove trigger 0",
        ]
        subprocess.run(["iverilog", "-g2005", "-tnull", f"{seed}.v"], cwd=folder, check=True)
    assert YOSYS.run(folder, "-q", "-p", "; ".join(script)) == 0, YOSYS.log(folder).read_text()


def test_the_verilog_is_proved_equal_to_amaranths_netlist(tmp_path):
    check_equivalence(tmp_path, range(2))


@pytest.mark.slow
def test_on_more_designs(tmp_path):
    check_equivalence(tmp_path, range(2, 12))


class Phase(enum.Enum, shape=1):
    FILL = 0
    DRAIN = 1


class Stage(wiring.Component):
    """Adds the two fields."""

    i: In(data.StructLayout({"left": 4, "right": 4, "spare": 2}))
    o: Out(5)

    def elaborate(self, platform):
        m = Module()
        phase = Signal(Phase)
        shadow = Signal(4)
        m.d.sync += [phase.eq(self.i.left[0]), shadow.eq(self.i.spare)]
        with m.If(phase == Phase.DRAIN):
            m.d.sync += [self.o.eq(self.i.left + self.i.right), Assert(shadow != 3, "overflow"), Print(shadow)]
        m.d.comb += Assert(self.i.spare != 2)
        return m


class Pair(wiring.Component):
    i: In(10)
    o: Out(5)

    def elaborate(self, platform):
        m = Module()
        m.submodules.first, m.submodules.second = first, second = Stage(), Stage()
        m.d.comb += [first.i.eq(self.i), second.i.eq(first.o), self.o.eq(second.o)]
        return m


@pytest.fixture(scope="module")
def modules():
    return convert(Pair(), "pair").modules


def test_equal_components_share_a_module_with_their_docstring(modules):
    assert list(modules) == ["pair", "pair_stage"]
    assert modules["pair_stage"].startswith("// Adds the two fields.\n//\n// Instances: first, second\n")


def test_fields_and_states_keep_their_names(modules):
    assert re.findall(r"^ +(?:in|out)put .* (\w+),?$", modules["pair_stage"], re.M) == [
        "clk",
        "rst",
        "i_left",
        "i_right",
        "o",
    ]
    assert "phase;  // 0 FILL, 1 DRAIN" in modules["pair_stage"]


def test_assertions_leave_no_trace(modules):
    assert not re.search(r"assert|overflow|\$|shadow|spare", modules["pair_stage"])
