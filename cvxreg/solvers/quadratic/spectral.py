"""One singular value decomposition that serves every lam, for tall or wide data and any D.

A general D is first removed by the transformation to standard form (Eldén, 1977 and 1982).
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg

from cvxreg.linalg.design import Design
from cvxreg.solvers.quadratic.spectra import graded_spectrum, gram_spectrum, jacobi_spectrum
from cvxreg.solvers.quadratic.system import Factorisation, Inverse, System
from cvxreg.solvers.quadratic.whitening import REFINEMENTS
from cvxreg.support.arrays import BLOCK_ENTRIES, EPS, Array, norm, reciprocal
from cvxreg.support.caching import cached_property

_ROUNDING = 64 * EPS
# A mode's fit has a squared norm of 1. One that is further off than this is rounding.
_NORM_TOL = 0.01
# Relative to the spectrum, a lam below the first needs a true SVD, and dividing by one below the
# second magnifies rounding too much.
_SVD_LAM, _TINY_LAM = 1e-14, 1e-10
# The share of a gradient in the data's null space above which that part is more than rounding.
_NULL_SHARE = 1e-3


def _product_sizes(system: System, directions: Array) -> Array:
    """For each direction, the size of the products that add up to its fit."""
    return np.asarray(np.sqrt(directions**2 @ system.least_squares.raw_norms**2))


class StandardForm:
    """The problem as a plain ridge in v, with the null space of D fitted without penalty.

    The rows of `free` span the part of that null space that the data see, and their fits
    `free_fits` are orthonormal.
    """

    def __init__(self, system: System, data: Design | None = None) -> None:
        self.system, self.whitening = system, system.whitening
        self.data = system.design if data is None else data
        basis = self.whitening.null_space()
        if len(basis) and not self.whitening.is_diagonal:
            basis = np.linalg.qr(basis.T)[0].T
        # Measured against the uncentred data, a fit that is mere rounding stays negligible.
        basis = basis * reciprocal(_product_sizes(system, basis))[:, None]
        mixes, sizes, fits = np.linalg.svd(self.data.dot(basis), full_matrices=False)
        seen = sizes > _ROUNDING
        self.free, self.free_fits = (mixes[:, seen] / sizes[seen]).T @ basis, fits[seen]
        self._free_adjoints = self.data.tdot(self.free_fits)

    def lift(self, v: Array) -> Array:
        """The w for v, with the free part that best offsets its fit."""
        return self.offset(self.whitening.apply(v))

    def offset(self, w: Array) -> Array:
        """w plus the free part that best offsets its fit."""
        return np.asarray(w - (w @ self._free_adjoints.T) @ self.free)

    def lower(self, g: Array) -> Array:
        """The transpose of `lift`."""
        return self.whitening.transposed(g - (g @ self.free.T) @ self._free_adjoints)

    def column_blocks(self) -> Iterator[Array]:
        """The ridge's matrix, transposed. A diagonal D needs only a block of it at a time."""
        rows, width = self.data.shape
        height = max(BLOCK_ENTRIES // rows, 1) if self.whitening.is_diagonal else width
        for start in range(0, width, height):
            index = np.arange(start, min(start + height, width))
            block = np.vstack(list(self.data.take(index).row_blocks()))
            block *= self.system.least_squares.norms[index] > 0
            if len(self.free):
                block -= self.free_fits.T @ (self.free_fits @ block)
            if self.whitening.is_diagonal:
                block *= self.whitening.units[index]
            yield (block if self.whitening.is_diagonal else self.whitening.transposed(block)).T

    def best_unpenalised(self, target: Array, penalty_target: Array) -> tuple[Array, Array]:
        """The best fit among the w of least penalty, and its residual."""
        penalty = self.system.penalty
        is_ridge = penalty.matrix.is_exact
        w = penalty.target.copy() if is_ridge else self.whitening.centre(penalty_target)
        residual = target - self.data.dot(w)
        for _ in range(REFINEMENTS):
            step = (self.free_fits @ residual) @ self.free
            w, residual = w + step, residual - self.data.dot(step)
        return w, residual

    def penalty_dual(self, rhs: Array) -> Array:
        """The least u with Dᵀu = rhs."""
        D, u = self.system.D, np.zeros(self.system.D.shape[0])
        for _ in range(REFINEMENTS):
            u = u + D @ self.whitening.apply(self.whitening.transposed(rhs - u @ D))
        return u


class Modes(NamedTuple):
    """The squared singular values, with their orthonormal fits; and what costs no penalty.

    `coefficients` gives the w whose fits have these coordinates in the modes.
    """

    squares: Array
    fits: Array
    free: Array
    free_fits: Array
    coefficients: Callable[[Array], Array]


class Spectral(Factorisation):
    name = "svd"
    serves_all_levels, factorises_each_level = True, False

    def __init__(self, system: System) -> None:
        super().__init__(system)
        rows, width = system.design.shape
        self._form = form = StandardForm(system, Design(system.triangle) if rows > width else None)
        side, centred = form.data.shape[0], system.design.means is not None and rows <= width
        # A D that is not diagonal gives one block, which is worth keeping.
        blocks = None if form.whitening.is_diagonal else list(form.column_blocks())
        gram = np.asarray(sum(block.T @ block for block in blocks or form.column_blocks()))
        rank = min(side - len(form.free) - centred, int((~form.whitening.free).sum()))
        self._total = float(np.trace(gram))
        self._left: Any = None
        if (found := gram_spectrum(gram, rank)) is not None:
            self._squares, self._left = found[0], found[1] / np.sqrt(found[0])
        else:
            self._matrix = np.vstack(list(form.column_blocks())) if blocks is None else blocks[0]

    @cached_property
    def _graded(self) -> tuple[Array, Array]:
        return graded_spectrum(self._matrix)

    @cached_property
    def _exact(self) -> tuple[Array, Array]:
        right, sizes, _ = linalg.svd(self._matrix, full_matrices=False)
        kept = sizes > 16 * np.sqrt(max(self.system.design.shape)) * EPS * sizes[0]
        return sizes[kept] ** 2, right[:, kept]

    def modes(self) -> Modes:
        form, design = self._form, self.system.design
        if self._left is None:
            is_uneven = form.whitening.is_diagonal and self.system.dwarfed_lam is not None
            squares, right = jacobi_spectrum(self._matrix) if is_uneven else self._graded
        elif form.data is design:
            fits = (self._left * np.sqrt(self._squares)).T
            return Modes(self._squares, fits, form.free, form.free_fits, self._along_left)
        else:
            squares, right = self._squares, form.lower(form.data.tdot(self._left.T)).T
        whitened = form.whitening.apply(right.T)
        directions = form.offset(whitened) / np.sqrt(squares)[:, None]
        fits, free_fits = design.dot(directions), design.dot(form.free)
        # Data of low rank leave modes that are rounding: in the products, or in the decomposition.
        noises = _ROUNDING * _product_sizes(self.system, whitened)
        is_real = (squares > noises**2) & (np.abs(np.vecdot(fits, fits) - 1) < _NORM_TOL)
        if not is_real.all():
            squares, directions, fits = squares[is_real], directions[is_real], fits[is_real]
        return Modes(squares, fits, form.free, free_fits, lambda weights: weights @ directions)

    def _along_left(self, coordinates: Array) -> Array:
        """Wide data have too many columns to keep a direction for each mode."""
        form, along = self._form, (coordinates / np.sqrt(self._squares)) @ np.transpose(self._left)
        return form.lift(form.lower(form.data.tdot(along)))

    def inverse(self, lam: float) -> Inverse:
        form, left = self._form, self._left
        if left is not None:
            squares = self._squares
        else:  # only the SVD itself can tell the weakest directions from those that are not there
            squares, right = self._graded if lam > _SVD_LAM * self._total else self._exact

        def filtered(lowered: Array, filters: Array | float) -> Array:
            if left is None:
                return np.asarray(right @ (filters * (lowered @ right)))
            along = filters * (form.data.dot(form.lift(lowered)) @ left)
            return form.lower(form.data.tdot(left @ along))

        def apply(g: Array) -> Array:
            lowered = form.lower(g)
            if lam > _TINY_LAM * squares.max(initial=0):
                v = filtered(lowered, 1 / (squares + lam) - 1 / lam) + lowered / lam
            else:
                # A tiny lam would magnify the rounding in directions that the data do not see.
                # Leaving them out until nothing else is left gives the solution of least penalty.
                v, unseen = filtered(lowered, 1 / (squares + lam)), lowered - filtered(lowered, 1.0)
                if lam > 0 and norm(unseen) > _NULL_SHARE * norm(lowered):
                    v += (unseen - filtered(unseen, 1.0)) / lam
            return np.asarray(form.lift(v) + (form.free @ g) @ form.free)

        return apply
