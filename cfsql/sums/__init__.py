"""The co-rated sums of one user with all others, by the SQL aggregate, and those of one movie."""
