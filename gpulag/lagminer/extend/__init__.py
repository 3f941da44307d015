"""Extension of the groups to more samples and more times."""
