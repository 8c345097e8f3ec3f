"""A row's risk times the money at stake in it, on the scale of logarithms."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, cast

import numpy as np
from msgspec import structs
from scipy import special

from rocfront.core.ground import sql
from rocfront.core.ground.arrays import Array, Floats
from rocfront.core.ground.graph import Graph, Tensor
from rocfront.core.ground.plain_python import Call
from rocfront.core.scores.parts import Parts, secant
from rocfront.core.scores.scorer import Form, Scorer, Separable, SqlFeature

_SQL_LOG_ODDS = "rocfront: log-odds"
# Beyond this, a probability is 1, or is its odds, in double precision.
_CERTAIN = 37.0


class TimesAmount(Form, frozen=True, tag="times-amount"):
    """``log_odds(x) + power * x[amount] + intercept``, where that feature is the logarithm of the row's amount."""

    log_odds: Scorer
    """A ``Form``. A file's reader looks up its tag, which it does for this type alone."""
    amount: int
    power: float = 1.0
    by_probability: bool = False
    """Whether the logarithm of the probability takes the place of the log-odds."""

    def __post_init__(self) -> None:
        if not 0 <= self.amount < self.n_features:
            raise ValueError("the amount must be one of the features")

    @property
    def risk(self) -> Form:
        """The log-odds of being positive, without the amount."""
        return cast(Form, self.log_odds)

    @property
    def separable(self) -> Separable | None:
        """The terms of the log-odds and one for the amount; None if ranking by probability makes it non-additive."""
        terms = self.risk.separable
        if terms is None or self.by_probability:
            return None
        return _Terms(self.intercept + terms.intercept, terms, self.amount, self.power)

    @property
    def n_features(self) -> int:
        """The number of features that the log-odds take, which include the amount."""
        return self.risk.n_features

    def combined(self, log_odds: Floats, log_amounts: Floats) -> Floats:
        """The score without its intercept, from its two parts."""
        return (special.log_expit(log_odds) if self.by_probability else log_odds) + self.power * log_amounts

    def raw(self, X: Array) -> Floats:
        """The log-odds or the log of the probability, plus the log of the amount."""
        return self.combined(self.risk(X), X[:, self.amount])

    def effects(self, X: Array, typical: Floats, columns: Sequence[slice]) -> Floats:
        """Each slice's effect on the log-odds, and on the amount if it holds that, carried through to the score."""
        log_odds, log_amounts = self.risk(X)[:, None], X[:, [self.amount]]
        holds_amount = [features.start <= self.amount < features.stop for features in columns]
        other_odds = log_odds - self.risk.effects(X, typical, columns)
        other_amounts = np.where(holds_amount, typical[self.amount], log_amounts)
        return self.combined(log_odds, log_amounts) - self.combined(other_odds, other_amounts)

    def averages(self, X: Array, weights: Floats) -> list[Floats]:
        """The mean logarithm of the amount, followed by the averages of the log-odds."""
        return [np.average(X[:, [self.amount]], axis=0, weights=weights), *self.risk.averages(X, weights)]

    def in_parts(self, averages: Iterator[Floats]) -> Parts:
        """Carry the attributions of the log-odds through by the rescale rule, and add the amount's own."""
        usual_amount, of_odds = next(averages), self.risk.in_parts(averages)
        baseline = self.combined(np.array([of_odds.baseline]), usual_amount)

        def of(X: Array) -> Floats:
            parts = of_odds.of(X)
            run = parts.sum(axis=1)
            parts *= secant(self.combined(of_odds.baseline + run, usual_amount) - baseline, run)[:, None]
            parts[:, self.amount] += self.power * (X[:, self.amount] - usual_amount)
            return parts

        return Parts(self.intercept + float(baseline[0]), of)

    def sql_steps(self, features: Sequence[SqlFeature]) -> list[sql.Step]:
        """The intermediate values of the log-odds, followed by the log-odds themselves."""
        log_odds = sql.added([sql.double(self.risk.intercept), *self.risk.sql_terms(features)])
        return [*self.risk.sql_steps(features), sql.Computed({_SQL_LOG_ODDS: log_odds})]

    def sql_terms(self, features: Sequence[SqlFeature]) -> list[str]:
        """One term for the risk, and one for the amount."""
        risk = sql.field(_SQL_LOG_ODDS)
        if self.by_probability:
            certain = [(f"{risk} > {_CERTAIN}", "0e0"), (f"{risk} < -{_CERTAIN}", risk)]
            risk = sql.case(certain, f"-LN(1e0 + EXP(-{risk}))")
        return [risk, f"{sql.double(self.power)} * {features[self.amount].value}"]

    def sql_risk(self, score: str) -> str:
        """The name under which ``sql_steps`` computes the log-odds."""
        return sql.field(_SQL_LOG_ODDS)

    def onnx_with_risk(self, graph: Graph, X: Tensor) -> tuple[Tensor, Tensor]:
        """The score and the log-odds, in an ONNX graph."""
        log_odds = risk = self.risk.onnx(graph, X)
        if self.by_probability:
            odds_against = graph("Exp", graph("Neg", graph("Abs", log_odds)))
            risk = graph("Sub", graph("Min", log_odds, 0.0), graph("Log", graph("Add", odds_against, 1.0)))
        both = graph.beside([risk, graph.columns(X, [self.amount])])
        return graph.affine(both, [1.0, self.power], self.intercept), log_odds

    def python(self) -> Call:
        """A call of ``times_amount_score``."""
        return Call(times_amount_score, **structs.asdict(self) | {"log_odds": self.risk.python()})


class _Terms(Separable, frozen=True):
    """A ``TimesAmount`` as a sum of terms, used only to print its formula and draw its shapes."""

    of_risk: Separable
    amount: int
    power: float

    @property
    def n_features(self) -> int:
        return self.of_risk.n_features

    def terms(self, X: Array) -> Floats:
        terms = self.of_risk.terms(X)
        terms[:, self.amount] += self.power * X[:, self.amount]
        return terms

    def formula_lines(self, feature: int, name: str, digits: int) -> list[tuple[str, str]]:
        lines = self.of_risk.formula_lines(feature, name, digits)
        return [*lines, (f"{self.power:+g}", f"* {name}, for the money at stake")] if feature == self.amount else lines


def times_amount_score(
    x: list[float], intercept: float, log_odds: Any, amount: int, power: float, by_probability: bool
) -> float:
    """The log of the row's odds or probability, plus the log of its amount."""
    risk = log_odds(x)
    if by_probability:
        risk = min(risk, 0) - math.log1p(math.exp(-abs(risk)))
    return float(intercept + risk + power * x[amount])
