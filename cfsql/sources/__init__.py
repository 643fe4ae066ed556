"""Turn whatever a user imports into batches of clean rows.

source ──files, query, objects──▶ tables ──header, by_name, by_shape──▶ layout ──convert──▶ batches
"""

from cfsql.sources.batches import MovieBatch, MovieRow, RatingBatch, ReadOptions
from cfsql.sources.reader import Reader

__all__ = ["MovieBatch", "MovieRow", "RatingBatch", "ReadOptions", "Reader"]
