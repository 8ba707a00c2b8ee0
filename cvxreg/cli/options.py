"""What the commands share. Values are parsed here, so that a bad one gets a one-line error."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from cvxreg import builders, inputs
from cvxreg.datasets import Dataset
from cvxreg.errors import InputError
from cvxreg.model import Model

File = Annotated[Path, Argument(help="A table with a header: commas, semicolons or tabs.")]
Target = Annotated[str, Option(help="The column to predict.")]
Penalty = Annotated[str, Option(help="lasso or ridge.")]
Intercept = Annotated[bool, Option(help="Fit an unpenalised intercept.")]
Decimal = Annotated[str | None, Option(help="point or comma, where the file leaves it open.")]
Drop = Annotated[list[str] | None, Option(help="A column to leave out. It can be repeated.")]
Keep = Annotated[
    list[str] | None, Option(help="A predictor that looks like row numbers. It can be repeated.")
]
Solver = Annotated[str, Option(help="The CVXPY solver of the QP methods.")]
Json = Annotated[bool, Option("--json", help="Print JSON, for scripts.")]


def numeric(help: str, *flags: str, show_default: str | bool = True) -> Any:
    """An option that is taken as text, for `number` to parse."""
    return Option(*flags, metavar="NUMBER", help=help, show_default=show_default)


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


def decimal_mark(text: str | None) -> str | None:
    marks = {"point": ".", "comma": ","}
    return None if text is None else marks[inputs.choice("--decimal", text, marks)]


def build(data: Dataset, penalty: str, intercept: bool, standardize: bool) -> Model:
    known = {"lasso": builders.lasso, "ridge": builders.ridge}
    builder = known[inputs.choice("--penalty", penalty, known)]
    return builder(data.X, data.y, intercept=intercept, standardize=standardize, names=data.columns)


def print_coefficients(intercept: float, coefficients: dict[str, float]) -> None:
    rows = [("(intercept)", intercept), *coefficients.items()]
    width = max(len(name) for name, _ in rows)
    for name, value in rows:
        print(f"  {name:<{width}}  {value: .6g}")
