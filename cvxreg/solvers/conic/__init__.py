"""The route that takes every problem: a CVXPY solver on scaled data, then a Newton polish."""
