"""Tabu search with path relinking."""
