"""Figures, and the HTML report that shows them. Matplotlib is imported only to draw."""
