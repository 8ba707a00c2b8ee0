"""cvxreg reads only the atoms, options and attributes that it knows, and reads those rightly."""

import inspect

import cvxpy as cp
import numpy as np
import pytest
from helpers import assert_close, clarabel
from scipy import sparse

import cvxreg as cr
from cvxreg.translation import atoms, internals
from cvxreg.translation.affine import is_readable, read_affine

# A name that CVXPY adds must be put here or in the allow-list, after a look at what it means.
LEFT_TO_CVXPY = """
    AffAtom And AxisAtom BinaryOperator Elementwise GeoMean GeoMeanApprox HuberAtom
    HuberPerspectiveAtom LogicExpression MatrixFrac Not Or PerspectiveAtom Prod SuppFuncAtom
    SymbolicQuadForm UnaryOperator Wrap Xor _NaryLogicExpression asinh atan atan2 atanh ceil
    condition_number cos cummax cumprod dist_ratio dotsort entr exp eye_minus_inv floor
    gen_lambda_max gmatmul imag kl_div lambda_max lambda_sum_largest length log log1p log_det
    log_sum_exp logistic max maximum min minimum normNuc norm_inf normcdf one_minus_pos
    pf_eigenvalue quantum_rel_entr rel_entr sigma_max sign sin sinh sum_largest tan tanh tr_inv
    von_neumann_entr xexp
"""
OTHER_ATTRIBUTES = "complex imag symmetric diag PSD NSD hermitian boolean integer"

rng = np.random.default_rng(0)
A, B = rng.standard_normal((4, 6)), rng.standard_normal((3, 3))


def table(w):
    return cp.reshape(w, (2, 3), order="C")


def square(w):
    return cp.vstack([table(w), w[:3]])


AFFINE = [
    lambda w: 1 - w[::-2] / [2, 3, 4] + w[[0, 0, 5]],
    lambda w: w[np.arange(6) % 2 == 0] * 2 + w[1],
    lambda w: table(w).T + np.ones((3, 1)) - w[:2],
    lambda w: cp.multiply(B[:2], w[:3]) + cp.reshape(w + 1, (2, 3), order="F"),
    lambda w: cp.hstack([w @ A.T, sparse.csr_array(A) @ (w - 1), A[0] @ w, 7]),
    lambda w: cp.concatenate([table(w) @ B, B[:2, :2] @ table(w)], axis=1),
    lambda w: cp.sum(table(w) + 1, axis=0) + cp.sum(table(w), axis=1, keepdims=True)[1] + cp.sum(w),
    lambda w: cp.cumsum(table(w), axis=1) + cp.cumsum(w)[2],
    lambda w: cp.diag(w[:2] + 1, 1) + cp.trace(square(w)) + cp.diag(square(w), -1)[0],
    lambda w: cp.upper_tri(square(w)),
    lambda w: cp.kron(B, table(w)),
    lambda w: cp.kron(table(w), B),
    lambda w: cp.convolve(B[0], w + 2),
    lambda w: cp.conv(B[0], w),
    lambda w: cp.real(cp.conj(w)),
    lambda w: cp.transpose(cp.reshape(w, (1, 2, 3), order="C"), (2, 0, 1)),
    *(lambda w, wrap=wrap: wrap(square(w)) for wrap in internals.WRAPS),
]


def family(cls):
    return {cls}.union(*map(family, cls.__subclasses__()))


def nodes(expression):
    return {type(expression)}.union(*map(nodes, expression.args))


def test_every_atom_of_cvxpy_has_been_looked_at():
    theirs = {cls for cls in family(internals.Atom) if cls.__module__.startswith("cvxpy")}
    unread = {cls.__name__ for cls in theirs - {internals.Atom, *atoms.OPTIONS}}
    assert unread <= set(LEFT_TO_CVXPY.split())


@pytest.mark.parametrize("atom", atoms.OPTIONS)
def test_every_option_of_a_known_atom_is_listed(atom):
    assert list(inspect.signature(atom).parameters) == atoms.OPTIONS[atom].split()


def test_every_attribute_has_been_looked_at():
    assert set(cp.Variable().attributes) == atoms.LINEAR_ATTRIBUTES | set(OTHER_ATTRIBUTES.split())


@pytest.mark.filterwarnings("ignore:conv is deprecated")
def test_each_known_affine_atom_is_read_as_cvxpy_evaluates_it():
    w, seen = cp.Variable(6, value=rng.standard_normal(6)), set()
    for write in AFFINE:
        expression = write(w)
        assert is_readable(expression)
        image = read_affine(expression)
        assert_close(
            image.blocks[w.id] @ w.value + image.constant, expression.value.ravel("F"), 1e-14
        )
        seen |= nodes(expression)
    assert seen >= {*atoms.REARRANGING, *atoms.LINEAR}


def test_an_atom_with_an_option_that_we_do_not_know_is_left_to_cvxpy(monkeypatch):
    monkeypatch.setitem(atoms.OPTIONS, internals.NegExpression, "")
    monkeypatch.setattr(atoms, "_known", atoms._known.__wrapped__)
    solution = cr.lasso(None, [3.0, -1.0], lam=1).subject_to(lambda w: -w <= 0).solve()
    assert solution.certificate.basis == "conic"
    assert_close(solution.w, [2.5, 0])


@pytest.mark.parametrize(
    "attributes",
    [
        {"nonneg": True},
        {"nonpos": True},
        {"pos": True},
        {"neg": True},
        {"bounds": [cp.Parameter(value=-0.5), 1]},
        {"sparsity": [(0, 2)]},
        {"sparsity": [(1, 2)], "nonneg": True},
    ],
    ids=lambda attributes: " ".join(attributes),
)
@pytest.mark.parametrize("is_known", [True, False])
@pytest.mark.filterwarnings("ignore:Reading from a sparse")
def test_attributes_hold_whether_or_not_they_are_known(attributes, is_known, monkeypatch):
    if not is_known:
        monkeypatch.setattr("cvxreg.translation.additions.LINEAR_ATTRIBUTES", set())
        monkeypatch.setattr("cvxreg.translation.additions.declared_constraints", lambda _: [])
    w = cp.Variable(3, **attributes)
    problem = cp.Problem(cp.Minimize(cp.sum_squares(B @ (w - [3, -2, 1])) + 0.1 * cp.norm1(w)))
    solution = cr.from_cvxpy(problem).solve()
    assert solution.certificate.basis == ("data" if is_known else "conic")
    assert solution.objective == pytest.approx(clarabel(problem), rel=1e-7)


def test_bounds_that_are_parameters_stay_live():
    cap = cp.Parameter(value=1.0)
    w = cp.Variable(1, bounds=[0, cap])
    model = cr.from_cvxpy(cp.Problem(cp.Minimize(cp.sum_squares(w - 5))))
    assert model.solve().w == [1]
    cap.value = 2
    assert model.solve().w == [2]
