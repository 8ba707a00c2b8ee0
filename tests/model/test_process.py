"""How the package behaves as part of a process: signals, threads and its cache."""

import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from helpers import assert_close, random_problem

import cvxreg as cr

LONG_SOLVE = """
import os, signal, threading
import numpy as np
import cvxreg as cr
from cvxreg.solvers.composite import active_set

signal.signal(signal.SIGINT, signal.default_int_handler)
rng = np.random.default_rng(0)
cr.lasso(np.eye(2), [1, 2], lam=1).solve()
model = cr.lasso(rng.standard_normal((2500, 2500)), rng.standard_normal(2500), lam=1e-3)
settle = active_set.ActiveSet.trace

def interrupted_settle(self, gradient, *arguments):
    # The signal arrives while the last and longest inner solve is running.
    if len(gradient) == 2500:
        threading.Timer(0.02, os.kill, (os.getpid(), signal.SIGINT)).start()
    try:
        return settle(self, gradient, *arguments)
    except KeyboardInterrupt:
        print(self.count, flush=True)
        raise

active_set.ActiveSet.trace = interrupted_settle
model.solve()
"""


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_ctrl_c_stops_a_solve_midway():
    result = subprocess.run([sys.executable, "-c", LONG_SOLVE], capture_output=True, text=True)
    assert result.returncode == -signal.SIGINT
    assert int(result.stdout) < 2400  # the answer has nearly 2,500 non-zeros


def test_threads_do_not_disturb_one_another():
    X, y = random_problem(0, (100, 600))
    lasso, ridge = cr.lasso(X, y, intercept=True), cr.ridge(X, y)
    families = (lasso, ridge, lasso.subject_to(lasso.w >= 0))
    models = [family.at(lam=lam) for lam in range(1, 13) for family in families]
    with ThreadPoolExecutor(6) as pool:
        together = list(pool.map(lambda model: model.solve().w, models))
    for model, w in zip(models, together, strict=True):
        assert_close(w, model.solve().w, 1e-12)


def test_it_solves_where_no_cache_folder_is_writable(tmp_path):
    # A file in place of each folder blocks root too, which permissions would not.
    package = shutil.copytree(
        Path(cr.__file__).parent, tmp_path / "cvxreg", ignore=shutil.ignore_patterns("__pycache__")
    )
    for init in package.rglob("__init__.py"):
        (init.parent / "__pycache__").touch()
    blocked = str(package / "__pycache__" / "inside")
    variables = dict.fromkeys(
        ("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR", "LOCALAPPDATA"), blocked
    )
    code = "import cvxreg as cr; print(cr.__file__, cr.ridge(None, [4.0], lam=1).solve().w[0])"
    output = subprocess.check_output(
        [sys.executable, "-c", code], cwd=tmp_path, env=os.environ | variables, text=True
    )
    location, answer = output.rsplit(maxsplit=1)
    assert (Path(location).parent.samefile(package), float(answer)) == (True, pytest.approx(2))


def test_importing_loads_nothing_heavy():
    code = (
        "import sys, cvxreg; print(*{'numba', 'typer', 'matplotlib', 'pandas'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""
