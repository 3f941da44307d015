"""Modules in some samples and times: seeds, and their growth."""
