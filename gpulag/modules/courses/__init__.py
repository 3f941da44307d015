"""Modules that span the experiment: too many starts, a mixture, and its pruning."""
