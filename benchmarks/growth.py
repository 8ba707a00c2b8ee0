"""The measurements behind docs/study.md: rewrites its tables and its figure."""

import statistics
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from pages import publish, row

import cvxreg as cr
from cvxreg.comparison.qp import Instance
from cvxreg.comparison.sign_set import sign_set_warm
from cvxreg.support.tables import byte_size, duration

FIGURE = Path(__file__).parent.parent / "docs" / "growth.png"


def median(study, method, quantity, k, scenario=None):
    curve = study.curve(method, quantity, scenario)
    return dict(zip(curve.ks.tolist(), curve.median.tolist(), strict=True)).get(k)


def table(*headings):
    return "", row(*headings), row(*["--:"] * len(headings))


def all_methods():
    study = cr.study([*range(2, 19, 2), 17, 32, 48, 80])
    yield ", ".join(f"{name} {value}" for name, value in study.environment.items()) + "."
    yield from ("", "### Time of each method", *table("k", *study.settings.methods))
    for k in (4, 8, 12, 16, 18, 32, 80):
        times = (median(study, method, "seconds", k) for method in study.settings.methods)
        yield row(str(k), *("-" if seconds is None else duration(seconds) for seconds in times))
    ratio = median(study, "sign_set", "seconds", 80) / median(study, "sign_set_warm", "seconds", 80)
    solved = [run for run in study.rows if run.status == "solved"]
    yield ""
    yield (
        f"At k = 80 the warm sign set is {ratio:.0f} times as fast as the fresh one. "
        "The polyhedron is slower than `compact` from "
        f"k = {study.crossings()['polyhedron', 'compact']:.1f}, "
        f"and at k = 18 it adds {byte_size(round(median(study, 'polyhedron', 'peak_bytes', 18)))}. "
        f"Of {len(solved)} solved runs, {sum(run.verdict == 'optimal' for run in solved)} were "
        "certified optimal; "
        f"{sum(run.status not in ('solved', 'too_large') for run in study.rows)} "
        f"others stalled or met a limit. {study.extrapolation(40)}"
    )
    figure = Figure((10, 3.8), layout="constrained")
    for draw, ax in zip((cr.plots.rows, cr.plots.time), figure.subplots(1, 2), strict=True):
        draw(study, ax)
    figure.savefig(FIGURE, dpi=100)


def warm_sign_set():
    study = cr.study([10, 20, 40, 80, 160, 320, 640, 1000], methods="sign_set_warm", time_limit=120)
    yield from (
        "",
        "### The warm sign set",
        *table("k", "cuts", "cuts/k", "peak active", "time", "certified"),
    )
    for k in study.settings.ks:
        runs, cuts = (
            [run for run in study.rows if run.k == k],
            median(study, "sign_set_warm", "constraints", k),
        )
        peak, seconds = (
            statistics.median(getattr(r, name) for r in runs) for name in ("peak_active", "seconds")
        )
        certified = f"{sum(run.verdict == 'optimal' for run in runs)} of {len(runs)}"
        yield row(
            f"{k:,}", f"{cuts:,.0f}", f"{cuts / k:.2f}", f"{peak:.0f}", duration(seconds), certified
        )
    power, other = study.laws("sign_set_warm", "constraints")
    yield ""
    yield f"Cuts grow as {power}, with a log error of {power.error:.2f}."
    yield f"The {other.kind} law fits worse, with {other.error:.2f}."


def rounds():
    fractions, ks = [0.1, 0.3, 0.5, 0.7, 0.9], [10, 40, 160]
    study = cr.study(
        ks, correlations=[0, 0.9], fractions=fractions, seeds=7, methods="sign_set_warm"
    )
    yield from ("", "### Cuts over k, by sparsity and correlation", "")
    yield "t is a share of the least-squares L1 norm. In brackets is the share of non-zeros."
    yield from table("correlation", "k", *(f"t = {fraction}" for fraction in fractions))
    for correlation in study.settings.correlations:
        for k in ks:
            cells = []
            for fraction in fractions:
                runs = [
                    r
                    for r in study.rows
                    if (r.k, r.correlation, r.fraction) == (k, correlation, fraction)
                ]
                cuts, kept = np.mean([(run.constraints, run.support) for run in runs], axis=0) / k
                cells.append(f"{cuts:.2f} ({kept:.0%})")
            yield row(f"{correlation:g}", str(k), *cells)


def worst_case(steps=20_000):
    """Hill climbing on the entries of a square X, on y and on t, for the most cuts."""
    rng, sizes = np.random.default_rng(0), (3, 4, 6, 8, 12, 16)

    def problem(state):
        # Running sums make the columns correlated, which is where the cuts are many.
        X, y = state[:-2].cumsum(axis=1), state[-2]
        return X, y, np.abs(np.linalg.lstsq(X, y)[0]).sum() / (1 + np.exp(4 + state[-1, 0]))

    def cuts(state):
        X, y, t = problem(state)
        return sign_set_warm(Instance(cr.lasso(X, y, t=t).plain(), "OSQP", 1, 0)).constraints

    def is_certified(state):
        X, y, t = problem(state)
        return cr.compare(X, y, t=t, methods="sign_set_warm")["sign_set_warm"].verdict == "optimal"

    found = []
    for k in sizes:
        state, most = rng.standard_normal((k + 2, k)), 0
        for _ in range(steps):
            trial = state + rng.standard_normal(state.shape) * 10 ** rng.uniform(-3.5, 0)
            if (count := cuts(trial)) == most or (count > most and is_certified(trial)):
                state, most = trial, count
        found.append(most)
    yield from ("", "### The worst case found", "")
    yield f"{steps:,} steps of hill climbing for each k, on a square X, on y and on t."
    yield from table("k", *map(str, sizes))
    yield row("most cuts", *map(str, found))
    yield row("2ᵏ", *(f"{2**k:,}" for k in sizes))


if __name__ == "__main__":
    parts = all_methods, warm_sign_set, rounds, worst_case
    publish((line for part in parts for line in part()), "study.md")
