"""A table's layout: the shape of its rows, and what each column is used for."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from cfsql.ingest.columns import reshape
from cfsql.ingest.columns.by_position import U_ITEM_FLAGS
from cfsql.ingest.columns.names import STATUS, TIME_OF_A_TOTAL, VOID_FLAG, is_called
from cfsql.ingest.columns.roles import ROLES, Roles, role_of
from cfsql.ingest.columns.sample import Sample
from cfsql.ingest.columns.values import Spelling
from cfsql.ingest.options import GridSide
from cfsql.ingest.table import Block, in_blocks

_MAX_UNUSED_SHOWN = 100


@dataclass
class Layout:
    """How to read a table. `find_layout` makes one."""

    sample: Sample
    roles: Roles
    """They refer to the rows that `reshaped` yields, which for a grid or for baskets are not the table's own."""
    grid_side: GridSide | None = None
    """Where the users are, if the table is a grid."""
    is_export: bool = False
    """Whether `cfsql export` wrote it, so that every cell means just what it says."""
    is_export_of_counts: bool = False
    """Whether it is an export of ratings whose last column says that they are counts."""
    weight_column: int | None = None
    """In an export of events, the column with each kind's weight."""
    is_u_item: bool = False
    """Whether it is the catalog of MovieLens 100K, which has a column for each genre."""
    wanted_values: dict[int, list[str]] = field(default_factory=dict)
    """For each column that `--where` applies to, the values of the rows to keep."""

    @property
    def is_reshaped(self) -> bool:
        """Whether the roles are not those of the table's own columns."""
        return bool(self.grid_side) or self.sample.options.rows_are_baskets

    @property
    def width(self) -> int:
        """The number of cells in each row that `reshaped` yields."""
        return len(self.roles.columns) if self.is_reshaped else self.sample.width

    @property
    def spelling(self) -> Spelling:
        return Spelling(sep=self.sample.table.sep, is_export=self.is_export)

    @property
    def is_log(self) -> bool:
        """Whether each row is an event. Totals have no basket and no time, or just that of their last change."""
        roles = self.roles
        if "rating" in roles or roles.is_catalog:
            return False
        is_timed = "time" in roles and not is_called(self.name("time"), TIME_OF_A_TOTAL)
        return is_timed or roles.has_any("basket", "event")

    @property
    def is_tag_list(self) -> bool:
        """Whether each row adds one tag to a movie, as in MovieLens's tags.csv."""
        has_only_tags = self.roles.is_catalog and self.roles.details == ["tags"]
        return has_only_tags and (not self.sample.names or is_called(self.name("tags"), "tag"))

    def name(self, role: str) -> str:
        """Return the header's name for a role's column, or an empty text."""
        return self.sample.name(self.roles[role]) if role in self.roles and not self.is_reshaped else ""

    def cells(self, role: str) -> list[str]:
        """Return the first cells of a role's column, without the blank ones."""
        return self.sample.cells[self.roles[role]] if role in self.roles and not self.is_reshaped else []

    def status_columns(self) -> list[int]:
        """Return the unexplained columns that may say that a row does not count, as that of a cancelled order."""
        if self.roles.is_catalog or self.is_reshaped or self.sample.options.lists_all_columns:
            return []
        free = self.sample.free_columns(self.roles)
        return [column for column in free if is_called(self.sample.name(column), f"{STATUS}|{VOID_FLAG}")]

    def reshaped(self, blocks: Iterator[Block]) -> Iterator[Block]:
        """Return the blocks with a row for each movie."""
        if self.grid_side:
            return in_blocks(reshape.grid_rows(self.sample, blocks))
        if self.sample.options.rows_are_baskets:
            return in_blocks(reshape.basket_rows(self.sample, blocks))
        if self.roles.has_movie_lists:
            return in_blocks(reshape.movie_list_rows(self.roles["movie"], blocks))
        return blocks

    def describe(self) -> str:
        """Return the sentence of the summary that says what every column is used for."""
        if self.grid_side:
            return self._describe_grid()
        if self.is_reshaped:
            return "each row is a basket, and each cell a movie"
        sample = self.sample
        unused = self._unused_columns()
        uses = self._uses()
        if self.roles.is_catalog:
            ratings = [column for column in unused if role_of(sample.name(column)) == "rating"]
            uses += [f"{sample.label(column)} was left out for lack of a user column" for column in ratings]
        elif not self.roles.has_any("rating", "count", "event"):
            uses.append("no rating column, so each row counts as 1")
        labels = [sample.label(column) for column in unused if sample.name(column) or sample.cells[column]]
        if len(labels) > _MAX_UNUSED_SHOWN:
            labels[_MAX_UNUSED_SHOWN:] = [f"{len(labels) - _MAX_UNUSED_SHOWN:,} more"]
        return ", ".join(uses) + (f"; not used: {', '.join(labels)}" if labels else "")

    def _describe_grid(self) -> str:
        description = f"a grid whose {self.grid_side} are users"
        filler = reshape.grid_filler(self.sample)
        if filler is None:
            return description
        return f"{description}; it has no empty cells, so {filler or '0 or false'} is no rating"

    @property
    def _uses_last_column(self) -> bool:
        """Whether this is an export that ends in the weights of its events, or in the scale of its ratings."""
        return self.weight_column is not None or self.is_export_of_counts

    def _uses(self) -> list[str]:
        """Return a phrase such as "user = customer_id" for each column that is used."""
        sample = self.sample
        uses = []
        for role in filter(self.roles.has_any, ROLES):
            word = "movie-list" if role == "movie" and self.roles.has_movie_lists else role
            columns = self.roles.tags if role == "tags" else [self.roles[role]]
            uses += [f"{word} = {sample.label(column)}" for column in columns]
        uses += [f"rows chosen by {sample.label(column)}" for column in self.wanted_values]
        if self._uses_last_column:
            uses.append(f"{sample.names[-1]} = {sample.label(sample.width - 1)}")
        if self.is_u_item:
            uses.append("genres = columns 6-24")
        return uses

    def _unused_columns(self) -> list[int]:
        columns = range(self.sample.width)
        used = self.roles.used | self.wanted_values.keys()
        if self._uses_last_column:
            used.add(columns[-1])
        if self.is_u_item:
            used.update(columns[U_ITEM_FLAGS])
        return [column for column in columns if column not in used]
