"""The engine for signals: banded least squares with one banded L1 term or set of inequalities."""
