"""From the readers' batches to the tables, in one transaction."""
