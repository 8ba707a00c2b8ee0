"""The engines, in the order in which they are tried. Importing this loads Numba."""

from collections.abc import Iterator

from cvxreg.formulation.structure import Structure
from cvxreg.solvers.chain.engine import ChainEngine
from cvxreg.solvers.composite.engine import CompositeEngine
from cvxreg.solvers.conic import engine as conic
from cvxreg.solvers.engine import Engine
from cvxreg.solvers.newton import NewtonEngine
from cvxreg.solvers.quadratic.engine import QuadraticEngine
from cvxreg.solvers.spline.engine import SplineEngine
from cvxreg.solvers.spline.interior import InteriorEngine
from cvxreg.solvers.spline.unpenalised import UnpenalisedEngine

ENGINES: tuple[type[Engine], ...] = (
    # For the squared loss on one pattern of matrices.
    SplineEngine,
    InteriorEngine,
    QuadraticEngine,
    ChainEngine,
    # Those four, for any smooth loss.
    NewtonEngine,
    # Any smooth loss, any block-separable penalty, and linear constraints.
    CompositeEngine,
    UnpenalisedEngine,
    # The general route, from the quickest attempt to the most patient.
    conic.DenseInterior,
    conic.QuickSCS,
    conic.ConicEngine,
    conic.Zooming,
    conic.UniformUnits,
    conic.PatientSCS,
)


def suitable(structure: Structure, solver: str | None) -> Iterator[type[Engine]]:
    """A named solver takes the place of them all."""
    engines = ENGINES if solver is None else conic.forced(solver)
    return (engine for engine in engines if engine.suits(structure))
