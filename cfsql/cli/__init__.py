"""The command line. Commands parse, call `Recommender`, and print."""

from cfsql.cli import admin, data, edits, lists, quality, questions, serve
from cfsql.cli.group import app

__all__ = ["admin", "app", "data", "edits", "lists", "quality", "questions", "serve"]
