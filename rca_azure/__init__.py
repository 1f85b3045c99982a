"""Root-cause analysis in which the model proposes and code decides."""

__version__ = "0.1.0"
