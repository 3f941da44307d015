"""The likelihood: genes as directions, a background, and what a module adds to it."""
