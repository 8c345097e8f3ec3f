"""The engines that SQL is written for, each with its documented limits on the size of a query."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from rocfront.core.ground.findings import Finding

BYTES, COLUMNS, STEPS = "bytes", "columns in one step", "steps"


@dataclass(frozen=True)
class Dialect:
    """An engine. One with a ``name``, which is sqlglot's, cannot run the portable SQL as it stands."""

    title: str
    limits: Mapping[str, int]
    name: str | None = None
    takes_words_for_zero: bool = False
    """Whether a word that is compared with a number counts as 0."""
    hides_offsets: bool = False
    """Whether it writes a typed time in the session's zone, and does not say which that is."""

    def written(self, portable: str, lists: Collection[str]) -> str:
        """A portable query, translated for this engine if need be. It reads the columns ``lists`` as JSON arrays."""
        if self.name is None:
            return portable
        from rocfront.model.exports.translation import translated  # sqlglot is slow to import.

        return translated(portable, self.name, lists)

    def check(self, sizes: Mapping[str, int]) -> list[Finding]:
        """A warning for each limit that a query of these ``sizes`` is past."""
        return [
            Finding("query-too-large", {"engine": self.title, "what": what, "size": sizes[what], "limit": limit})
            for what, limit in self.limits.items()
            if sizes[what] > limit
        ]


DIALECTS = {
    "sqlite": Dialect("SQLite", {COLUMNS: 2000}),
    "duckdb": Dialect("DuckDB", {}),
    "postgres": Dialect("PostgreSQL", {COLUMNS: 1664}),
    "mysql": Dialect(
        "MySQL or MariaDB",
        {BYTES: 16 * 2**20, COLUMNS: 4096, STEPS: 61},
        "mysql",
        takes_words_for_zero=True,
        hides_offsets=True,
    ),
    "bigquery": Dialect("BigQuery", {BYTES: 1_024_000, COLUMNS: 10_000}, "bigquery"),
    "snowflake": Dialect("Snowflake", {BYTES: 1_000_000}, "snowflake"),
    "spark": Dialect("Spark", {}, "spark", hides_offsets=True),
    "tsql": Dialect("SQL Server", {BYTES: 128 * 2**20, COLUMNS: 4096}, "tsql"),
}
PORTABLE = [dialect for dialect in DIALECTS.values() if dialect.name is None]
