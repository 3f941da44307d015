"""From groups to clusters: maximal sets, recovery and the default list."""
