"""The adverse reasons of ``predict --reasons``, for the exports of a score that adds up a term for each column."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rocfront.columns.column import Column
from rocfront.core.ground import sql
from rocfront.core.ground.errors import InputError, whole
from rocfront.core.scores.parts import NO_EFFECT
from rocfront.core.scores.scorer import Separable, SqlFeature
from rocfront.model.saved_model import SavedModel
from rocfront.tables.options import missing_spellings

# SQL ranks the columns by comparing each with every other.
_MOST_COLUMNS_IN_SQL = 100


@dataclass(frozen=True, eq=False)
class Candidate:
    """A column that may be a reason."""

    column: Column
    features: slice
    part_at_zero: float
    """Its part in the score of a row whose features are all 0."""

    def alias(self, what: str) -> str:
        """The name in a query of one of the values that are worked out for it."""
        return f"rocfront: {what} {self.features.start}"


@dataclass(frozen=True, eq=False)
class Reasons:
    """How many reasons an export is to give, and the columns that may be one."""

    model: SavedModel
    terms: Separable
    count: int
    candidates: list[Candidate]

    @classmethod
    def of(cls, model: SavedModel, count: int) -> "Reasons":
        """Refuse a rule whose parts an export cannot work out."""
        terms, encoding = model.form.separable, model.encoding
        if terms is None or encoding.joint is not None or encoding.amount is not None:
            raise InputError(
                "Only a scorecard, linear or spline rule without --amount or pairs of levels exports its --reasons. "
                "Fit again with --basis scorecard, or use `rocfront predict --reasons`."
            )
        if model.parts is None:
            raise InputError("--reasons needs the training rows' means, which a saved estimator lacks.")

        at_zero = model.parts.of(np.zeros((1, encoding.width)))[0]
        columns = zip(encoding.columns, encoding.slices(), strict=True)
        candidates = [Candidate(column, own, float(at_zero[own].sum())) for column, own in columns if column.features]
        return cls(model, terms, min(whole("--reasons", count), len(encoding.columns)), candidates)

    @property
    def headings(self) -> list[str]:
        """The names of the output columns."""
        return [f"adverse_reason_{number}" for number in range(1, self.count + 1)]

    def sql_written(self) -> dict[str, str]:
        """The cells that a reason may quote as they were written, by the names under which they are carried."""
        cell = self.model.sql_cell
        return {each.alias("written"): cell(each.column.name) for each in self.candidates if each.column.is_text}

    def sql_steps(self, features: Sequence[SqlFeature]) -> list[sql.Step]:
        """Work out each column's part in the score, and then how many columns have a greater part."""
        if len(self.candidates) > _MOST_COLUMNS_IN_SQL:
            raise InputError(
                f"SQL gives --reasons for up to {_MOST_COLUMNS_IN_SQL} columns, and this rule has "
                f"{len(self.candidates):,}. Use --format python, or fit again with --max-columns."
            )
        terms, (at_zero, _) = Separable.sql_terms(self.terms, features), self.terms.switched()
        parts = {}
        for each in self.candidates:
            constant = sql.double(each.part_at_zero - at_zero[each.features].sum())
            parts[each.alias("part")] = sql.added([f"CAST({constant} AS DOUBLE PRECISION)", *terms[each.features]])

        ranks, fields = {}, list(map(sql.field, parts))
        for place, (each, own) in enumerate(zip(self.candidates, fields, strict=True)):
            # Among equal parts, the earlier column comes first.
            ahead = [f"{other} >= {own}" for other in fields[:place]]
            ahead += [f"{other} > {own}" for other in fields[place + 1 :]]
            rank = sql.added(["1", *(sql.case([(condition, "1")], "0") for condition in ahead)])
            ranks[each.alias("rank")] = sql.case([(f"{own} > {sql.double(NO_EFFECT)}", rank)], "0")
        return [sql.Computed(parts), sql.Computed(ranks)]

    def sql_phrases(self) -> dict[str, str]:
        """Each reason's text by its heading, once ``sql_steps`` have been taken."""
        phrases = {}
        for each in self.candidates:
            column = each.column
            na = missing_spellings(column.name, self.model.na)
            spelt = column.sql_spelt(sql.field(column.name), sql.field(each.alias("written")), na)
            opening = sql.string(f"{column.name} is ")
            phrases[sql.field(each.alias("rank"))] = f"{opening} || COALESCE({spelt}, 'missing')"
        return {
            heading: sql.case([(f"{rank} = {number}", phrase) for rank, phrase in phrases.items()], "NULL")
            for number, heading in enumerate(self.headings, 1)
        }
