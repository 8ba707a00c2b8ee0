"""The problem as plain frozen data, and the rescaling that solvers see."""
