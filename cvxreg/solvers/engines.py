"""Which exact engine suits a problem's structure. Each loads Numba only on first use."""

from cvxreg.formulation.functions import Absolute, GroupNorm, Interval, Squares
from cvxreg.formulation.functions.smooth import Smooth
from cvxreg.formulation.problem import LOSS, Candidate, Problem
from cvxreg.formulation.spaces.line import Line
from cvxreg.solvers.levels import Engine, Rebuilding
from cvxreg.solvers.newton import NewtonEngine
from cvxreg.solvers.structure import is_free_spline
from cvxreg.support.arrays import Array

# Variables that no L1 term holds at 0 all enter a dense factor, so there is a limit to them.
_MOST_FREE_VARIABLES = 3000


def pick_engine(
    problem: Problem, tol: float, one_level: bool = True, start: Array | None = None
) -> Engine | None:
    """The engine, or None if the problem needs the general route. Some can use a `start`."""
    kinds = {type(term.function) for term in problem.terms[1:]}
    if isinstance(problem.loss.function, Smooth):
        return _newton(problem, tol)
    if problem.conic or type(problem.loss.function) is not Squares:
        return None
    if kinds == {GroupNorm}:
        from cvxreg.solvers.groups import GroupEngine

        return GroupEngine(problem, precision(tol) / 500, start)
    if not kinds <= {Squares, Absolute, Interval}:
        return None
    if isinstance(problem.space, Line):
        return _spline_engine(problem)
    one_level = one_level and problem.level.form == "lam"
    if problem.level.form == "residual" and not all(term.is_constraint for term in problem.extras):
        # The fixed terms move with lam.
        return _rebuilding(problem, tol)
    if kinds == {Squares}:
        from cvxreg.solvers.quadratic.engine import TikhonovEngine

        return TikhonovEngine(problem, one_level)
    is_lasso = problem.penalty.matrix is None and isinstance(problem.penalty.function, Absolute)
    if not is_lasso and not problem.loss.is_dense:
        from cvxreg.solvers.chain import engine as chain

        if chain.suits(problem):
            return chain.ChainEngine(problem)
    if _free_variables(problem) > _MOST_FREE_VARIABLES:
        return None
    if isinstance(problem.penalty.function, Squares):
        return _rebuilding(problem, tol)
    from cvxreg.solvers.composite.engine import LassoEngine

    # The other forms magnify a miss in the gradient, by lam·t over the loss.
    return LassoEngine(problem, precision(tol) / (1 if problem.level.form == "lam" else 500), start)


def precision(tol: float) -> float:
    """The share by which an iterative inner solver may miss, well within the gap asked for."""
    return min(tol, 1e-6) / 10


def _newton(problem: Problem, tol: float) -> Engine | None:
    squared = problem.with_function(LOSS, Squares(problem.loss.function.weights))
    if pick_engine(squared, tol) is None:
        return None
    return NewtonEngine(problem, lambda step, start: pick_engine(step, 0.0, start=start))


def _spline_engine(problem: Problem) -> Engine | None:
    from cvxreg.solvers.spline import engine, interior

    if is_free_spline(problem):
        return engine.SplineEngine(problem)
    if is_free_spline(problem.bare(problem.loss)) and interior.suits(problem):
        return interior.InteriorEngine(problem)
    return None


def _rebuilding(problem: Problem, tol: float) -> Engine | None:
    def solve_one(penalised: Problem, last: Candidate | None) -> Candidate:
        from cvxreg.solvers.composite.engine import LassoEngine
        from cvxreg.solvers.quadratic.engine import TikhonovEngine

        lam = penalised.level.value
        if all(isinstance(term.function, Squares) for term in penalised.terms):
            return TikhonovEngine(penalised, one_level=True).solve(lam)
        return LassoEngine(penalised, 0.0, None if last is None else last.w).solve(lam)

    return (
        Rebuilding(problem, "active_set", solve_one)
        if _free_variables(problem) <= _MOST_FREE_VARIABLES
        else None
    )


def _free_variables(problem: Problem) -> int:
    """About how many variables the LASSO engine would have to keep free."""
    kinked = [term for term in problem.terms[1:] if not isinstance(term.function, Squares)]
    on_w = [term for term in kinked if term.matrix is None]
    norms = sum(isinstance(term.function, Absolute) for term in on_w)
    tied = sum(term.rows for term in kinked if term.matrix is not None)
    # One L1 term on w holds most of it at a kink; each further one is tied like any other rows.
    return tied + abs(norms - 1) * problem.loss.width if kinked else 0
