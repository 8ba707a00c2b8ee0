"""Long-only mean-variance portfolios, stated in CVXPY for us and for the peers alike."""

import cvxpy as cp
import numpy as np
from peers import cvxpy_peers
from timing import ACCURACY, Task

FACTORS = 10
# With returns in percent. It spreads the portfolio over about a tenth of the assets.
RISK_AVERSION = 0.05


def _market(rng, k):
    """A dense covariance from a factor model, and expected returns, in percent a year."""
    loadings = 5 * rng.standard_normal((k, FACTORS))
    loadings[:, 0] += 15  # the market itself
    covariance = loadings @ loadings.T + np.diag(rng.uniform(15, 35, k) ** 2)
    return covariance, rng.normal(12, 2, k)


def case(rng, cleanup, cost=0.0, cap=None):
    """Turnover is ‖w − holdings‖₁. Each unit of it costs `cost`, and it may not pass `cap`."""
    (k,) = rng.shape(500)
    (covariance, returns), holdings = _market(rng, k), rng.dirichlet(np.ones(k))

    def state():
        w = cp.Variable(k)
        goal = RISK_AVERSION * cp.quad_form(w, cp.psd_wrap(covariance)) - returns @ w
        constraints = [cp.sum(w) == 1, w >= 0]
        if cost:
            goal += cost * cp.norm1(w - holdings)
        if cap is not None:
            constraints.append(cp.norm1(w - holdings) <= cap)
        return cp.Problem(cp.Minimize(goal), constraints), w

    def objective(ws):
        (w,) = ws
        turnover = np.abs(w - holdings).sum()
        misses = abs(w.sum() - 1), -w.min(), 0 if cap is None else turnover - cap
        value = RISK_AVERSION * w @ covariance @ w - returns @ w + cost * turnover
        return np.array([value if max(misses) <= ACCURACY else np.inf])

    return Task(
        lambda: state()[0].solve(method="cvxreg"),
        objective,
        cvxpy_peers(state, ("CLARABEL", "OSQP", "SCS")),
        optimum=np.atleast_1d,
    )
