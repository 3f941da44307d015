"""What makes a cluster valid, and the windows that the rules apply to."""
