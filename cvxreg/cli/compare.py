"""`cvxreg compare`: the comparison on a bundled data set."""

import json
from typing import Annotated

import numpy as np
from typer import Option

from cvxreg import comparison, datasets, inputs
from cvxreg.builders import ridge
from cvxreg.comparison.methods import METHODS
from cvxreg.comparison.runner import TIME_LIMIT
from cvxreg.errors import InputError

_FRACTION = 0.5


def compare(
    dataset: Annotated[str, Option(help=" or ".join(datasets.NAMES))] = "diabetes",
    fraction: Annotated[
        str | None,
        Option(
            metavar="NUMBER",
            help="t as a share of the least-squares L1 norm.",
            show_default=str(_FRACTION),
        ),
    ] = None,
    t: Annotated[str | None, Option("--t", metavar="NUMBER", help="The bound itself.")] = None,
    methods: Annotated[str, Option(help="Separated by commas.")] = ",".join(METHODS),
    time_limit: Annotated[str, Option(metavar="NUMBER", help="Seconds for each method.")] = str(
        TIME_LIMIT
    ),
    as_json: Annotated[bool, Option("--json", help="Print JSON, for scripts.")] = False,
) -> None:
    """Solve one constrained LASSO by each method, with standardised columns and an intercept."""
    if t is not None and fraction is not None:
        raise InputError("--t and --fraction were given together. Pass only one.")
    data = datasets.load(dataset).standardized()
    least_squares = float(np.abs(ridge(data.X, data.y, lam=0, intercept=True).solve().w).sum())
    share = _FRACTION if fraction is None else _number("--fraction", fraction)
    bound = share * least_squares if t is None else _number("--t", t)
    table = comparison.compare(
        data.X,
        data.y,
        t=bound,
        methods=[name.strip() for name in methods.split(",")],
        intercept=True,
        time_limit=_number("--time-limit", time_limit),
    )
    coefficients = dict(zip(data.columns, table.solution.w.tolist(), strict=True))
    if as_json:
        about = {"dataset": data.name, "fraction": bound / least_squares}
        print(json.dumps({**about, "coefficients": coefficients, **table.to_dict()}, indent=2))
        return
    print(f"{data.name}: {len(data.y)} rows, {len(data.columns)} standardised columns")
    print(f"t = {bound:.6g}, which is {bound / least_squares:.4g} of the least-squares L1 norm")
    print(f"\n{table}\n\ncertified coefficients")
    for name, value in {"(intercept)": table.solution.intercept, **coefficients}.items():
        print(f"  {name:<12}{value:10.4f}" if value else f"  {name:<12}{0:5}")


def _number(option: str, text: str) -> float:
    """Numbers are parsed here so that a bad one gets the same one-line error as any bad input."""
    try:
        value = float(text)
    except ValueError:
        raise InputError(f"{option} is {text!r}. Pass a number, such as 0.5.") from None
    return inputs.number(option, value)
