"""Cross-validation of median regression, beside quantreg on the same folds and levels."""

import subprocess

import numpy as np
from peers import DECADES, EXACT, Peer
from regression import Regression, generate
from timing import Task, certified_objectives
from workers import RSCRIPT, Worker, r_script

FOLDS = 10
_PRINT_BARRO = 'data(barro, package = "quantreg"); write.table(barro, row.names = FALSE)'


def barro():
    """quantreg's growth data, standardised. None without quantreg."""
    try:
        text = subprocess.check_output(
            [RSCRIPT, "-e", _PRINT_BARRO], text=True, stderr=subprocess.DEVNULL
        )
    except (FileNotFoundError, subprocess.CalledProcessError):
        return None
    table = np.loadtxt(text.splitlines(), skiprows=1)
    X, y = table[:, 1:], table[:, 0]
    return Regression(np.asfortranarray((X - X.mean(axis=0)) / X.std(axis=0)), y, "quantile")


def case(real, rng, cleanup):
    problem = real or generate(rng, (161, 13), "quantile")
    X, y = problem.X, problem.y
    labels = rng.permutation(len(y)) % FOLDS
    pairs = [(np.flatnonzero(labels != f), np.flatnonzero(labels == f)) for f in range(FOLDS)]

    def ours():
        return problem.model().select("cv", folds=pairs)

    lams = ours().lams
    folds = [
        (Regression(X[train], y[train], "quantile"), lams * len(train) / len(y))
        for train, _ in pairs
    ]

    def objective(fits):
        parts = zip(folds, np.split(fits, FOLDS), strict=True)
        return np.concatenate([fold.objective(part, levels) for (fold, levels), part in parts])

    def optimum(_):
        paths = (fold.model().path(levels) for fold, levels in folds)
        return np.concatenate([certified_objectives(path) for path in paths])

    def quantreg(name, tolerances, simplex):
        settings = {"intercept": True, "folds": labels, "simplex": simplex}
        run = Worker(r_script("quantreg_worker.R"), X, y, lams, cleanup, **settings)
        return Peer(f"quantreg ({name})", tolerances, run)

    peers = [quantreg("rq.fit.br", EXACT, True), quantreg("rq.fit.lasso", DECADES[1:], False)]
    return Task(ours, objective, peers, optimum)
