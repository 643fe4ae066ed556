"""Times and dates, however a column spells them. A time without a zone is UTC."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import numpy as np
lazy from dateutil.parser import parse

from cfsql.ingest.columns.values import BadValue, is_number, is_unknown, mostly, number_of, parse_text, remembered, show
from cfsql.ingest.table import Cells
from cfsql.method.arrays import Floats

_DAY_AND_MONTH = re.compile(r"\s*(\d\d?)([/.-]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?:[ ,T]+(.*))?")
_COMPACT = re.compile(r"((?:19\d\d|20\d\d|9999)(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01]))(\d{6})?(?:\.0)?")
_DATE = re.compile(
    r"(?i)\d{1,4}([/.-])\d\d?\1\d{1,4}([ ,T].*)?|.{0,12}\b(jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)[a-z]*\b.*\d\d"
)
_EPOCH = datetime(1970, 1, 1)
_SPREADSHEET_DAY_0 = datetime(1899, 12, 30)
_DAY_IN_1927 = 10_000
_DAY_IN_2099 = 73_000
_YEAR_1973 = 1e8
_YEAR_1980 = 3.2e8
_YEAR_2100 = 4.1e9
_LAST_DAYS_OF_9999 = range(253_402_128_000, 253_402_387_200)
"""Epoch seconds that programs write for "never". As milliseconds they would be in 1978."""


class AmbiguousDate(Exception):
    """Nothing tells the day from the month. That concerns the whole column, so the row is never skipped."""


def is_date(text: str) -> bool:
    """Return whether the text has the form of a date, such as 2024-01-31, 31/01/24 or 31 Jan 2024."""
    return len(text) < 100 and bool(_DATE.fullmatch(text))


def is_compact_date(text: str) -> bool:
    """Return whether the text is such as 20240131 or 20240131120000."""
    return bool(_COMPACT.fullmatch(text))


def is_time(text: str) -> bool:
    """Return whether this is a date, or a number that makes sense as an epoch time."""
    number = number_of(text) if is_number(text) else 0
    return _YEAR_1973 <= number / _per_second(number) < _YEAR_2100 or is_date(text) or is_compact_date(text)


class TimeColumn:
    """Reads one column in the way that its first cells show. `order` is "dmy", "mdy" or None."""

    def __init__(self, first_cells: Sequence[str], order: str | None) -> None:
        numbers = [number_of(cell) for cell in first_cells if is_number(cell)]
        self._order = order
        self._seconds_of = remembered(self._parse)
        self._has_dates = mostly(lambda cell: is_date(cell) or is_compact_date(cell), first_cells)
        self._needs_order = not first_cells or any(map(_DAY_AND_MONTH.match, first_cells))
        self.has_spreadsheet_days = bool(numbers) and all(_DAY_IN_1927 <= number < _DAY_IN_2099 for number in numbers)
        """Whether its numbers count days, as spreadsheets do."""

    def learn_order(self, cells: Cells) -> None:
        """Settle day and month by the first date that can be read only one way, as 31/01/2024 can."""
        if self._needs_order and not self._order:
            for parts in filter(None, map(_DAY_AND_MONTH.fullmatch, map(str, cells))):
                first_is_day = int(parts[1]) > 12
                second_is_day = int(parts[3]) > 12
                if first_is_day != second_is_day:
                    self._order = "dmy" if first_is_day else "mdy"
                    return

    def seconds(self, cells: Cells) -> Floats:
        """Return epoch seconds, to the millisecond, and NaN where there is no time."""
        with suppress(TypeError, ValueError, OverflowError, IndexError):  # most columns are all ISO or all epoch times
            seconds = _iso_seconds(cells) if self._has_dates else _epoch_seconds(cells)
            if seconds.ndim == 1 and seconds.min() >= _YEAR_1980 and seconds.max() < _YEAR_2100:
                return seconds.round(3)
        return np.fromiter(map(self._seconds_of, cells), float, len(cells)).round(3)

    def _parse(self, cell: object) -> float:
        """Return the epoch seconds of one cell, or NaN if it has no time."""
        if is_unknown(cell):
            return np.nan
        moment = self.moment(cell)
        if not 1 < moment.year < 9999:
            raise BadValue(f"the time {show(cell)} is out of range")
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()

    def moment(self, cell: object) -> datetime:
        """Return the time in a cell, or raise `BadValue` or `AmbiguousDate`."""
        text = parse_text(cell, "time", limit=100)
        try:
            return self._from_number(text) if is_number(text) else self._from_text(text)
        except ValueError, ArithmeticError:
            like = "2024-01-31, 2024-01-31T12:00:00+01:00 or 1706698800"
            raise BadValue(f"the time {show(cell)} is not like {like}") from None

    def _from_number(self, text: str) -> datetime:
        number = number_of(text)
        if self._has_dates and (compact := _COMPACT.fullmatch(text)):
            return datetime.fromisoformat(f"{compact[1]}T{compact[2] or '00'}")
        if self.has_spreadsheet_days and _DAY_IN_1927 <= number < 1e6:
            return _SPREADSHEET_DAY_0 + timedelta(days=number)
        if (self._has_dates or self.has_spreadsheet_days) and not is_time(text):
            raise ValueError(text)
        if any(int(number / units) in _LAST_DAYS_OF_9999 for units in (1, 1e3, 1e6)):
            return datetime.max
        return _EPOCH + timedelta(seconds=number / _per_second(number))

    def _from_text(self, text: str) -> datetime:
        parts = _DAY_AND_MONTH.fullmatch(text)
        spelled = self._year_first(parts) if parts else text
        try:
            moment = datetime.fromisoformat(spelled)
        except ValueError:
            moment = _from_words(spelled)
        if f"{moment.year:04}" not in text:  # a year of two digits is the latest that is not in the future
            moment = moment.replace(year=2000 + moment.year % 100)
            if moment.date() > datetime.now(UTC).date() + timedelta(days=1):
                moment = moment.replace(year=moment.year - 100)
        return moment

    def _year_first(self, parts: re.Match[str]) -> str:
        """Return a date such as 31/01/24 spelled as 2024-01-31, followed by its time of day."""
        first, mark, second, year, time_of_day = parts.groups()
        order = self._order or ("dmy" if mark == "." or int(first) > 12 else None)
        if not order and int(first) != int(second) and int(second) <= 12:
            raise AmbiguousDate(f"day and month could be either way round in {show(parts[0])}")
        day, month = (first, second) if order == "dmy" else (second, first)
        date = datetime(int(year if len(year) == 4 else f"20{year}"), int(month), int(day))
        return f"{date:%Y-%m-%d} {time_of_day or '00:00'}"


def _per_second(number: float) -> float:
    """Return how many units of an epoch time make a second. 1e11 seconds would be 3,000 years, so those are finer."""
    return next((units for units in (1, 1e3, 1e6) if abs(number) < 1e11 * units), 1e9)


def _epoch_seconds(cells: Cells) -> Floats:
    numbers = np.array(cells, float)
    return numbers / _per_second(numbers.max())


def _iso_seconds(cells: Cells) -> Floats:
    """Return the epoch seconds of ISO times. The lines of an order share their time, so each is parsed once."""
    distinct = list(dict.fromkeys(cells))
    moments = distinct if isinstance(cells[0], datetime) else list(map(datetime.fromisoformat, distinct))
    epoch = _EPOCH.replace(tzinfo=UTC) if moments[0].tzinfo else _EPOCH
    seconds = np.array([(moment - epoch).total_seconds() for moment in moments])
    if len(distinct) == len(cells):
        return seconds
    by_cell = dict(zip(distinct, seconds.tolist(), strict=True))
    return np.fromiter(map(by_cell.__getitem__, cells), float, len(cells))


def _from_words(text: str) -> datetime:
    """Return a time such as "31 Jan 2024 9:05 PM". Raise `ValueError` if its day, month or year is missing."""
    # dateutil reads GMT+1 as POSIX does, west of Greenwich, and takes missing parts from its default.
    text = re.sub(r"(GMT|UTC)(?=[+-])|(?<= [+-]\d{4}) [A-Z]{3,4}$", "", text)
    moment = parse(text, default=datetime(2001, 1, 1), tzinfos=_offset)
    is_whole = moment == parse(text, default=datetime(2003, 3, 3), tzinfos=_offset)
    if not is_whole or not re.search(r"\d{4}|[a-zA-Z]{3}", text):
        raise ValueError(text)
    return moment


def _offset(zone: str | None, offset: int | None) -> int:
    """Return the offset from UTC in seconds, or raise `ValueError` if only an ambiguous name gives it."""
    if (zone and offset is None) or abs(offset or 0) >= 24 * 3600:  # CST and IST each name several zones
        raise ValueError(zone)
    return offset or 0
