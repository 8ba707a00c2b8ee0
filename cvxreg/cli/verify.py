"""`cvxreg verify`: judge coefficients that any program has written to a file."""

import json
from pathlib import Path
from typing import Annotated

import numpy as np
from typer import Argument, Exit, Option

from cvxreg import convert, inputs
from cvxreg.certificate import VERIFY_TOL
from cvxreg.cli import options
from cvxreg.cli.coefficients import read_coefficients
from cvxreg.cli.table import read_table
from cvxreg.datasets import Dataset


def verify(
    file: options.File,
    coefficients: Annotated[Path, Argument(help="One value a line, with or without names.")],
    target: options.Target,
    lam: Annotated[str, options.numeric("The level, in the convention's terms.")],
    convention: Annotated[str, Option(help="cvxreg, glmnet or sklearn.")] = "cvxreg",
    penalty: options.Penalty = "lasso",
    intercept: options.Intercept = True,
    intercept_at: Annotated[
        str | None, Option(help="first or last, if values without names include the intercept.")
    ] = None,
    standardize: Annotated[
        bool | None,
        Option(help="Whether columns were standardised.", show_default="only for glmnet"),
    ] = None,
    tol: Annotated[str, options.numeric("The relative gap allowed.")] = str(VERIFY_TOL),
    drop: options.Drop = None,
    keep: options.Keep = None,
    decimal: options.Decimal = None,
    as_json: options.Json = False,
) -> None:
    """Exit with 0 only if the coefficients are proved optimal, and say what is wrong if not."""
    convention = inputs.choice("--convention", convention, ("cvxreg", "glmnet", "sklearn"))
    mark = options.decimal_mark(decimal)
    level = options.number("--lam", lam)
    data = read_table(file, target, mark, drop or (), keep or ())
    if intercept_at is not None:
        intercept_at = inputs.choice("--intercept-at", intercept_at, ("first", "last"))
    w, b = read_coefficients(coefficients, data.columns, mark, intercept_at)
    model = options.build(
        data, penalty, intercept, convention == "glmnet" if standardize is None else standardize
    )
    # glmnet leaves constant columns out. Beside an intercept they get 0 in any case.
    constant = np.flatnonzero(np.ptp(data.X, axis=0) == 0)
    is_held = convention == "glmnet" and not intercept and constant.size > 0
    if is_held:
        model = model.subject_to(model.w[constant] == 0)
    unit = _unit(convention, penalty.lower() == "lasso", data, intercept)
    lam_asked = unit * level
    certificate = model.at(lam=lam_asked).verify(w, b, options.number("--tol", tol))
    if as_json:
        fields = "verdict", "objective", "gap", "allowance", "cause", "diagnosis", "implied_lam"
        found = {name: getattr(certificate, name) for name in fields}
        print(json.dumps({"lam": lam_asked, **found}, indent=2))
    else:
        print(f"{len(data.y)} rows, {len(data.columns)} columns, cvxreg's lam = {lam_asked:.10g}")
        if is_held:
            held = ", ".join(data.columns[j] for j in constant)
            print(f"glmnet leaves constant columns out, so these are constrained to 0: {held}")
        print(certificate)
        if unit != 1 and certificate.implied_lam is not None:
            print(f"In {convention}'s terms, that is --lam {certificate.implied_lam / unit:.6g}.")
    raise Exit(0 if certificate.ok else 1)


def _unit(convention: str, is_lasso: bool, data: Dataset, intercept: bool) -> float:
    """Our lam for a level of 1 in the convention."""
    if convention == "glmnet":
        return sum(convert.from_glmnet(1, data.y, alpha=float(is_lasso), intercept=intercept))
    return convert.from_sklearn(1, len(data.y)).lam if convention == "sklearn" and is_lasso else 1.0
