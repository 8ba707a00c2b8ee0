import pytest
from helpers import base_problem
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=60,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture
def base():
    return base_problem()


@pytest.fixture(params=[None, "CLARABEL", "OSQP"])
def solver(request):
    """The engines, and the general route on two solvers."""
    return request.param
