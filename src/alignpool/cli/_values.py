"""The values of options, from their text. Each function is an argparse `type`."""

import argparse
import re
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction

MAX_DIGITS = 100  # of a number, and the largest power of ten in it
Number = int | float


def text(argument: str) -> str:
    """The argument as UTF-8, which an ASCII locale leaves undecoded."""
    return argument.encode("utf-8", "surrogateescape").decode("utf-8", "surrogateescape")


def _exact(digits: str) -> Fraction:
    # Decimal only notes an exponent, where Fraction would compute 10 ** 999999999.
    value = Decimal(digits)
    if len(digits) > MAX_DIGITS or abs(value.adjusted()) > MAX_DIGITS:
        limit = f"{MAX_DIGITS} digits, and an exponent within ±{MAX_DIGITS}"
        raise argparse.ArgumentTypeError(f"{digits[:20]!r} is out of range; a number has at most {limit}")
    return Fraction(value)


def number(argument: str) -> Number:
    """Such as 7, 0.5 or 1/16."""
    top, slash, bottom = argument.partition("/")
    try:
        value = _exact(top) / _exact(bottom if slash else "1")
    except (ValueError, ArithmeticError):
        raise argparse.ArgumentTypeError(f"{argument!r} is not a number such as 7 or 1/16") from None
    return int(value) if value.denominator == 1 and abs(value) < 1 << 63 else float(value)


def numbers(argument: str, parse: Callable[[str], object] = number) -> object:
    """One number, or several, such as 3,5 or 3x5."""
    values = [parse(part) for part in re.split("[,x×]", text(argument).lower())]
    return values if len(values) > 1 else values[0]
