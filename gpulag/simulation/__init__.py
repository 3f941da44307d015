"""Data with planted clusters, and the truth about them."""
