"""Notebooks: their cells, magics and parameters, and the calls of one to another."""
