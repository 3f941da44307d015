"""Statistics that several analyses share. They know nothing of files or results."""
