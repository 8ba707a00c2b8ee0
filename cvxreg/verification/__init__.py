"""Judging other people's answers, and saying what is wrong with them."""
