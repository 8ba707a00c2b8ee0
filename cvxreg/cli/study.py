"""`cvxreg study`: the growth study, with its figures and its report."""

from pathlib import Path
from typing import Annotated

from typer import Option

from cvxreg import growth
from cvxreg.cli.options import Solver, number, numeric, whole_numbers, words
from cvxreg.comparison.methods import CONSTRAINED_LASSO
from cvxreg.plots.report import write_report


def study(
    out: Annotated[Path, Option(help="The folder for the results. A study in it is resumed.")],
    ks: Annotated[str, Option(help="Numbers of columns.")] = "2-18,24,32,48,64,96,128",
    ns: Annotated[str | None, Option(help="Numbers of rows.", show_default="5k")] = None,
    correlations: Annotated[str, Option(help="Between neighbouring columns.")] = "0",
    fractions: Annotated[str, Option(help="t as shares of the least-squares L1 norm.")] = "0.5",
    seeds: Annotated[str, Option(help="One data set for each.")] = "0-2",
    methods: Annotated[
        str, Option(help=f"Any of {', '.join(CONSTRAINED_LASSO)}.", show_default="all")
    ] = "",
    solver: Solver = "OSQP",
    time_limit: Annotated[str, numeric("Seconds for each run.")] = "30",
    memory_limit: Annotated[str, numeric("MiB for each run.")] = "1024",
    title: Annotated[str, Option(help="The heading of the report.")] = "Constraint growth",
) -> None:
    """Measure how rows, time and memory grow with k for each way of writing the L1 bound."""
    result = growth.study(
        whole_numbers("--ks", ks),
        ns=None if ns is None else whole_numbers("--ns", ns),
        correlations=[number("--correlations", word) for word in words(correlations)],
        fractions=[number("--fractions", word) for word in words(fractions)],
        seeds=whole_numbers("--seeds", seeds),
        methods=words(methods) if methods else None,
        solver=solver,
        time_limit=number("--time-limit", time_limit),
        memory_limit=number("--memory-limit", memory_limit) * 2**20,
        out=out,
    )
    print(result)
    print(f"\nReport: {write_report(result, out, title)}")
