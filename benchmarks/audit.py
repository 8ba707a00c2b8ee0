"""Judge other solvers, at their default settings, and rewrite the table in docs/audit.md."""

import statistics
import warnings
from functools import partial

import cvxpy as cp
import pages
from peers import load
from timing import MissingError

import cvxreg as cr

SEEDS = range(5)


def estimator(module, X, y, lam):
    return load(module).Lasso(**cr.convert.to_sklearn(lam, len(y)), fit_intercept=False).fit(X, y)


def through_cvxpy(solver, X, y, lam):
    w = cp.Variable(X.shape[1])
    cp.Problem(cp.Minimize(cp.sum_squares(X @ w - y) + lam * cp.norm1(w))).solve(solver)
    return w.value


# distribution: (the problem that it takes, the solver)
SOLVERS = {
    "scikit-learn": ("lasso", partial(estimator, "sklearn.linear_model")),
    "celer": ("lasso", partial(estimator, "celer")),
    "skglm": ("lasso", partial(estimator, "skglm")),
    "spgl1": ("constrained_lasso", lambda X, y, t: load("spgl1").spg_lasso(X, y, t)[0]),
    **{
        name: ("lasso", partial(through_cvxpy, name.upper()))
        for name in ("osqp", "clarabel", "scs")
    },
}


def cell(name, problem, solver):
    """The median relative gap over the seeds, or what went wrong in most of them."""
    gaps, faults = [], []
    for seed in SEEDS:
        data = cr.testing.case(name, problem, seed=seed).data
        try:
            certificate = data.model().verify(solver(data.X.copy(), data.y.copy(), data.level))
        except MissingError:
            return "missing"
        except Exception:
            faults.append("no answer")
            continue
        if certificate.verdict == "violated":
            faults.append("violated")
        else:
            gaps.append(certificate.gap / data.objective)
    if len(faults) > len(gaps):
        return statistics.mode(faults)
    gap = statistics.median(gaps)
    return ("✓" if gap <= 1e-7 else f"{gap:.0e}") + (
        f" ({len(faults)} {faults[0]})" if faults else ""
    )


def report():
    yield f"{pages.versions([*SOLVERS, 'cvxpy'])}."
    yield ""
    yield pages.row("case", *SOLVERS)
    yield pages.row("---", *["--:"] * len(SOLVERS))
    for case in cr.testing.cases():
        yield pages.row(case.name, *(cell(case.name, *entry) for entry in SOLVERS.values()))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    pages.publish(report(), "audit.md")
