"""Reading and writing cfsql's tables, in SQL that both databases run."""
