"""The two engines that supply the method with sums: SQL aggregates for one user, or their matrix form for many."""
