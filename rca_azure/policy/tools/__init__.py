"""The catalog, and decisions on a host's tools."""
