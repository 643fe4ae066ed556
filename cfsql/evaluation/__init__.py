"""Measuring list quality on held-out ratings, and searching for better settings."""
