"""Linear maps and factorisations. Nothing here knows of losses or penalties."""
