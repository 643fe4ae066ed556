"""Where co-rated sums and rating rows come from: the SQL aggregate, or matrix products in memory."""
