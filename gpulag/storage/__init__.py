"""Result folders and their files."""
