"""Proposes suspects from one part of the data, leaving the rest to confirm them."""
