"""Keep users' text inert in terminals and spreadsheets."""

import re
import shlex

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def printable(text: str) -> str:
    """Write control characters as escapes, so that a terminal shows them and does not obey them."""
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def shell_word(text: str) -> str:
    """Quote text as one word of a shell command. Control characters become escapes, as in $'\\t'."""
    if not _CONTROL.search(text):
        return shlex.quote(text)
    escaped = text.replace("\\", "\\\\").replace("'", "\\'")
    return "$'" + _CONTROL.sub(lambda match: "".join(f"\\x{byte:02x}" for byte in match[0].encode()), escaped) + "'"


def guard_cell(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return "'" + text if _FORMULA.match(text) else text


def unguard_cell(text: str) -> str:
    """Undo `guard_cell`."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def join_escaped(labels: list[str]) -> str:
    """Join genres or tags with bars. A bar or a backslash within one gets a backslash in front."""
    return "|".join(re.sub(r"[|\\]", r"\\\g<0>", label) for label in labels)


def split_escaped(text: str) -> list[str]:
    """Undo `join_escaped`."""
    return [re.sub(r"\\([|\\])", r"\1", label) for label in re.findall(r"(?:\\[|\\]|[^|])+", text)]
