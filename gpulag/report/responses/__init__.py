"""What is shown of a `timing` result, which has a response for each gene and no clusters."""
