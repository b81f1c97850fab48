"""How numbers are written and rounded. Pure functions."""

import math
from decimal import Decimal

DIGITS = r"(?:(?:\d{1,3}(?:,\d{3})+(?![\d,]*\d)|\d+)(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d{1,3})?"
_MOST_ROUNDING = 0.01  # Of the value. Beyond it, rounding could turn a comparison round.


def slack(digits: str) -> float:
    """Half of the last digit, and a little for binary fractions."""
    return float(Decimal("0.5000005").scaleb(int(Decimal(digits).as_tuple().exponent)))


def is_copy(given: float, value: float) -> bool:
    """Whether `given` is the value, or a fair rounding of it."""
    error = abs(value - given)
    is_near = error <= abs(given) * _MOST_ROUNDING
    return is_near and (
        math.isclose(value, given) or error <= slack(repr(given).removesuffix(".0"))
    )
