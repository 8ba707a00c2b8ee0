from fractions import Fraction

import cvxpy as cp
import numpy as np
import pytest
from helpers import base_problem
from scipy import sparse

import cvxreg as cr

X, y = base_problem()
D = cr.operators.difference(6)
model, other = cr.lasso(X, y, lam=1), cr.lasso(X, y, lam=1)
w = model.w
WIDE, SQUARE = sparse.coo_array((200, 10**9)), sparse.coo_array((10**6, 10**6))


def with_entry(array, position, value):
    array = np.array(array, dtype=object if value is None or isinstance(value, str) else float)
    array[position] = value
    return array


CASES = {
    r"X\[3, 2\] is NaN": lambda: cr.lasso(
        np.asfortranarray(with_entry(X, ([9, 3], [0, 2]), np.nan)), y
    ),
    r"X\[5, 1\] is inf": lambda: cr.ridge(sparse.csc_array(with_entry(X, (5, 1), np.inf)), y),
    r"X\[0, 0\] is 1e\+200. Change the units": lambda: cr.ridge(with_entry(X, (0, 0), 1e200), y),
    r"y\[7\] is -inf": lambda: cr.lasso(X, with_entry(y, 7, -np.inf)),
    r"y\[2\] is NaN": lambda: cr.lasso(X, np.ma.masked_array(y, np.arange(40) == 2)),
    r"y\[4\] is None": lambda: cr.lasso(X, with_entry(y, 4, None)),
    r"X\[1, 1\] is '2'": lambda: cr.lasso(with_entry(X, (1, 1), "2"), y),
    r"D\[0, 1\] is NaN": lambda: cr.tikhonov(X, y, with_entry(D.toarray(), (0, 1), np.nan)),
    "y has 39 rows but X has 40": lambda: cr.lasso(X, y[1:]),
    r"y has shape \(40, 6\)": lambda: cr.lasso(X, X),
    r"X has shape \(40,\)": lambda: cr.lasso(y, y),
    r"X has shape \(40, 0\)": lambda: cr.lasso(X[:, :0], y),
    "y has no rows": lambda: cr.lasso(None, []),
    "X has rows of unequal length": lambda: cr.lasso([[1, 2], [3]], [1, 2]),
    "X holds text": lambda: cr.lasso(X.astype(str), y),
    "y holds complex": lambda: cr.lasso(X, y + 1j),
    "D has 5 columns": lambda: cr.tikhonov(X, y, cr.operators.difference(5)),
    "prior has 2 entries but needs 6": lambda: cr.tikhonov(X, y, D, prior=[1, 2]),
    "standardize=True has no meaning with a D": lambda: cr.tikhonov(X, y, D, standardize=True),
    "lam is -1": lambda: cr.lasso(X, y, lam=-1),
    "t is nan": lambda: model.at(t=np.nan),
    "residual is '1'": lambda: cr.lasso(X, y, residual="1"),
    "lam and t were given together": lambda: cr.lasso(X, y, lam=1, t=1),
    "no level": lambda: cr.lasso(X, y).solve(),
    r"sample_weight\[3\] is -1": lambda: cr.lasso(X, y, sample_weight=with_entry(y * y, 3, -1)),
    "sample_weight is zero for every row": lambda: cr.lasso(X, y, sample_weight=0 * y),
    r"penalty_weight\[0\] is -2": lambda: cr.ridge(X, y, penalty_weight=[-2, 1, 1, 1, 1, 1]),
    "intercept is 'no'": lambda: cr.lasso(X, y, intercept="no"),
    "Did you mean intercept": lambda: cr.lasso(X, y, fit_intercept=True),
    "loss is 'hinge'": lambda: cr.lasso(X, y, loss="hinge"),
    "needs loss='huber'": lambda: cr.lasso(X, y, delta=1),
    "tau is 1": lambda: cr.lasso(X, y, loss="quantile", tau=1),
    "logistic loss needs 0 or 1": lambda: cr.lasso(X, np.sign(y), loss="logistic"),
    "Pass 6 labels": lambda: cr.group_lasso(X, y, [0, 1]),
    "solver is 'MAGIC'": lambda: model.solve("MAGIC"),
    "cannot solve this kind": lambda: cr.lasso(X, y > 0, lam=1, loss="logistic").solve("OSQP"),
    "tol is 0": lambda: model.solve(tol=0),
    "w has 2 entries": lambda: model.verify([1, 2]),
    "the model has none": lambda: model.verify(np.zeros(6), intercept=1),
    r"lams\[1\] is -1": lambda: model.path([1, -1]),
    "knots=True needs a lasso": lambda: cr.ridge(X, y).path(knots=True),
    "X has 5 columns": lambda: model.solve().predict(X[:, 1:]),
    "term .* is not convex": lambda: model.plus(-cp.norm1(w)),
    "constraint .* is not convex": lambda: model.subject_to(cp.norm1(w) >= 1),
    "integer Variable": lambda: model.subject_to(w <= cp.Variable(integer=True)),
    "Make it a scalar": lambda: model.plus(cp.abs(w)),
    "subject_to got bool": lambda: model.subject_to(True),
    "plus got Inequality": lambda: model.plus(w >= 0),
    "another model's w": lambda: model.subject_to(other.w >= 0),
    r"broadcast to a \(40, 40\) matrix": lambda: model.plus(cp.sum_squares(X @ w - y[:, None])),
    r"broadcast to a \(6, 6\) matrix": lambda: model.subject_to(w >= np.zeros((6, 1))),
    r"constant\[0\] is inf": lambda: model.subject_to(w >= np.inf),
    "Parameter cap has no value": lambda: model.subject_to(w <= cp.Parameter(name="cap")).solve(),
    "method is 'simplex'": lambda: cr.compare(X, y, t=1, methods=["simplex"]),
    "t is missing": lambda: cr.compare(X, y),
    "Pass an order below k": lambda: cr.operators.difference(2, 2),
    "edges names node 3": lambda: cr.operators.incidence([(0, 3)], 3),
    r"X has shape \(200, 1000000000\)": lambda: cr.lasso(WIDE, np.ones(200)),
    r"D has shape \(200, 1000000000\)": lambda: cr.tikhonov(X, y, WIDE),
    r"y has shape \(1000000, 1000000\)": lambda: cr.lasso(X, SQUARE),
    "y is too large": lambda: cr.lasso(None, np.broadcast_to(0.0, 10**17)),
    "beyond float64": lambda: w <= 10**400,
    "lam is inf": lambda: cr.lasso(X, y, lam=10**400),
    "sample_weight is inf": lambda: cr.lasso(X, y, sample_weight=Fraction(10**400, 3)),
    r"y\[1\] is -inf": lambda: cr.lasso(None, [1, -(10**400)]),
    r"w\[0\] is inf": lambda: model.verify([10**400] * 6),
    "names is of type int": lambda: cr.lasso(X, y, names=5),
    "names is of type set": lambda: cr.lasso(X, y, names=set("abcdef")),
    "names has the wrong length": lambda: cr.lasso(X, y, names=range(10**12)),
    "names is nested": lambda: cr.lasso(X, y, names=[[j] for j in range(6)]),
    r"k is 1.00e\+5000": lambda: cr.operators.difference(10**5000),
    "order is 2000. .* from 0 to 200": lambda: cr.operators.difference(3000, 2000),
    r"operator would take 1.01e\+09": lambda: cr.operators.difference(10**7, 100),
    "order is 1500": lambda: cr.operators.derivative(np.arange(2000), 1500),
    "points in shape is 10000000000": lambda: cr.operators.gradient((10**5, 10**5)),
    r"size in shape is 1.00e\+400": lambda: cr.operators.laplacian([10**400, 2]),
    r"operator would take 1e\+10": lambda: cr.operators.convolution(np.ones(1000), 10**7, "same"),
    "k is 1000000000000": lambda: cr.operators.incidence([(0, 1)], 10**12),
    "operators is of type int": lambda: cr.operators.stack(5),
    r"operators\[0\] has shape": lambda: cr.operators.stack([WIDE]),
    r"covariance would take 1e\+12": lambda: cr.operators.noise(SQUARE, SQUARE),
    "rate is inf": lambda: cr.operators.dropout(X, 10**400),
    "tangents has shape": lambda: cr.operators.invariance(WIDE),
    r"X would take 1e\+12": lambda: cr.testing.planted(n=10**6, k=10**6),
    "derivative is 1000000000": lambda: cr.smoothing_spline(y, y, lam=1).solve().predict(y, 10**9),
    "Pass a cp.Problem": lambda: cr.from_cvxpy(model),
}


@pytest.mark.parametrize("message", CASES)
def test_the_error_names_the_cause_on_one_line(message):
    with pytest.raises(cr.InputError, match=message) as caught:
        CASES[message]()
    assert isinstance(caught.value, ValueError)
    assert "\n" not in str(caught.value)
