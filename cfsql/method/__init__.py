"""The method, as pure functions on arrays. Each works on many targets at once, one to a row.

co-rated sums ──similarity──▶ neighbors ──block──▶ scoring, fit ──ranking──▶ lists ◀──prediction
"""
