"""The array stage: from the cube to groups of windows on sample triplets."""
