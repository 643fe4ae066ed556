"""The stored lists: which are due, recomputing them, and storing them safely."""
