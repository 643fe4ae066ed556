"""Times and dates, however a column spells them. A time without a zone is UTC."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cfsql.sources.values import BadValue, Memo, is_number, is_unknown, number_of, show

_DAY_AND_MONTH = re.compile(r"(\d\d?)([/.-]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?:[ ,T]+(.*))?")
_COMPACT = re.compile(r"((?:19|20)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01]))(\d{6})?(?:\.0)?")
_DATE_LIKE = re.compile(
    r"\d{1,4}([/.-])\d\d?\1\d{1,4}([ ,T].*)?"
    r"|.{0,12}\b(jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)[a-z]*\b.*\d\d",
    re.IGNORECASE,
)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_SPREADSHEET_DAY_0 = datetime(1899, 12, 30, tzinfo=UTC)
_EARLIEST, _LATEST = datetime(1, 1, 2, tzinfo=UTC).timestamp(), datetime(9999, 12, 31, tzinfo=UTC).timestamp()


class AmbiguousDate(BadValue):
    """Nothing tells the day from the month. That concerns the whole column, so the row is never skipped."""


def is_date(cell: object) -> bool:
    text = str(cell).strip()
    return len(text) < 100 and bool(_DATE_LIKE.fullmatch(text))


def is_time(cell: object) -> bool:
    """A date, or a number that makes sense as one from 1973 to 2100."""
    if not is_number(cell):
        return is_date(cell)
    number = number_of(cell)
    in_range = any(1e8 <= number / unit < 4.1e9 for unit in (1, 1e3, 1e6, 1e9))
    return in_range or bool(_COMPACT.fullmatch(str(cell).strip()))


class TimeColumn:
    """Reads one column, and remembers what its values have shown about its format."""

    def __init__(self, sample: Sequence[Any], order: str | None) -> None:
        self._order = order
        self._memo = Memo(self.seconds)
        numbers = [str(cell).strip().replace(",", ".") for cell in sample if is_number(cell)]
        self._compact = bool(numbers) and all(map(_COMPACT.fullmatch, numbers))
        self.spreadsheet_days = bool(numbers) and all(10_000 <= float(number) < 73_000 for number in numbers)

    def learn_order(self, cells: Sequence[Any]) -> None:
        """Settle day and month by the first date that can be read only one way, as 31/01/2024 can."""
        for cell in () if self._order else cells:
            parts = _DAY_AND_MONTH.fullmatch(cell.strip()) if isinstance(cell, str) else None
            if parts and (int(parts[1]) > 12) != (int(parts[3]) > 12):
                self._order = "dmy" if int(parts[1]) > 12 else "mdy"
                return

    def column(self, cells: Sequence[Any]) -> NDArray[np.float64]:
        """Epoch seconds, NaN for none."""
        if not (self._compact or self.spreadsheet_days):
            with suppress(TypeError, ValueError, OverflowError):
                numbers = np.fromiter(map(float, cells), np.float64, len(cells))
                if numbers.min() >= 0 and numbers.max() < 1e11:
                    return numbers.round(3)
                if numbers.min() >= 1e11 and numbers.max() < 1e14:
                    return numbers.round() / 1000
        with suppress(TypeError, ValueError, OverflowError):
            return _iso_column(cells)
        self.learn_order(cells)
        return np.fromiter(map(self._memo.__getitem__, cells), np.float64, len(cells)).round(3)

    def seconds(self, cell: object) -> float:
        if is_unknown(cell):
            return math.nan
        moment = self._moment(cell, "time")
        seconds = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
        if not _EARLIEST <= seconds <= _LATEST:
            raise BadValue(f"the time {show(cell)} is out of range")
        return seconds

    def release(self, cell: object) -> tuple[date | None, int | None]:
        """The date and the year. "1995" and "1995-11" give a year alone."""
        if is_unknown(cell):
            return None, None
        if year := re.fullmatch(r"(\d{1,4})(\.0|-\d\d)?", str(cell).strip()):
            return None, int(year[1]) or None
        day = self._moment(cell, "release date").date()
        return day, day.year

    def _moment(self, cell: object, what: str) -> datetime:
        if isinstance(cell, datetime):
            return cell
        text = str(cell).strip()
        try:
            return self._from_number(text) if is_number(text) else self._from_text(text)
        except AmbiguousDate:
            raise
        except (ValueError, ArithmeticError):
            raise BadValue(
                f"the {what} {show(cell)} is not like 2024-01-31, 2024-01-31T12:00:00+01:00 or 1706698800"
            ) from None

    def _from_number(self, text: str) -> datetime:
        if self._compact and (parts := _COMPACT.fullmatch(text)):
            return datetime.fromisoformat(f"{parts[1]}T{parts[2] or '00'}")
        number = number_of(text)
        if self.spreadsheet_days and number < 1e6:
            return _SPREADSHEET_DAY_0 + timedelta(days=number)
        for _ in ("milliseconds", "microseconds", "nanoseconds"):
            number = number / 1000 if abs(number) >= 1e11 else number
        return _EPOCH + timedelta(seconds=number)

    def _from_text(self, text: str) -> datetime:
        if parts := _DAY_AND_MONTH.fullmatch(text):
            first, second, year = int(parts[1]), int(parts[3]), int(parts[4])
            if len(parts[4]) == 2:
                year += 2000 if year < 69 else 1900
            order = self._order or ("dmy" if parts[2] == "." else None)
            if not order and first != second and max(first, second) <= 12:
                raise AmbiguousDate(f"{show(text)} may be day first or month first: pass --dates dmy or --dates mdy")
            day = date(year, second, first) if order == "dmy" else date(year, first, second)
            text = f"{day} {parts[5] or '00:00'}"
        try:
            return datetime.fromisoformat(text)
        except ValueError:
            return _from_words(text)


def _iso_column(cells: Sequence[Any]) -> NDArray[np.float64]:
    """The quick way for ISO times or datetimes, all with a zone or all without. Raises for anything else."""
    if str(cells[0])[4:5] != "-":
        raise ValueError(cells[0])
    moments = cells if isinstance(cells[0], datetime) else list(map(datetime.fromisoformat, cells))
    epoch = _EPOCH if moments[0].tzinfo else _EPOCH.replace(tzinfo=None)
    seconds = np.array([(moment - epoch).total_seconds() for moment in moments])
    if not _EARLIEST <= seconds.min() <= seconds.max() <= _LATEST:
        raise ValueError(cells[0])
    return seconds.round(3)


def _from_words(text: str) -> datetime:
    from dateutil.parser import parse

    if len(text) > 100 or not re.search(r"\d{4}|[a-zA-Z]{3}", text):
        raise ValueError(text)
    # dateutil reads GMT+1 as POSIX does, west of Greenwich, and takes missing parts from its default.
    text = re.sub(r"(GMT|UTC)(?=[+-])", "", text)
    one, other = (parse(text, default=datetime(2000 + n, n, n), tzinfos=_offset) for n in (1, 3))
    if one != other:
        raise ValueError(text)
    return one


def _offset(zone: str | None, offset: int | None) -> int:
    if zone and offset is None:
        raise ValueError(zone)  # CST and IST each name several zones
    if abs(offset or 0) >= 24 * 3600:
        raise ValueError(offset)
    return offset or 0
