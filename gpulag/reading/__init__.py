"""From users' files to a cube."""
