"""Declared tests on one table, without a record."""
