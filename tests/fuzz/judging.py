"""The checks of one problem. All are made in the twin's units, by the twin's expressions."""

from dataclasses import replace

import numpy as np

from .twin import Twin

# An answer is wrong beyond this: 1,000 times cvxreg's tolerance and 10 times the twin's accuracy.
TOLERANCE = 1e-6
# A point is clearly worse, or clearly infeasible, beyond this.
CLEARLY = 1e-3
# A point is surely feasible within this, which is far inside the tolerance of `verify`.
SURELY = 1e-11
# What rounding can take from an added constant, as a share of it
ROUNDING = 1e-14
PATH_SHARE = 0.3
PATH_FACTORS = (4.0, 1.0, 0.25)


class Failure(Exception):
    """Its arguments are the outcome and the evidence."""


class Judge:
    """Each check raises `Failure`, or returns. `notes` gains a word for each verdict judged."""

    def __init__(self, d, log=lambda line: None):
        self.draw, self.log, self.notes = d, log, []
        self.twin = Twin(d)
        self.reference = self.twin.solve()
        self.constant = sum(item.constant for item in d.additions)
        # `from_cvxpy` divides the objective by the factor of whichever term it takes for the loss.
        self.divisor = None if d.spelling == "from_cvxpy" else 1.0
        self.rng = np.random.default_rng([d.seed, 2])
        log(f"twin: {self.reference}")

    @property
    def has_reference(self):
        return self.reference.status in ("optimal", "infeasible", "unbounded")

    def check_answer(self, claim):
        self.log(f"cvxreg: {claim}")
        expected = self.draw.planted or (self.reference.status if self.has_reference else None)
        # Even without a reference, the anchor shows that the problem is feasible.
        if claim.verdict != expected and (expected or claim.verdict == "infeasible"):
            raise Failure("wrong verdict", f"{claim.verdict}, but it is {expected or 'feasible'}")
        if claim.w is None:
            return
        if not np.isfinite([*claim.w, claim.b]).all():
            raise Failure("wrong answer", "not finite")
        objective, size, violation = self.twin.measure(claim.w, claim.b)
        if violation > TOLERANCE or objective == np.inf:
            raise Failure("wrong answer", f"infeasible by {violation:.2g}")
        if not self.has_reference:
            return
        if objective > self.reference.objective + TOLERANCE * size:
            evidence = f"{objective:.9g} against the twin's {self.reference.objective:.9g}"
            raise Failure("wrong answer", f"not the minimum: {evidence}")
        if self.divisor is None and abs(objective + self.constant) > 0.1 * size:
            self.divisor = abs((objective + self.constant) / claim.objective)
        if self.divisor is None:
            return
        reported = claim.objective * self.divisor - self.constant
        if not abs(reported - objective) <= self._slack(size):
            raise Failure("wrong answer", f"misreported: {reported:.9g} for {objective:.9g}")
        self._check_bound(claim, size)

    def check_verify(self, subject, answer):
        """`verify` must accept the answer, and reject points that are clearly not as good."""
        best, size, _ = self.twin.measure(answer.w, answer.b)
        self._expect(subject.verify_answer(), ["optimal"], "our own answer", size)
        # Each `verify` costs a solve, so each verdict is asked for only once.
        cases = {}
        for name, w in self._perturbed(answer.w):
            objective, own_size, violation = self.twin.measure(w, self.twin.best_intercept(w))
            if violation > CLEARLY:
                right, name = ["violated"], f"{name}, infeasible by {violation:.2g}"
            elif best + CLEARLY * own_size < objective < np.inf:
                right = ["suboptimal"] if violation <= SURELY else ["suboptimal", "violated"]
                name = f"{name}, feasible and worse by {objective - best:.2g}"
            else:
                continue
            cases[right[0]] = w, right, name
        for w, right, name in cases.values():
            self._expect(subject.verify(w), right, name, size)

    def check_path(self, subject):
        d = self.draw
        if d.spelling != "builder" or d.form != "lam" or not d.level:
            return
        if self.rng.random() > PATH_SHARE:
            return
        lams = [factor * d.level for factor in PATH_FACTORS]
        judges = [Judge(replace(d, level=lam), self.log) for lam in lams]
        if all(judge.reference.status == "optimal" for judge in judges):
            for judge, claim in zip(judges, subject.path(lams), strict=True):
                judge.check_answer(claim)
            self.notes.append("path")

    def _perturbed(self, w):
        # The feasible set is convex, so it holds the segment from the answer to the anchor.
        inward = self.draw.anchor - w
        axis = np.eye(w.size)[self.rng.integers(w.size)]
        points = {
            "a step inwards": w + self.rng.choice([0.03, 0.3, 1.0]) * inward,
            "a step outwards": w - self.rng.choice([0.03, 0.5]) * inward,
            "one coefficient moved": w + self.rng.choice([-3, -0.1, 0.1, 3]) * axis,
        }
        return [(name, points[name]) for name in self.rng.permutation(list(points))]

    def _expect(self, claim, right, point, size):
        self.log(f"verify: {claim.verdict} for {point}")
        if claim.verdict not in [*right, "undecided"]:
            raise Failure("wrong verdict", f"verify says {claim.verdict} for {point}")
        self._check_bound(claim, size)
        self.notes.append(f"{claim.verdict} for {right[0]}")

    def _check_bound(self, claim, size):
        if self.divisor is None:
            return
        bound = claim.lower_bound * self.divisor - self.constant
        if bound > self.reference.objective + self._slack(size):
            evidence = f"{bound:.9g} is above the twin's {self.reference.objective:.9g}"
            raise Failure("wrong verdict", f"false lower bound: {evidence}")

    def _slack(self, size):
        return TOLERANCE * size + ROUNDING * abs(self.constant)
