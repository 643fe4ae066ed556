"""Every setting, with its default, its limits and its help. The CLI's options and `config` derive from this."""

from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any, Self

from cfsql.errors import InputError
from cfsql.method.fit import RECENCY
from cfsql.method.scoring import SCORINGS
from cfsql.method.similarity import SIMILARITIES

MAX_COUNT = 10_000
"""The most neighbors, and the longest list."""

_TRUTH = dict.fromkeys(["true", "yes", "on", "1"], True) | dict.fromkeys(["false", "no", "off", "0"], False)


def _setting(
    default: object,
    summary: str,
    *,
    choices: Collection[str] = (),
    switch: tuple[str, str] | None = None,
    limits: tuple[float, float] | None = None,
) -> Any:
    """`switch` names the two choices that "on" and "off" stand for."""
    metadata = {"help": summary, "choices": choices, "switch": switch, "limits": limits}
    return field(default=default, metadata=metadata)


@dataclass(frozen=True)
class Settings:
    """How lists are made."""

    similarity: str = _setting("auto", "How alike two users are.", choices=SIMILARITIES)
    k: int = _setting(200, "How many neighbors to use.", limits=(1, MAX_COUNT))
    min_overlap: int = _setting(1, "The fewest movies that a neighbor must share.", limits=(1, 10**6))
    shrinkage: float = _setting(0.0, "Multiply a similarity on n movies by n/(n+this).", limits=(0, 10**9))
    negative_neighbors: bool = _setting(False, "Let similarities below 0 count.")
    scoring: str = _setting("fitted", "How the neighbors' ratings become scores.", choices=SCORINGS)
    regularization: float = _setting(600.0, "The λ of fitted scoring.", limits=(0.01, 10**9))
    recency: str = _setting(
        "mild",
        "How much more the latest ratings count in fitted scoring.",
        choices=RECENCY,
        switch=("strong", "off"),
    )
    list_length: int = _setting(20, "How many movies a stored list holds.", limits=(1, MAX_COUNT))

    def __post_init__(self) -> None:
        for setting in fields(self):
            value = _checked(setting.name, type(setting.default), setting.metadata, getattr(self, setting.name))
            object.__setattr__(self, setting.name, value)

    def changed(self, changes: Mapping[str, object]) -> Self:
        """A copy with these values, which may be text. None leaves a setting as it is."""
        named: dict[str, Any] = {field_name(name): value for name, value in changes.items()}
        return replace(self, **{name: value for name, value in named.items() if value is not None})

    def differences(self, other: "Settings") -> dict[str, object]:
        """The values here that are not those of `other`."""
        return {name: value for name, value in asdict(self).items() if value != getattr(other, name)}

    def for_similar_movies(self, count: int) -> Self:
        """A movie's most similar movies are its neighbors, with the axes swapped."""
        return replace(self, k=count, negative_neighbors=False)


def option_name(name: str) -> str:
    return name.replace("_", "-")


def field_name(name: str) -> str:
    known = [setting.name for setting in fields(Settings)]
    if (spelled := name.lstrip("-").replace("-", "_")) not in known:
        raise InputError(f"there is no setting {name!r}: choose from {', '.join(map(option_name, known))}, scale")
    return spelled


def _checked(name: str, kind: type, rules: Mapping[str, Any], value: object) -> object:
    text = str(value).strip().lower()
    if kind is bool:
        if text in _TRUTH:
            return _TRUTH[text]
        expected = "true or false"
    elif kind is str:
        if text in rules["choices"]:
            return text
        if rules["switch"] and text in _TRUTH:
            return rules["switch"][not _TRUTH[text]]
        expected = f"one of {', '.join(rules['choices'])}"
    else:
        low, high = rules["limits"]
        try:
            if low <= kind(text) <= high:
                return kind(text)
        except ValueError:
            pass
        expected = f"a {'whole ' * (kind is int)}number from {low:,} to {high:,}"
    raise InputError(f"{option_name(name)} must be {expected}, not {value!r}")
