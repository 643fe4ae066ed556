"""Every setting, with its default, its limits and its help. The CLI's options and `config` derive from this."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import Field, dataclass, field, fields, replace
from typing import Any, Final, Literal, Self

from cfsql.errors import InputError
from cfsql.method.similarity import SIMILARITIES

MAX_COUNT = 10_000
"""The most neighbors, and the longest list."""

UNBOUNDED = 2**40

AUTO: Final = "auto"
"""The value of a weight that is left to learning."""
RECENCY = {"off": 0.0, "mild": 3.0, "strong": 7.0}
"""The weight of what comes next, for each value of the setting `recency`."""
SIMILAR_SHRINKAGE = 10
SCORINGS = ("fitted", "votes", "weighted", "predicted")
type EngineName = Literal["auto", "sql", "memory"]
LINK_SETTINGS = ("regularization", "trend", "max_history")
"""These shape the stored links, so they cannot be given for one answer."""
LIST_SETTINGS = ("per_group", "varied")
"""These say which movies may stand in one list, whatever ranks them."""

_TRUTH = dict.fromkeys(["true", "yes", "on", "1"], True) | dict.fromkeys(["false", "no", "off", "0"], False)


def _setting(default: object, summary: str, **rules: object) -> Any:
    """A number has `limits` and a word has `choices`. `switch` names the two choices that "on" and "off" stand for."""
    return field(default=default, metadata={"help": summary, "choices": (), "switch": None} | rules)


@dataclass(frozen=True)
class Settings:
    """How lists are made."""

    similarity: str = _setting("auto", "How alike two users are.", choices=SIMILARITIES)
    k: int = _setting(40, "How many neighbors to use.", limits=(1, MAX_COUNT))
    min_overlap: int = _setting(1, "The fewest movies that a neighbor must share.", limits=(1, 10**6))
    shrinkage: float = _setting(0.0, "Multiply a similarity on n movies by n/(n+this).", limits=(0, 10**9))
    negative_neighbors: bool = _setting(False, "Let similarities below 0 count.")
    scoring: str = _setting("fitted", "How the neighbors' ratings become scores.", choices=SCORINGS)
    blend: float | Literal["auto"] = _setting(
        AUTO, "Fitted: the weight of the neighbors beside the links.", limits=(0, 1000)
    )
    max_raters: int = _setting(120, "Fitted: how many raters a movie offers as neighbors.", limits=(1, 10**9))
    max_movies: int = _setting(60, "Fitted: how many of a user's latest movies find neighbors.", limits=(1, 10**9))
    max_history: int = _setting(3000, "Fitted: how many of a user's latest ratings count.", limits=(1, 10**9))
    regularization: float = _setting(40.0, "Fitted: the λ of the links.", limits=(0.01, 10**9))
    trend: float | Literal["auto"] = _setting(AUTO, "Fitted: the weight of what is rated lately.", limits=(0, 4))
    recency: str = _setting(
        AUTO,
        "Fitted: the weight of what follows a user's latest ratings.",
        choices=(AUTO, *RECENCY),
        switch=("strong", "off"),
    )
    list_length: int = _setting(20, "How many movies a stored list holds.", limits=(1, MAX_COUNT))
    per_group: int = _setting(1, "The most movies of one group in a list.", limits=(1, MAX_COUNT))
    varied: bool = _setting(False, "Pass over a movie that is closely linked to one listed above it.")

    def __post_init__(self) -> None:
        for setting in fields(self):
            value = _checked(setting, getattr(self, setting.name))
            object.__setattr__(self, setting.name, value)

    @property
    def fitted(self) -> bool:
        return self.scoring == "fitted"

    @property
    def uses_links(self) -> bool:
        return self.fitted or self.varied

    @property
    def compared_movies(self) -> int:
        """How many of a user's latest movies find their neighbors."""
        return min(self.max_movies, self.max_history) if self.fitted else UNBOUNDED

    def changed(self, changes: Mapping[str, object]) -> Self:
        """A copy with these values, which may be text. None leaves a setting as it is."""
        named: dict[str, Any] = {field_name(name): value for name, value in changes.items()}
        given = {name: value for name, value in named.items() if value is not None}
        return replace(self, **given) if given else self

    def one_off(self, changes: Mapping[str, object]) -> Self:
        """The same for one answer, which goes by the stored links."""
        changed = self.changed(changes)
        for name in map(option_name, changed.differences(self).keys() & LINK_SETTINGS):
            raise InputError(f"{name} shapes the stored links: save it with cfsql config set {name}")
        return changed

    def differences(self, other: Settings) -> dict[str, object]:
        """The values here that are not those of `other`."""
        return {name: value for name, value in vars(self).items() if value != getattr(other, name)}

    def for_similar_movies(self, count: int) -> Self:
        """A movie's most similar movies are its exact neighbors. Under `auto`, few shared raters count for little."""
        shrinkage = self.shrinkage or SIMILAR_SHRINKAGE * (self.similarity == "auto")
        return replace(self.exact(), k=count, negative_neighbors=False, shrinkage=shrinkage)

    def exact(self) -> Self:
        """These settings without the limits of fitted scoring."""
        return replace(self, scoring="votes") if self.fitted else self

    def link_settings(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in LINK_SETTINGS}


def option_name(name: str) -> str:
    return name.replace("_", "-")


def field_name(name: str) -> str:
    known = [setting.name for setting in fields(Settings)]
    if (spelled := name.lstrip("-").replace("-", "_")) not in known:
        raise InputError(f"there is no setting {name!r}: choose from {', '.join(map(option_name, known))}, scale")
    return spelled


def _checked(setting: Field[Any], value: object) -> object:
    """Return the value as the setting's type. It may be given as text."""
    text = str(value).strip().lower()
    rules = setting.metadata
    if text == setting.default == AUTO:
        return AUTO
    if isinstance(setting.default, bool):
        if text in _TRUTH:
            return _TRUTH[text]
        expected = "true or false"
    elif rules["choices"]:
        if text in rules["choices"]:
            return text
        if rules["switch"] and text in _TRUTH:
            on_value, off_value = rules["switch"]
            return on_value if _TRUTH[text] else off_value
        expected = f"one of {', '.join(rules['choices'])}"
    else:
        low, high = rules["limits"]
        is_whole = isinstance(setting.default, int)
        with suppress(ValueError):
            number = int(text) if is_whole else float(text)
            if low <= number <= high:
                return number
        expected = f"a {'whole number' if is_whole else 'number'} from {low:,} to {high:,}"
        if setting.default == AUTO:
            expected += f", or {AUTO}"
    raise InputError(f"{option_name(setting.name)} must be {expected}, not {value!r}")
