"""Keys are ids as the user's data spells them. Ids are the BIGINTs that the tables join on."""

import hashlib
import re
from collections.abc import Iterable
from decimal import Decimal
from numbers import Real
from typing import Any
from uuid import UUID

from cfsql.errors import InputError

type Key = str | int | UUID
type Movies = Key | Iterable[Key]
"""One movie or several, each by its key or its title."""

MAX_KEY_LENGTH = 500
_PLAIN_INTEGER = re.compile(r"0|[1-9][0-9]{0,18}")
_INTEGER_SAVED_AS_FLOAT = re.compile(r"(0|[1-9][0-9]*)\.0")


def key_of(value: object) -> str:
    """Spell a value as a key: 1, 1.0, "1" and "1.0" are all "1", and "007" stays "007"."""
    if isinstance(value, Real | Decimal) and not isinstance(value, bool):
        value = _spell_number(value)
    if isinstance(value, list | tuple | set | dict):
        raise InputError(f"a key is text, a number or a UUID, not a {type(value).__name__}")
    key = "" if value is None else str(value).strip()
    if not key:
        raise InputError("the key is empty")
    if len(key) > MAX_KEY_LENGTH:
        raise InputError(f"the key is longer than {MAX_KEY_LENGTH} characters")
    if "\0" in key or key.encode(errors="replace").decode() != key:
        raise InputError(f"the key {key!r} is not text")
    whole = _INTEGER_SAVED_AS_FLOAT.fullmatch(key)
    return whole[1] if whole else key


def _spell_number(number: Real | Decimal) -> str:
    if isinstance(number, float) and abs(number) > 2**53:
        raise InputError(f"the key {number} has lost digits as a float: pass it as text or as an integer")
    try:
        whole = int(number)  # type: ignore[arg-type]
    except ValueError, OverflowError:
        return ""
    return str(whole if whole == number else number)


def several(given: object) -> list[Any]:
    """One value, or any nesting of lists of them, as a flat list."""
    if isinstance(given, Iterable) and not isinstance(given, str | bytes):
        return [one for some in given for one in several(some)]
    return [given]


def id_of(key: str) -> int:
    """The number itself for a plain integer that fits a BIGINT, else a negative hash of the key.

    The hash is part of the stored format: the first eight bytes of SHA-256, with the sign bit set.
    """
    if _PLAIN_INTEGER.fullmatch(key) and int(key) < 2**63:
        return int(key)
    return (int.from_bytes(hashlib.sha256(key.encode()).digest()[:8]) | 2**63) - 2**64
