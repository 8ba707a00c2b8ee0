"""`cvxreg verify`: judge coefficients that any program has written to a file."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from cvxreg import convert, inputs
from cvxreg.certificate import VERIFY_TOL
from cvxreg.cli import options
from cvxreg.cli.coefficients import read_coefficients
from cvxreg.cli.table import read_table


def verify(
    file: options.File,
    coefficients: Annotated[Path, Argument(help="One value a line, with or without names.")],
    target: options.Target,
    lam: Annotated[str, Option(metavar="NUMBER", help="The level, in the convention's terms.")],
    convention: Annotated[str, Option(help="cvxreg, glmnet or sklearn.")] = "cvxreg",
    penalty: options.Penalty = "lasso",
    intercept: options.Intercept = True,
    standardize: Annotated[
        bool | None,
        Option(help="Whether columns were standardised.", show_default="only for glmnet"),
    ] = None,
    tol: Annotated[str, Option(metavar="NUMBER", help="The relative gap allowed.")] = str(
        VERIFY_TOL
    ),
    decimal: options.Decimal = None,
    as_json: options.Json = False,
) -> None:
    """Exit with 0 only if the coefficients are proved optimal, and say what is wrong if not."""
    convention = inputs.choice("--convention", convention, ("cvxreg", "glmnet", "sklearn"))
    mark = options.decimal_mark(decimal)
    level = options.number("--lam", lam)
    data = read_table(file, target, mark)
    w, b = read_coefficients(coefficients, data.columns, mark)
    model = options.build(
        data, penalty, intercept, convention == "glmnet" if standardize is None else standardize
    )
    is_lasso = penalty.lower() == "lasso"
    if convention == "glmnet":
        level = sum(convert.from_glmnet(level, data.y, alpha=float(is_lasso), intercept=intercept))
    elif convention == "sklearn" and is_lasso:
        level = convert.from_sklearn(level, len(data.y)).lam
    certificate = model.at(lam=level).verify(w, b, options.number("--tol", tol))
    if as_json:
        fields = "verdict", "objective", "gap", "allowance", "cause", "diagnosis", "implied_lam"
        print(
            json.dumps(
                {"lam": level, **{name: getattr(certificate, name) for name in fields}}, indent=2
            )
        )
    else:
        print(
            f"{len(data.y)} rows, {len(data.columns)} columns, "
            f"cvxreg's lam = {level:.10g}\n{certificate}"
        )
    raise Exit(0 if certificate.ok else 1)
