"""What `help` and an editor show of the public names."""

import doctest
import inspect
import pickle
import pkgutil
import re
import subprocess
import sys
import typing

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from helpers import base_problem

import cvxreg as cr
from cvxreg import estimators
from cvxreg.comparison import Round
from cvxreg.selection.early_stopping import Iterates
from cvxreg.selection.posedness import WellPosedness

X, y = base_problem()
LINEAR = cr.lasso, cr.ridge, cr.elastic_net, cr.tikhonov, cr.generalized_lasso, cr.group_lasso
FUNCTION_MODELS = cr.smoothing_spline, cr.regularization_network
# Only cvxreg calls these.
INTERNAL = cr.Solution.of.__func__, cr.Model, cr.Comparison


def public_names():
    modules = cr, cr.operators, cr.testing, cr.convert, cr.plots, estimators
    found = [getattr(module, name) for module in modules for name in module.__all__]
    found += [cr.datasets.load, cr.datasets.Dataset, Round, Iterates, WellPosedness]
    for item in filter(callable, found):
        if inspect.isclass(item) and issubclass(item, Exception):
            continue
        yield item
        for name, member in inspect.getmembers(item) if inspect.isclass(item) else ():
            member = getattr(member, "fget", getattr(member, "__func__", member))
            is_ours = inspect.isfunction(member) and member.__module__.startswith("cvxreg")
            # scikit-learn generates the set_..._request methods.
            if is_ours and not name.startswith(("_", "set_")):
                yield member


def name_of(item):
    return f"{item.__module__}.{item.__qualname__}"


PUBLIC = list(dict.fromkeys(public_names()))
CALLED_BY_USERS = [item for item in PUBLIC if item not in INTERNAL]
WITH_EXAMPLES = [item for item in PUBLIC if ">>>" in (item.__doc__ or "")]


@pytest.mark.parametrize("item", CALLED_BY_USERS, ids=name_of)
def test_every_parameter_has_a_type_and_a_meaning(item):
    signature = inspect.signature(item)
    assert not re.search(r"\bAny\b|\*\*", str(signature))
    for name, parameter in signature.parameters.items():
        if name not in ("self", "cls"):
            assert parameter.annotation is not parameter.empty, name
            assert re.search(rf"^    \*?{name}: \S", inspect.getdoc(item), re.MULTILINE), name
    assert "...:" not in (item.__doc__ or "")


@pytest.mark.parametrize("item", WITH_EXAMPLES, ids=name_of)
def test_the_example_runs_as_shown(item):
    example = doctest.DocTestParser().get_doctest(item.__doc__, {}, name_of(item), None, 0)
    assert doctest.DocTestRunner(verbose=False).run(example).failed == 0


def test_the_main_names_have_examples():
    main = {item for name in cr.__all__ if (item := getattr(cr, name)) in PUBLIC}
    main |= {cr.Model.solve, cr.Model.path, cr.Model.select, cr.Model.verify, estimators.Lasso}
    assert main <= set(WITH_EXAMPLES)


@pytest.mark.parametrize("builder", LINEAR + FUNCTION_MODELS, ids=name_of)
def test_builders_agree_on_their_shared_keywords(builder):
    shared = dict(list(inspect.signature(cr.lasso).parameters.items())[2:])
    if builder in FUNCTION_MODELS:
        for name in ("standardize", "penalty_weight", "prior", "names"):
            del shared[name]
            with pytest.raises(cr.InputError, match=f"{name} has no meaning for a function"):
                builder(y, y, **{name: True})
    own = inspect.signature(builder).parameters
    assert {name: own.get(name) for name in shared} == shared
    assert typing.get_args(typing.get_type_hints(builder)["loss"])[0] == "squared"
    assert pickle.loads(pickle.dumps(builder)) is builder
    with pytest.raises(cr.InputError, match=r"Did you mean intercept\?"):
        builder(X, y, fit_intercept=True)


def test_a_builder_keeps_its_own_entry_over_the_shared_one():
    assert "penalty_weight: f, one for each row of D" in cr.generalized_lasso.__doc__
    assert "penalty_weight: f, one for each column" in cr.ridge.__doc__


def test_an_imported_model_shows_the_same_select():
    w = cp.Variable(6)
    model = cr.from_cvxpy(cp.Problem(cp.Minimize(cp.sum_squares(X @ w - y) + cp.norm1(w))))
    built = cr.lasso(X, y)
    assert inspect.signature(model.select) == inspect.signature(built.select)
    assert model.select.__doc__ == built.select.__doc__
    with pytest.raises(cr.InputError, match=r"Did you mean folds\?"):
        model.select(fold=3)


@pytest.mark.parametrize(
    ("name", "value"),
    [("folds", 10), ("groups", np.arange(40)), ("one_se", True), ("n_jobs", 1), ("seed", 1)],
)
def test_other_criteria_refuse_the_options_of_cross_validation(name, value):
    with pytest.raises(cr.InputError, match=f"{name} is not an option of 'gcv'"):
        cr.ridge(X, y).select("gcv", **{name: value})


def test_a_function_model_refuses_weights_in_another_order():
    x = pd.Series(np.arange(40.0))
    with pytest.raises(cr.InputError, match="The index of sample_weight differs"):
        cr.smoothing_spline(x, y, sample_weight=(x + 1)[::-1])


def test_it_works_without_docstrings():
    code = "import cvxreg as cr; print(cr.ridge.__doc__, cr.ridge(None, [4], lam=1).level.value)"
    output = subprocess.check_output([sys.executable, "-OO", "-B", "-c", code], text=True)
    assert output.split() == ["None", "1.0"]


DOCUMENTED_PATHS = {
    "cvxreg.builders": [builder.__name__ for builder in LINEAR],
    "cvxreg.function_models": [builder.__name__ for builder in FUNCTION_MODELS],
    "cvxreg.importing": ["from_cvxpy"],
    "cvxreg.model": ["Model"],
    "cvxreg.solution": ["Solution"],
    "cvxreg.certificate.verdict": ["Certificate"],
    "cvxreg.selection.path": ["Path"],
    "cvxreg.selection.result": ["Selection"],
    "cvxreg.selection.posedness": ["WellPosedness"],
    "cvxreg.errors": [name for name in cr.__all__ if name.endswith("Error")],
    "cvxreg.operators": ["difference", "stack", "noise"],
    "cvxreg.testing": ["planted", "check_solver"],
    "cvxreg.convert": ["to_sklearn", "from_glmnet"],
    "cvxreg.comparison": ["compare", "Comparison", "Run", "Round"],
    "cvxreg.growth": ["study", "Study"],
    "cvxreg.plots": ["path", "diamond", "rows"],
    "cvxreg.estimators": ["Lasso", "Ridge", "Tikhonov"],
}


@pytest.mark.parametrize("module", DOCUMENTED_PATHS)
def test_documented_import_paths_work(module):
    for name in DOCUMENTED_PATHS[module]:
        item = pkgutil.resolve_name(f"{module}:{name}")
        assert item in PUBLIC or issubclass(item, cr.CvxregError)
