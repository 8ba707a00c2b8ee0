"""`cvxreg fit`: a LASSO or a ridge on the user's table."""

import csv
import json
from pathlib import Path
from typing import Annotated

from typer import Option

from cvxreg.cli import options
from cvxreg.cli.table import read_table
from cvxreg.errors import InputError
from cvxreg.support.tables import as_spreadsheet_text


def fit(
    file: options.File,
    target: options.Target,
    lam: Annotated[
        str | None, options.numeric("The penalty.", show_default="by 10-fold cross-validation")
    ] = None,
    penalty: options.Penalty = "lasso",
    intercept: options.Intercept = True,
    standardize: Annotated[
        bool, Option(help="Penalise columns in units of their deviation.")
    ] = False,
    drop: options.Drop = None,
    keep: options.Keep = None,
    decimal: options.Decimal = None,
    out: Annotated[Path | None, Option(help="A new CSV file for the coefficients.")] = None,
    as_json: options.Json = False,
) -> None:
    """Fit a table's target on all its other columns. Coefficients are in the table's units."""
    if out is not None and out.exists():
        raise InputError(f"--out is {out}, which exists. Pass a new file.")
    data = read_table(file, target, options.decimal_mark(decimal), drop or (), keep or ())
    model = options.build(data, penalty, intercept, standardize)
    if lam is None:
        selection = model.select("cv")
        solution, at_end = selection.solution, selection.at_end
    else:
        solution, at_end = model.at(lam=options.number("--lam", lam)).solve(), False
    coefficients = dict(zip(data.columns, solution.w.tolist(), strict=True))
    if out is not None:
        _save(out, [("(Intercept)", solution.intercept), *coefficients.items()])
    if as_json:
        about = {"rows": len(data.y), "lam": solution.lam, "at_end": at_end}
        answer = {
            "objective": solution.objective,
            "intercept": solution.intercept,
            "coefficients": coefficients,
        }
        print(json.dumps({**about, **answer, "verdict": solution.certificate.verdict}, indent=2))
        return
    print(f"{len(data.y)} rows, {len(data.columns)} columns, lam = {solution.lam:.10g}")
    if lam is None:
        print("chosen by cross-validation" + (", at an end of its range" if at_end else ""))
    print(f"{solution.certificate}\n")
    options.print_coefficients(solution.intercept, coefficients)


def _save(path: Path, rows: list[tuple[str, float]]) -> None:
    try:
        with path.open("x", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(
                [("name", "value"), *((as_spreadsheet_text(n), v) for n, v in rows)]
            )
    except OSError as error:
        raise InputError(f"--out is {path}, which cannot be written: {error.strerror}.") from None
