"""The commands. Each module loads only when its command runs."""
