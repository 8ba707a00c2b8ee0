"""A quadratic form as a signed sum of squares."""

import cvxpy as cp
import numpy as np
from scipy import sparse

from cvxreg.errors import InputError
from cvxreg.linalg.factors import square_root
from cvxreg.linalg.maps import as_map
from cvxreg.support.arrays import Matrix, reciprocal

# With the diagonal scaled to 1, a negative part below this is taken for rounding in the matrix.
_INDEFINITE = 1e-8


def signed_root(form: cp.Expression) -> tuple[float, Matrix]:
    """The sign and the R with which xᵀPx = sign·‖Rx‖².

    Neither symmetry nor definiteness is taken on trust: `psd_wrap` asserts both, and CVXPY's own
    test passes any matrix in small enough units.
    """
    matrix = as_map(form.args[1].value.astype(float)).explicit
    is_convex = form.is_atom_convex() and not (form.is_atom_concave() and matrix.trace() < 0)
    sign = 1.0 if is_convex else -1.0
    matrix = sign * (matrix + matrix.T) / 2
    root = square_root(matrix)
    left_out = sparse.coo_array(matrix - root.T @ root)
    scales = np.sqrt(np.abs(matrix.diagonal()))
    # A row with no diagonal has no unit of its own.
    units = reciprocal(np.where(scales > 0, scales, scales.max() or 1.0))
    if (np.abs(left_out.data) * units[left_out.row] * units[left_out.col] > _INDEFINITE).any():
        raise InputError(
            f"The {matrix.shape[0]} × {matrix.shape[1]} matrix of a quad_form is not "
            f"{'positive' if is_convex else 'negative'} semidefinite, so the problem is not "
            "convex. Correct it, as by clipping its eigenvalues at 0."
        )
    return sign, root
