"""cvxreg under test: it gets the user's problem, and what it says is put in the twin's units."""

from dataclasses import dataclass

import numpy as np

import cvxreg as cr

from .spellings import built_model, plain_problem


@dataclass(frozen=True)
class Claim:
    """A status or a verdict, with whatever cvxreg said beside it."""

    verdict: str
    w: np.ndarray | None = None
    b: float = 0.0
    objective: float = np.nan
    lower_bound: float = -np.inf


class Subject:
    def __init__(self, d):
        self.draw, self.model, self.problem, self.b = d, None, None, None
        self.objective_unit = d.units.objective
        if d.spelling == "builder":
            self.model = built_model(d)
            return
        rng = np.random.default_rng([d.seed, 1])
        self.problem, self.w, self.b, factor = plain_problem(d, rng)
        self.objective_unit *= factor
        vectors = [variable for variable in self.problem.variables() if variable.ndim]
        self.keywords = {"variable": self.w} if len(vectors) > 1 else {}
        if d.spelling == "from_cvxpy":
            self.model = cr.from_cvxpy(self.problem, **self.keywords)

    def solve(self):
        if self.model is None:
            self.problem.solve(method="cvxreg", **self.keywords)
            if self.problem.status != "optimal":
                return Claim(self.problem.status)
            b = 0.0 if self.b is None else float(self.b.value)
            point = self.draw.units.to_twin(self.w.value, b)
            return Claim("optimal", *point, self.problem.value / self.objective_unit)
        try:
            solution = self.solution = self.model.solve()
        except cr.InfeasibleError:
            return Claim("infeasible")
        except cr.UnboundedError:
            return Claim("unbounded")
        # Outside a sum of squares, an imported intercept is just another Variable.
        b = float(solution.values.get(self.b, solution.intercept))
        return self._claim(solution.certificate, solution.w, b, solution.objective)

    def verify_answer(self):
        """The verdict on the very floats that `solve` gave with no change of units."""
        given = self.draw.intercept and self.problem is None
        w, b = self.solution.w, self.solution.intercept
        certificate = self.model.verify(w, b if given else None)
        return self._claim(certificate, w, b, certificate.objective)

    def verify(self, w):
        """The verdict on the twin's w, with the best intercept for it."""
        w = w * self.draw.units.w
        certificate = self.model.verify(w)
        return self._claim(certificate, w, 0.0, certificate.objective)

    def path(self, lams):
        path = self.model.path([lam * self.draw.units.level("lam") for lam in lams])
        rows = zip(path.certificates, path.ws, path.intercepts, strict=True)
        return [self._claim(proof, w, b, proof.objective) for proof, w, b in rows]

    def _claim(self, certificate, w, b, objective):
        values = np.array([objective, certificate.lower_bound]) / abs(self.objective_unit)
        return Claim(certificate.verdict, *self.draw.units.to_twin(w, b), *values)
