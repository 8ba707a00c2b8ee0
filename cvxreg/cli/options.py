"""Option values are parsed here, so that a bad one gets the usual one-line error."""

from cvxreg import inputs
from cvxreg.errors import InputError


def words(text: str) -> list[str]:
    return [word.strip() for word in text.split(",")]


def number(option: str, text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        raise InputError(f"{option} is {text!r}. Pass a number, such as 0.5.") from None
    return inputs.number(option, value)


def whole_numbers(option: str, text: str) -> list[int]:
    """Numbers and ranges, such as "2-16,24,32"."""
    values: list[int] = []
    for word in words(text):
        first, dash, last = word.partition("-")
        last = last if dash else first
        if not (first.isdecimal() and last.isdecimal() and 0 <= int(last) - int(first) <= 10**5):
            raise InputError(
                f"{option} has {word!r}. Pass whole numbers and ranges, such as 2-16,32."
            )
        values += range(int(first), int(last) + 1)
    return values
