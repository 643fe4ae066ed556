"""Which rows count: those that `--where` keeps, and the question about cancelled orders that leads to it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from cfsql.ingest.columns import names
from cfsql.ingest.columns.layout import Layout
from cfsql.ingest.columns.sample import Sample
from cfsql.ingest.columns.values import BadValue, is_unknown, show, text_of, truth_of
from cfsql.ingest.questions import Choice, Unclear
from cfsql.ingest.table import Block, Row

_MAX_STATUSES = 50
"""A column with more values than this holds free text."""
_SET = "set"
"""Stands for every value of a flag that is not empty or false."""


def _comparable(cell: object) -> str:
    """Return a cell in the form in which `--where` compares it."""
    return text_of(cell).casefold().removesuffix(".0")


class Selection:
    """Applies `--where` to one table, and counts the values of its unexplained columns of statuses."""

    def __init__(self, layout: Layout) -> None:
        sample = layout.sample
        self._sample = sample
        self._is_log = "rating" not in layout.roles
        self._wanted = {column: set(map(_comparable, values)) for column, values in layout.wanted_values.items()}
        self._statuses: dict[int, Counter[str]] = {column: Counter() for column in layout.status_columns()}
        self._basket = None if layout.is_reshaped else layout.roles.columns.get("basket")
        self._order_statuses = [
            column for column in (*self._wanted, *self._statuses) if names.is_called(sample.name(column), names.STATUS)
        ]
        self._row_above: Row = ()
        self.left_out = 0
        """How many rows `--where` has left out."""

    def kept(self, blocks: Iterator[Block]) -> Iterator[Block]:
        """Yield the blocks without the rows that `--where` leaves out."""
        for block in blocks:
            if self._basket is not None and self._order_statuses:
                block = Block(block.numbers, [self._with_orders_status(row, self._basket) for row in block.listed()])
            if self._wanted:
                filled = block.without_blank_rows()
                block = filled.keeping(list(map(self._is_wanted, filled.listed())))
                self.left_out += len(filled.rows) - len(block.rows)
            if self._statuses:
                self._count_statuses(block.without_blank_rows())
            yield block

    def ask_about_statuses(self) -> None:
        """Ask if some rows may not count. Call this after the last row, since a cancelled order may come late."""
        for column, counts in self._statuses.items():
            if self._is_flag(column):
                self._ask_about_flag(column, counts)
            else:
                self._ask_about_status(column, counts)

    def _with_orders_status(self, row: Row, basket: int) -> Row:
        """Return the row with an empty status filled from the line above. Some shops write it once for each order."""
        if len(row) < self._sample.width:
            return row
        order = text_of(row[basket])
        if order and self._row_above and order == text_of(self._row_above[basket]):
            row = list(row)
            for column in self._order_statuses:
                if not text_of(row[column]):
                    row[column] = self._row_above[column]
        self._row_above = row
        return row

    def _is_wanted(self, row: Row) -> bool:
        """Return whether to keep a row. One that is damaged is kept, to be reported as a bad row."""
        return all(
            column >= len(row) or isinstance(row[column], BadValue) or _comparable(row[column]) in wanted
            for column, wanted in self._wanted.items()
        )

    def _is_flag(self, column: int) -> bool:
        """Return whether a column is named like "is_refunded" or "cancelled_at"."""
        return names.is_called(self._sample.name(column), names.VOID_FLAG)

    def _count_statuses(self, block: Block) -> None:
        for column, counts in list(self._statuses.items()):
            cells = [text_of(row[column]) for row in block.listed() if column < len(row)]
            if self._is_flag(column):  # such as cancelled_at, in which every date means the same
                cells = [cell if is_unknown(cell) or truth_of(cell) is False else _SET for cell in cells]
            counts.update(cells)
            if len(counts) > _MAX_STATUSES:
                del self._statuses[column]

    def _ask_about_flag(self, column: int, counts: Counter[str]) -> None:
        if counts[_SET]:
            unset = [value for value in counts if value != _SET]
            choices = [_keeping(self._sample, column, unset, "to leave those rows out")] if unset else []
            cause = f"{self._sample.quoted(column)} is set in {counts[_SET]:,} of the rows"
            raise Unclear(cause, *choices, self._every_row(column))

    def _ask_about_status(self, column: int, counts: Counter[str]) -> None:
        """Ask if a status is such as "cancelled" or, in a log, if the statuses differ and one is unknown."""
        statuses = [status for status, _ in counts.most_common()]
        not_void = [status for status in statuses if not names.is_void_status(status)]
        good = [status for status in statuses if names.is_good_status(status)]
        is_mixed = self._is_log and sum(map(bool, statuses)) > 1 and good != statuses
        if not_void == statuses and not is_mixed:
            return
        choices = []
        if not_void and not_void != statuses:
            choices.append(_keeping(self._sample, column, not_void, "to keep the rows that stand"))
        surest = good if any(good) else not_void[:1]
        if surest and surest != not_void:
            choices.append(_keeping(self._sample, column, surest, f"to keep only {', '.join(map(show, surest))}"))
        listing = ", ".join(f"{show(status)} ({counts[status]:,})" for status in statuses)
        cause = f"some rows may not count, since {self._sample.quoted(column)} holds {listing}"
        raise Unclear(cause, *choices, self._every_row(column))

    def _every_row(self, column: int) -> Choice:
        return self._sample.ignoring(column, meaning="to count every row")


def _keeping(sample: Sample, column: int, values: list[str], meaning: str) -> Choice:
    """Return the choice to keep only the rows with these values."""
    where = sample.options.where | {sample.reference(column): values}
    return Choice(meaning, replace(sample.options, where=where))
