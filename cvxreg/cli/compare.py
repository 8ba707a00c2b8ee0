"""`cvxreg compare`: the comparison on a bundled data set."""

import json
from pathlib import Path
from typing import Annotated, cast

import numpy as np
from typer import Argument, Option

from cvxreg import comparison, datasets
from cvxreg.builders import ridge
from cvxreg.cli import options
from cvxreg.cli.options import number, numeric, words
from cvxreg.cli.table import read_table
from cvxreg.comparison.methods import METHODS
from cvxreg.comparison.runner import PENALTIES, TIME_LIMIT, Penalty
from cvxreg.errors import InputError

# By default t is halfway from w = 0 to least squares, where some coefficients are 0 and some not.
_FRACTION = 0.5


def compare(
    file: Annotated[
        Path | None, Argument(help="Your own table, in place of a bundled one.")
    ] = None,
    target: Annotated[str | None, Option(help="The column of that table to predict.")] = None,
    drop: options.Drop = None,
    keep: options.Keep = None,
    decimal: options.Decimal = None,
    dataset: Annotated[
        str | None, Option(help=" or ".join(datasets.NAMES), show_default="diabetes")
    ] = None,
    fraction: Annotated[
        str | None,
        numeric("t as a share of the least-squares L1 norm.", show_default=str(_FRACTION)),
    ] = None,
    t: Annotated[str | None, numeric("The bound itself.", "--t")] = None,
    lam: Annotated[str | None, numeric("The penalty, in place of a bound.")] = None,
    methods: Annotated[str | None, Option(help=f"Any of {', '.join(METHODS)}.")] = None,
    penalties: Annotated[str, Option(help=f"Any of {', '.join(PENALTIES)}.")] = "lasso",
    solver: options.Solver = "OSQP",
    time_limit: Annotated[str, numeric("Seconds for each method.")] = str(TIME_LIMIT),
    as_json: options.Json = False,
) -> None:
    """Solve one constrained LASSO by each method, with standardised columns and an intercept."""
    if sum(level is not None for level in (t, fraction, lam)) > 1:
        raise InputError("More than one of --t, --fraction and --lam was given. Pass only one.")
    if file is None and target is None:
        data = datasets.load(dataset or "diabetes").standardized()
    elif file is None or target is None or dataset is not None:
        raise InputError("Pass a FILE with --target, or else --dataset.")
    else:
        mark = options.decimal_mark(decimal)
        data = read_table(file, target, mark, drop or (), keep or ()).standardized()
    least_squares = float(np.abs(ridge(data.X, data.y, lam=0, intercept=True).solve().w).sum())
    if not least_squares:
        raise InputError(f"No column of {data.name} explains any of the target. Check --target.")
    share = _FRACTION if fraction is None else number("--fraction", fraction)
    table = comparison.compare(
        data.X,
        data.y,
        t=None if lam else share * least_squares if t is None else number("--t", t),
        lam=number("--lam", lam) if lam else None,
        methods=None if methods is None else words(methods),
        penalties=cast(list[Penalty], words(penalties)),
        intercept=True,
        solver=solver,
        time_limit=number("--time-limit", time_limit),
    )
    bound = table.t
    coefficients = dict(zip(data.columns, table.solution.w.tolist(), strict=True))
    if as_json:
        about = {"dataset": data.name, "fraction": bound / least_squares}
        print(json.dumps({**about, "coefficients": coefficients, **table.to_dict()}, indent=2))
        return
    print(f"{data.name}: {len(data.y)} rows, {len(data.columns)} standardised columns")
    print(f"t = {bound:.6g}, which is {bound / least_squares:.4g} of the least-squares L1 norm")
    print(f"lam = {table.solution.lam:.6g} gives the same solution")
    print(f"\n{table}\n\ncertified coefficients")
    options.print_coefficients(table.solution.intercept, coefficients)
