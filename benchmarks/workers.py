"""Peers that need a process of their own: adelie and those in R."""

import functools
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from scipy import sparse
from timing import MissingError

HERE = Path(__file__).parent
RSCRIPT = os.environ.get("RSCRIPT", "Rscript")


def r_script(name):
    return [RSCRIPT, HERE / name]


ADELIE = [os.environ.get("ADELIE_PYTHON"), HERE / "adelie_worker.py"]
GLMNET = r_script("glmnet_worker.R")


class Worker:
    """A peer in a process of its own, which times itself: moving the data costs it nothing.

    Each of `settings` goes to the worker as a file of doubles. An intercept comes back as a last
    coefficient.
    """

    def __init__(self, command, X, y, alphas, cleanup, intercept=False, **settings):
        self.command, self.X, self.y, self.alphas, self.cleanup = command, X, y, alphas, cleanup
        self.settings = {"intercept": intercept, **settings}
        self.width = X.shape[1] + intercept

    @functools.cached_property
    def process(self):
        if not self.command[0] or not shutil.which(self.command[0]):
            raise MissingError
        self.folder, X = Path(self.cleanup.enter_context(tempfile.TemporaryDirectory())), self.X
        parts = {"shape": X.shape, "y": self.y, "alphas": self.alphas, **self.settings}
        if sparse.issparse(X):
            parts |= {"data": X.data, "indices": X.indices, "indptr": X.indptr}
        else:
            parts["data"] = X.ravel(order="F")
        for name, values in parts.items():
            np.asarray(values, dtype=float).tofile(self.folder / name)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        process = subprocess.Popen([*self.command, self.folder], text=True, **pipes)
        if not self.cleanup.enter_context(process).stdout.readline():
            raise MissingError
        return process

    def __call__(self, tolerance):
        print(tolerance, file=self.process.stdin, flush=True)
        seconds = float(self.process.stdout.readline())
        return seconds, np.fromfile(self.folder / "ws").reshape(-1, self.width)
