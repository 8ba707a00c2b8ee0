"""Finite bases in which a penalty on functions, ‖DF‖², is minimised exactly."""
