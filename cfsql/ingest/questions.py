"""How an import stops where a source has more than one reading."""

import shlex
from collections.abc import Sequence
from typing import NamedTuple

from cfsql.errors import InputError
from cfsql.ingest.options import ReadOptions
from cfsql.text import printable


class Choice(NamedTuple):
    """One reading of a source, and all the options that select it."""

    meaning: str
    """Follows a command or an option, as in "if 'sku' is the movie"."""
    options: ReadOptions


class Preview(NamedTuple):
    """The first rows of a table, with each cell cut short."""

    headings: Sequence[str] = ()
    rows: Sequence[Sequence[str]] = ()


class Unclear(Exception):
    """Raised where a doubt arises. The reader adds the table's name and rows, and makes it a `Question`."""

    def __init__(self, cause: str, *choices: Choice) -> None:
        super().__init__(cause)
        self.cause = cause
        self.choices = choices


class Question(InputError):
    """An import that stopped to ask. The message is one line, and the attributes let the command line lay it out."""

    cause: str
    choices: Sequence[Choice]
    preview: Preview

    @classmethod
    def about(cls, table_name: str, doubt: Unclear, preview: Preview) -> Question:
        """Return the question for a doubt about this table."""
        cause = f"{table_name}: {doubt.cause}"
        cures = [f"{shlex.join(options.arguments()) or 'no option'} {meaning}" for meaning, options in doubt.choices]
        message = f"{cause}: pass {' or '.join(cures)}" if cures else cause
        columns = [
            " ".join([heading, *(repr(row[column]) for row in preview.rows[:2])])
            for column, heading in enumerate(preview.headings)
        ]
        question = cls(printable(f"{message}. The columns begin {' | '.join(columns)}"))
        question.cause = cause
        question.choices = doubt.choices
        question.preview = preview
        return question
