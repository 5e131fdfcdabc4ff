"""Yosys' cells as Verilog expressions.

Every expression is unsigned and exactly as wide as the bits it stands for, and its operands are extended by hand. It
therefore means the same inside another expression as on a wire of its own, whatever Verilog's rules on width.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias, TypedDict

from alignpool.support.tools import BuildError

Bits: TypeAlias = tuple[int | str, ...]  # least significant first: the number of a net, or "0", "1" or "x"


class Cell(TypedDict):
    """As in Yosys' JSON."""

    type: str
    parameters: dict[str, str]
    attributes: dict[str, str]
    connections: dict[str, list[int | str]]


class Expression(NamedTuple):
    text: str
    compound: bool = False  # it needs brackets to be an operand


Reader: TypeAlias = Callable[[Bits], Expression]

BITWISE = {"$and": "&", "$or": "|", "$xor": "^", "$xnor": "~^"}
SUMS = {"$add": "+", "$sub": "-"}
COMPARISONS = {"$eq": "==", "$ne": "!=", "$lt": "<", "$le": "<=", "$gt": ">", "$ge": ">="}
REDUCTIONS = {"$reduce_and": "&", "$reduce_or": "|", "$reduce_bool": "|", "$reduce_xor": "^", "$logic_not": "~|"}
RIGHT_SHIFTS = {"$shr": ">>", "$shift": ">>", "$sshr": ">>>"}

BIT_BY_BIT = {*BITWISE, "$not", "$pos", "$mux", "$pmux"}  # any part of the result can be written alone
FROM_BIT_0 = {*SUMS, "$neg", "$mul", "$shl"}  # so can the result's low bits


def is_signed(cell: Cell, pin: str) -> bool:
    return "1" in cell["parameters"].get(f"{pin}_SIGNED", "")


def width_of(cell: Cell) -> int:
    """Of the cell's whole expression. A right shift's may be wider than its result."""
    pins = cell["connections"]
    return max(len(pins["Y"]), len(pins["A"]) if cell["type"] in RIGHT_SHIFTS else 0)


def expression(cell: Cell, start: int, stop: int, read: Reader, short: Reader) -> Expression:
    """Bits `start` to `stop` of a cell's result. `read` gives the expression for some bits, and `short` a short one.

    A newline marks where a chain of choices may break.
    """
    kind, pins = cell["type"], {name: tuple(bits) for name, bits in cell["connections"].items()}

    def operand(bits: Bits) -> str:
        text, compound = short(bits or ("0",))
        return (f"({text})" if compound else text).replace("\n", " ")

    def extended(pin: str, width: int) -> Bits:
        bits = pins[pin]
        return (bits + (bits[-1:] if bits and is_signed(cell, pin) else ("0",)) * width)[:width]

    def part(pin: str) -> str:
        return operand(extended(pin, stop)[start:])

    def number(pin: str, bits: Bits) -> str:
        return f"$signed({short(bits or ('0',)).text})" if is_signed(cell, pin) else operand(bits)

    if kind in ("$mux", "$pmux"):
        choices = (pins["B"][index * len(pins["Y"]) :][start:stop] for index in range(len(pins["S"])))
        arms = "".join(f"{operand((s,))} ? {operand(b)} :\n" for s, b in zip(pins["S"], choices, strict=True))
        return Expression(arms + read(pins["A"][start:stop]).text, True)
    if kind == "$pos":
        return read(extended("A", stop)[start:])
    if kind in ("$not", "$neg"):
        return _unary("~" if kind == "$not" else "-", part("A"))
    if symbol := BITWISE.get(kind) or SUMS.get(kind):
        return Expression(f"{part('A')} {symbol} {part('B')}", True)
    if kind == "$mul":  # synthesis sizes a multiplier by its operands, so these are left to a wire to extend
        return Expression(" * ".join(_sealed(number(pin, pins[pin][:stop])) for pin in "AB"), True)
    if kind == "$shl":
        return Expression(f"{part('A')} << {operand(pins['B'])}", True)
    if kind in RIGHT_SHIFTS and not is_signed(cell, "B"):
        if kind == "$sshr":  # the braces keep the sign from an unsigned neighbour
            return Expression(f"{{{number('A', extended('A', stop))} >>> {operand(pins['B'])}}}")
        return Expression(f"{part('A')} >> {operand(pins['B'])}", True)
    if kind in COMPARISONS:
        width = max(len(pins["A"]), len(pins["B"]), 1)
        test = Expression(f" {COMPARISONS[kind]} ".join(number(pin, extended(pin, width)) for pin in "AB"), True)
    elif kind in REDUCTIONS:
        symbol = REDUCTIONS[kind] if pins["A"][1:] else "~" * (kind == "$logic_not")
        test = _unary(symbol, operand(pins["A"]))
    else:
        raise BuildError(f"the export cannot write a {kind} cell")
    return test if stop == 1 else Expression(f"{{{stop - 1}'d0, {test.text}}}")


def _sealed(operand: str) -> str:
    """In braces, an operation keeps its own width inside a wider one."""
    return f"{{{operand}}}" if operand[0] in "(~" else operand


def _unary(symbol: str, operand: str) -> Expression:
    """Brackets keep `~` and `|` from reading as `~|`, and a reduction from reading as a binary operator."""
    return Expression(f"{symbol}({operand})" if operand[0] in "~-" else symbol + operand, symbol not in ("", "~"))


def constant(bits: Bits) -> Expression:
    digits = "".join(map(str, reversed(bits)))
    if len(bits) == 1 or "x" in digits:
        return Expression(f"{len(bits)}'b{digits}")
    value = int(digits, 2)
    return Expression(f"{len(bits)}'d{value}" if value < 256 else f"{len(bits)}'h{value:x}")


def concatenation(parts: list[Expression]) -> Expression:
    """`parts` start with the least significant."""
    if len(parts) == 1:
        return parts[0]
    separator = ",\n" if any(part.compound for part in parts) else ", "
    return Expression("{" + separator.join(part.text.replace("\n", " ") for part in reversed(parts)) + "}")
