"""Logs of orders or events: `spool.py` keeps their lines while they are read, and `writing.py` stores them."""
