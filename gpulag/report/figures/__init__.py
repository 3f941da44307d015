"""Figures for a paper. Only this package imports Matplotlib."""
