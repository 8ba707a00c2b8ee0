"""Time cvxreg beside its peers, by the method of docs/performance.md."""

import argparse
import os
import platform
import re
import secrets
import warnings
from contextlib import ExitStack
from pathlib import Path

import cases
import cliffs
import composite_cases
import data
import limits
import numpy as np
import tables
from pages import publish, row, versions
from threadpoolctl import threadpool_info, threadpool_limits

import cvxreg as cr

PACKAGES = "numpy scipy numba cvxpy scikit-learn celer skglm spgl1 whittaker-eilers pytikhonov"


def setting(seed):
    kernels = {library.get("architecture") for library in threadpool_info()} - {None}
    return (
        f"Seed {seed}. {platform.machine()}, {os.cpu_count()} cores, OpenBLAS kernel "
        f"{', '.join(sorted(kernels))}. "
        f"Python {platform.python_version()}, {versions(PACKAGES.split())}."
    )


def table(title, layout, rows, arguments):
    """The rows, each (name, *goals, case), that --only picks by their name or by the title."""
    rows = [r for r in rows if any(re.search(arguments.only, text) for text in (title, r[0]))]
    if rows:
        yield ""
        yield row("problem", *layout.columns)
        yield row("---", *("---" if "peer" in column else "--:" for column in layout.columns))
    for name, *goals, case in rows:
        rng = data.Generator(arguments.seed, arguments.reshape)
        with ExitStack() as cleanup:
            try:
                cells = layout.measure(case(rng, cleanup), goals)
            except cr.CvxregError as error:
                cells = f"**refused** ({type(error).__name__})", *[""] * (len(layout.columns) - 1)
        drawn = " × ".join(f"{size:,}" for size in rng.drawn)
        yield row(f"{name} (drawn as {drawn})" if drawn else name, *cells)


def report(arguments):
    yield setting(arguments.seed)
    if arguments.ours:
        yield f"cvxreg is {Path(cr.__file__).parent}."
    for title, goals, rows in (
        ("classic", ["target"], cases.cases(arguments.data)),
        ("composite", ["floor", "target"], composite_cases.cases()),
    ):
        layout = tables.ALONE if arguments.ours else tables.beside_peers(*goals)
        yield from table(title, layout, rows, arguments)
    yield from table("cliffs", tables.CLIFFS, cliffs.cases(), arguments)
    if re.search(arguments.only, "limits"):
        yield from ("", row("limit", "measured", "target"), row("---", "--:", "--:"))
        with threadpool_limits(1):
            yield from (
                row(*cells) for cells in limits.measure(np.random.default_rng(arguments.seed))
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6), help="default: fresh")
    parser.add_argument(
        "--only",
        default="",
        help="a regular expression for rows, or for tables: classic, composite, cliffs, limits",
    )
    parser.add_argument("--data", type=Path, nargs="*", default=[], help=".npz files with X and y")
    parser.add_argument("--ours", action="store_true", help="time only cvxreg, with no peers")
    parser.add_argument(
        "--reshape",
        action="store_true",
        help="draw each generated problem's rows and columns within 30%% of the stated ones",
    )
    parser.add_argument("--write", action="store_true", help="rewrite docs/performance.md")
    arguments = parser.parse_args()
    if arguments.write and (arguments.only or arguments.ours or arguments.reshape):
        parser.error("--write needs every row as stated. Drop --only, --ours and --reshape.")
    warnings.simplefilter("ignore")  # peers warn at the loose tolerances that are tried first
    publish(report(arguments), "performance.md" if arguments.write else None)


if __name__ == "__main__":
    main()
