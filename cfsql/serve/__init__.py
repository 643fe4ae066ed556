"""Answers over HTTP, and a page to look at them. This needs the `serve` extra."""

from cfsql.errors import require

require("fastapi", "serve")

from cfsql.serve.app import create_app  # noqa: E402

__all__ = ["create_app"]
