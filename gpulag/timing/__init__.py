"""Each gene's response, on the experiment's clock."""
