"""What the columns of a table mean, and what makes a row bad."""
