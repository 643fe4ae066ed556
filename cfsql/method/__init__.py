"""The method, as functions on arrays. It knows no database.

co-rated sums ──similarity──▶ neighbors ──┬──scoring──▶ ranking ──▶ prediction
histories ──▶ links, trends ──────────────┘
"""
