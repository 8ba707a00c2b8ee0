"""To and from CVXPY: users' expressions into plain problem data, and plain data into models."""
