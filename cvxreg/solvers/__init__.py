"""Algorithms that propose candidates. route.py picks among them; the certificate decides."""
