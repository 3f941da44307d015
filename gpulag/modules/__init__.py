"""Modules: genes that share a pattern, each with its own delay, by one likelihood."""
