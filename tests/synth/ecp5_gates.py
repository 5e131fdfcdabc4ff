"""Lowers an ECP5 netlist to the tables that gates.h runs. As CXXRTL it would be 20 MB of C++."""

import functools
import graphlib
import itertools

import numpy as np

LOW, HIGH = 0, 1  # Yosys numbers nets from 2


def _mux(select, low, high):
    return high if select else low


def _bits(parameter):
    return int(parameter.replace("x", "0"), 2)


@functools.cache
def _truth_table(function, *constants):
    inputs = function.__code__.co_argcount - len(constants)
    return sum(bool(function(*constants, *(row >> bit & 1 for bit in range(inputs)))) << row for row in range(32))


def _lut(init, a, b, c, d):
    return init >> (a + 2 * b + 4 * c + 8 * d) & 1


def _sum(init, inject, a, b, c, d, carry):
    return _lut(init, a, b, c, d) ^ (carry and not inject)


def _carry(init, inject, a, b, c, d, carry):
    return carry if _lut(init, a, b, c, d) else not inject and _lut(init, a, b, 0, 0)


def _next_state(enable_mux, invert_reset, reset_value, enable, reset, data, state):
    enable = {"1": 1, "0": 0, "CE": enable, "INV": not enable}[enable_mux]
    return reset_value if reset ^ invert_reset else _mux(enable, state, data)


def _selects(word, write, a, b, c, d):
    return write and _lut(1 << word, a, b, c, d)


def _product_sum(a, b, total, carry):
    return (a & b) + total + carry & 1


def _product_carry(a, b, total, carry):
    return (a & b) + total + carry > 1


def _same(a):
    return a


def _both(a, b):
    return a & b


class Lowering:
    """Has a method for each cell type. Every cell must be on the rising edge of the one clock."""

    def __init__(self, module):
        self.gates, self.flip_flops, self.rams, self.ones = {}, [], [], [HIGH]
        cells = [cell for cell in module["cells"].values() if cell["type"] != "$scopeinfo"]
        nets = (net for cell in cells for bus in cell["connections"].values() for net in bus if isinstance(net, int))
        self.nets = itertools.count(max(nets) + 1)
        (self.clock,) = next(cell for cell in cells if cell["type"] == "EHXPLLL")["connections"]["CLKOP"]
        for cell in cells:
            pins = {}
            for name, bus in cell["connections"].items():
                for bit, net in enumerate(bus):
                    pins[f"{name}{bit}" if bus[1:] else name] = net if isinstance(net, int) else int(net == "1")
            parameters = {name: value.strip() for name, value in cell["parameters"].items()}
            assert all(parameters.get(mux) != "INV" for mux in ("CLKMUX", "CLKAMUX", "CLKBMUX", "WCKMUX", "WREMUX"))
            assert all(pins.get(pin, LOW) in (LOW, self.clock) for pin in ("CLK", "CLK0", "CLKA", "CLKB", "WCK"))
            getattr(self, cell["type"].lower())(pins, parameters)

    def gate(self, function, inputs, *constants, out=None):
        out = out or next(self.nets)
        self.gates[out] = [_truth_table(function, *constants), out, *inputs, *[LOW] * (5 - len(inputs))]
        return out

    def register(self, data, enable=HIGH, reset=LOW, options=("CE", 0, 0), out=None):
        out = out or next(self.nets)
        self.flip_flops.append([out, self.gate(_next_state, [enable, reset, data, out], *options)])
        return out

    def ehxplll(self, pins, parameters):
        self.ones.append(pins["LOCK"])

    def trellis_io(self, pins, parameters):
        assert pins.get("T", LOW) == LOW
        source, sink = ("B", "O") if parameters["DIR"] == "INPUT" else ("I", "B")
        self.gate(_same, [pins[source]], out=pins[sink])

    def lut4(self, pins, parameters):
        self.gate(_lut, [pins[name] for name in "ABCD"], _bits(parameters["INIT"]), out=pins["Z"])

    def ccu2c(self, pins, parameters):
        carry = pins["CIN"]
        for half, carry_out in enumerate([None, pins.get("COUT")]):
            inputs = [*(pins[f"{name}{half}"] for name in "ABCD"), carry]
            constants = _bits(parameters[f"INIT{half}"]), parameters[f"INJECT1_{half}"] == "YES"
            self.gate(_sum, inputs, *constants, out=pins.get(f"S{half}"))
            carry = self.gate(_carry, inputs, *constants, out=carry_out)

    def trellis_ff(self, pins, parameters):
        assert parameters.get("SRMODE", "LSR_OVER_CE") == "LSR_OVER_CE"
        sets = parameters.get("REGSET") == "SET"
        options = parameters.get("CEMUX", "1"), parameters.get("LSRMUX") == "INV", sets
        self.register(pins["DI"], pins.get("CE", HIGH), pins["LSR"], options, out=pins["Q"])
        self.ones += [pins["Q"]] * sets

    def trellis_dpr16x4(self, pins, parameters):
        assert not _bits(parameters.get("INITVAL", "0"))
        selects = [self.gate(_selects, [pins["WRE"], *(pins[f"WAD{i}"] for i in range(4))], word) for word in range(16)]
        for bit in range(4):
            cells = [self.register(pins[f"DI{bit}"], select) for select in selects]
            for level in range(4):
                cells = [self.gate(_mux, [pins[f"RAD{level}"], *cells[i : i + 2]]) for i in range(0, len(cells), 2)]
            self.gate(_same, cells, out=pins[f"DO{bit}"])

    def mult18x18d(self, pins, parameters):
        def stage(name, nets):
            clocked = parameters.get(f"REG_{name}_CLK", "NONE") != "NONE"
            return [self.register(net, pins["CE0"], pins["RST0"]) for net in nets] if clocked else nets

        def operand(name):
            sign = self.gate(_both, [pins[f"SIGNED{name}"], pins[f"{name}17"]])
            *value, sign = stage(f"INPUT{name}", [*(pins[f"{name}{bit}"] for bit in range(18)), sign])
            return value + [sign] * 18

        a, b, total = operand("A"), operand("B"), [LOW] * 36
        for row in range(36):
            carry = LOW
            for bit in range(row, 36):
                inputs = [a[bit - row], b[row], total[bit], carry]
                total[bit], carry = self.gate(_product_sum, inputs), self.gate(_product_carry, inputs)
        for bit, net in enumerate(stage("OUTPUT", stage("PIPELINE", total))):
            self.gate(_same, [net], out=pins.get(f"P{bit}"))

    def dp16kd(self, pins, parameters):
        ram = []
        for side in "AB":
            assert parameters[f"REGMODE_{side}"] == "NOREG"
            assert parameters["RESETMODE"] == "SYNC" or pins[f"RST{side}"] == LOW
            width, mode = _bits(parameters[f"DATA_WIDTH_{side}"]), parameters.get(f"WRITEMODE_{side}")
            halves = "AB" if width == 36 else side * 2
            ram += [width, *(pins[name + side] for name in ("CE", "WE", "RST"))]
            ram += [mode == "READBEFOREWRITE", mode == "WRITETHROUGH", *(pins[f"AD{side}{bit}"] for bit in range(14))]
            ram += [pins[f"DI{half}{bit}"] for half in halves for bit in range(18)]
            ram += [pins.get(f"DO{half}{bit}") or next(self.nets) for half in halves for bit in range(18)]
        rows = (_bits(parameters.get(f"INITVAL_{row:02X}", "0")) for row in range(64))
        self.rams.append(ram + [row >> bit & 1 for row in rows for bit in range(320) if bit % 20 < 18])


def tables(module):
    """The bytes that gates.h loads."""
    lowering = Lowering(module)
    order = graphlib.TopologicalSorter({out: gate[2:] for out, gate in lowering.gates.items()}).static_order()
    gates = [lowering.gates[net] for net in order if net in lowering.gates]
    pins = [module["ports"][f"{name}__io"]["bits"][0] for name in ("uart_0__rx", "uart_0__tx", "led_0")]
    parts = [[next(lowering.nets), *pins]]
    for items in (gates, lowering.flip_flops, lowering.rams, lowering.ones):
        parts += [[len(items)], items]
    return b"".join(np.array(part, np.uint32).tobytes() for part in parts)
