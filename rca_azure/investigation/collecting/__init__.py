"""Reaching sources and tools, and recording what that showed."""
