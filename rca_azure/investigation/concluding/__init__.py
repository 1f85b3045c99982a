"""Hypotheses, their standing, and the gate."""
