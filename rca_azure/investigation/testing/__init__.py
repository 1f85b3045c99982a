"""Declared tests: planned, run and judged."""
