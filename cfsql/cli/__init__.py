"""The command line. Commands parse, call `Recommender`, and print."""

from cfsql.cli import admin, data, edits, lists, quality, questions
from cfsql.cli.app import main

__all__ = ["admin", "data", "edits", "lists", "main", "quality", "questions"]
