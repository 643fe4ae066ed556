"""The SQL aggregate that finds one user's neighbors, or one movie's."""
