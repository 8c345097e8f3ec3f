"""A fitted rule that takes tables as they are, and the file that keeps it."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any, Never

import numpy as np
import pyarrow as pa

from rocfront.api.arguments import given_to, names, python_call, read_options, requested
from rocfront.api.frames import like
from rocfront.api.results import Evaluation, Menu, Reportable, draw
from rocfront.core.deciding.certificate import Certificate
from rocfront.core.deciding.objective import Objective
from rocfront.core.ground.arrays import Array, Floats
from rocfront.core.ground.errors import InputError, boolean, rate_of
from rocfront.core.ground.pickling import FORMAT_VERSION, public
from rocfront.core.learning.selection import Selection
from rocfront.core.measuring.cases import CLEARED, FLAGGED, UNDECIDED
from rocfront.dataset.scoring import open_for, scoring_findings
from rocfront.dataset.tally import Tally
from rocfront.jobs.certify import certify_table
from rocfront.jobs.choose import choose_model
from rocfront.jobs.evaluate import evaluate_table
from rocfront.jobs.menu import menu_of
from rocfront.jobs.opening import opened_for
from rocfront.jobs.predict import Predictor
from rocfront.jobs.short_path import ScoredRecord, ShortPath
from rocfront.jobs.surveying import EvaluateOptions
from rocfront.model.assessment import AlarmRates, Assessment
from rocfront.model.exports import exported
from rocfront.model.file import model_bytes, read_model, restored_model, to_plain
from rocfront.model.output import check_outputs, write_together
from rocfront.model.saved_model import Label, SavedModel
from rocfront.monitoring.requirements import Requirement
from rocfront.options.request import (
    ChoiceOptions,
    FileOptions,
    LimitOptions,
    ObjectiveOptions,
    Request,
    Share,
    refuse_unknown,
)
from rocfront.options.spelling import as_items
from rocfront.report import pages, text
from rocfront.report.findings import warn
from rocfront.report.summary import decision_summary, model_summary

_AS_A_WORD: Any = object()


@public
class Model(Reportable):
    """A fitted decision rule, as :func:`fit` and :func:`load` return it.

    The rule gives each row a score, and predicts the ``positive`` label where the score is above zero.

    Wherever a method takes ``data``, that is a path, a list of paths, a data frame, a mapping of columns, one
    record as a dict, a list of records, or a matrix. Columns are matched by name. A row that is unlike any in
    training has the score NaN and the label "undecided", unless ``fill`` is true.

    Examples
    --------
    >>> model = rf.fit("mail.csv", target="label", positive="spam", max_fpr=0.05)
    >>> model.predict("new_mail.csv")
    >>> model.save("model.json")
    """

    def __init__(self, saved: SavedModel) -> None:
        super().__init__(None)
        self._saved = saved
        self._short_path: ShortPath | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {"format": FORMAT_VERSION, "model": to_plain(self._saved)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_saved" in state:  # Formats 1 and 2 pickled the model's objects, and no version.
            model = to_plain(state["_saved"])
            state = {"format": 2 if "decision" in model else 1, "model": model}
        Model.__init__(self, restored_model(state["model"], state["format"]))

    @property
    def negative(self) -> Label:
        """The label of the negative class, which the rule does not flag."""
        return self._saved.labels.negative

    @property
    def positive(self) -> Label:
        """The label of the positive class, which the rule flags."""
        return self._saved.labels.positive

    @property
    def columns(self) -> list[str]:
        """The columns that the rule reads."""
        calendar = self._saved.calendar
        of_alarms = [calendar.name, *filter(None, [self._saved.series])] if calendar else []
        return list(dict.fromkeys([*self._saved.columns, *of_alarms]))

    @property
    def objective(self) -> Objective:
        """The objective that the threshold was chosen for, such as ``MaxFPR(0.05)``."""
        return self._saved.objective.restored()

    @property
    def threshold(self) -> float | dict[str, float]:
        """The threshold, or a mapping from each segment to its own.

        For a model that was fitted with ``score``, it is in that column's units. Otherwise it is 0, because the
        scores that the model returns have the threshold subtracted.
        """
        shown = decision_summary(self._saved)
        return shown.get("thresholds", shown["threshold"])

    @property
    def certificate(self) -> Certificate | None:
        """The record of the guarantee on the rule's limit, or None if it has no guarantee."""
        return self._saved.certificate

    @property
    def assessment(self) -> Assessment | None:
        """The confusion counts, the rates with their intervals, and the curve. Its ``source`` says which rows."""
        return self._saved.assessment

    @property
    def alarm_rates(self) -> AlarmRates | None:
        """The false alarms a day, the incidents caught and their delay on the latest rows, under ``max_alarms``."""
        return self._saved.alarm_rates

    @property
    def selection(self) -> Selection | None:
        """The candidate methods that were cross-validated and how each did, or None if there was no selection."""
        return self._saved.record.selection if self._saved.record else None

    def decision_function(self, data: Any, *, fill: bool = False, **reading: Any) -> Floats:
        """Compute the score of each row, which is above zero where the row is flagged.

        Parameters
        ----------
        data
            The rows to score, in any form that :class:`Model` lists.
        fill
            Also score the rows that are unlike any in training, by imputing their values.
        **reading
            Options for a file whose format is ambiguous, as for :func:`read_table`.

        Returns
        -------
        numpy.ndarray
            One score for each row. It is NaN for a row that cannot be scored.

        Examples
        --------
        >>> scores = model.decision_function("new_mail.csv")
        """
        if one := self._one(data, reading):
            return np.array([one.margin])
        return self._columns(Predictor(self._saved.filling(fill)), data, reading)["score"]

    def predict(self, data: Any, *, fill: bool = False, undecided: Any = _AS_A_WORD, **reading: Any) -> Array:
        """Predict the label of each row.

        Parameters
        ----------
        data
            The rows to score, in any form that :class:`Model` lists.
        fill
            Also score the rows that are unlike any in training, by imputing their values.
        undecided
            The value for a row that is in a grey zone or has no score. By default it is the word "undecided", which
            makes the array one of objects. To keep the labels' own type, give a value such as -1.
        **reading
            Options for a file whose format is ambiguous, as for :func:`read_table`.

        Returns
        -------
        numpy.ndarray
            One label for each row.

        Examples
        --------
        >>> model.predict("new_mail.csv")
        >>> model.predict({"links": 12, "length": 340})  # One record.
        """
        if one := self._one(data, reading):
            return self._labels(np.array([self._saved.answers[one.verdict]]), undecided)
        return self._labels(self._columns(Predictor(self._saved.filling(fill)), data, reading)["prediction"], undecided)

    def predict_frame(
        self,
        data: Any,
        probability: bool = False,
        reasons: int = 0,
        *,
        prevalence: float | None = None,
        fill: bool = False,
        **reading: Any,
    ) -> Any:
        """Return the scores and predictions as a data frame, with the columns of ``rocfront predict``.

        Parameters
        ----------
        data
            The rows to score. A pandas, polars or Arrow frame gives one of its own kind, and anything else gives
            pandas.
        probability
            Add the probability of the positive label.
        reasons
            Add up to this many of the columns that push each row towards the positive label.
        prevalence
            The share of positives at which the probabilities are to hold. By default it is the model's.
        fill
            Also score the rows that are unlike any in training, by imputing their values.
        **reading
            Options for a file whose format is ambiguous, as for :func:`read_table`.

        Returns
        -------
        DataFrame
            It has the index of ``data``. Its ``prediction`` has the labels' type, and is missing for an undecided
            row.

        Examples
        --------
        >>> loans.join(model.predict_frame(loans, probability=True, reasons=2))
        """
        saved = self._saved.filling(fill)
        with python_call():
            share = None if prevalence is None else rate_of("prevalence", prevalence)
            raises = saved.calendar is not None
            predictor = Predictor(saved, (), boolean("probability", probability), share, None, reasons or None, raises)
        columns = self._columns(predictor, data, reading)
        is_negative, is_positive = (columns["prediction"] == answer for answer in saved.answers[:2])
        places = pa.array(is_positive.astype(np.int8), mask=~(is_negative | is_positive))
        table = {name: pa.array(cells, from_pandas=True) for name, cells in columns.items()}
        return like(data, pa.table(table | {"prediction": pa.array([self.negative, self.positive]).take(places)}))

    def _one(self, data: Any, reading: Mapping[str, Any]) -> ScoredRecord | None:
        """One plain record, by the short path. Anything else, or anything odd in it, is read as a table."""
        record = data[0] if isinstance(data, list) and len(data) == 1 else data
        if reading or not isinstance(record, dict):
            return None
        if self._short_path is None:
            self._short_path = ShortPath.of(self._saved)
        return self._short_path.scored(record)

    def _labels(self, answers: Array, undecided: Any) -> Array:
        negative, positive, word = self._saved.answers
        verdicts = np.select([answers == negative, answers == positive], [CLEARED, FLAGGED], UNDECIDED)
        labels = [self.negative, self.positive]
        if undecided is _AS_A_WORD and not ((verdicts == UNDECIDED).any() or self._saved.decision.may_abstain):
            return np.array(labels)[verdicts]
        if undecided is _AS_A_WORD:
            return np.array([*labels, word], object)[verdicts]
        mixes_words_and_others = isinstance(undecided, str) != isinstance(self.positive, str)
        return np.array([*labels, undecided], object if mixes_words_and_others else None)[verdicts]

    def points(self, data: Any, *, fill: bool = False, **reading: Any) -> Floats:
        """Compute each row's total on a scorecard that was fitted with ``points``, ``odds`` or ``pdo``.

        Parameters
        ----------
        data
            The rows to score, in any form that :class:`Model` lists.
        fill
            Also score the rows that are unlike any in training, by imputing their values.
        **reading
            Options for a file whose format is ambiguous, as for :func:`read_table`.

        Returns
        -------
        numpy.ndarray
            One total for each row, which is higher for a safer row.

        Examples
        --------
        >>> card = rf.fit(loans, target="status", basis="scorecard", points=600)
        >>> card.points(loans)
        """
        if not self._saved.form.shows_points:
            raise InputError('Only a card on a lender\'s scale has a total. Fit with basis="scorecard" and points=600.')
        return self._columns(Predictor(self._saved.filling(fill)), data, reading)["points"]

    def alarms(self, data: Any, *, fill: bool = False, **reading: Any) -> Array:
        """Find the rows that raise an alarm, for a model that was fitted with ``max_alarms``.

        Parameters
        ----------
        data
            The readings, with their column of times.
        fill
            Also score the rows that are unlike any in training, by imputing their values.
        **reading
            Options for a file whose format is ambiguous, as for :func:`read_table`.

        Returns
        -------
        numpy.ndarray
            It holds 1 for each row that raises an alarm, and 0 for any other.

        Examples
        --------
        >>> model = rf.fit("pump.csv", target="fault", time="taken", max_alarms="2/day")
        >>> model.alarms("today.csv").sum()
        """
        with python_call():
            predictor = Predictor(self._saved.filling(fill), alarms=True)
        return self._columns(predictor, data, reading)["alarm"].astype(int)

    def probability(self, data: Any, *, prevalence: float | None = None, fill: bool = False, **reading: Any) -> Floats:
        """Estimate each row's probability of the positive label.

        A plain logistic regression gives that of its equation, and a lender's scale the one that it states. Any other
        rule's is calibrated on out-of-fold scores.

        Parameters
        ----------
        data
            The rows to score, in any form that :class:`Model` lists.
        prevalence
            The share of positives at which the probabilities are to hold. By default it is the model's.
        fill
            Also score the rows that are unlike any in training, by imputing their values.
        **reading
            Options for a file whose format is ambiguous, as for :func:`read_table`.

        Returns
        -------
        numpy.ndarray
            One probability for each row.

        Examples
        --------
        >>> model.probability("new_mail.csv", prevalence=0.02)
        """
        with python_call():
            share = None if prevalence is None else rate_of("prevalence", prevalence)
            predictor = Predictor(self._saved.filling(fill), probability=True, prevalence=share)
        return self._columns(predictor, data, reading)["probability"]

    def explain(self, data: Any, n: int = 3, *, fill: bool = False, **reading: Any) -> dict[str, Array]:
        """Find the columns that moved each row's score most, in either direction, as ``predict --explain`` does.

        Parameters
        ----------
        data
            The rows to score, in any form that :class:`Model` lists.
        n
            The number of columns to give for each row.
        fill
            Also score the rows that are unlike any in training, by imputing their values.
        **reading
            Options for a file whose format is ambiguous, as for :func:`read_table`.

        Returns
        -------
        dict of numpy.ndarray
            The arrays ``score``, ``prediction``, ``reason_1``, ``effect_1``, and so on, with an entry for each row.

        Examples
        --------
        >>> model.explain("new_mail.csv", n=2)["reason_1"]
        """
        with python_call():
            predictor = Predictor(self._saved.filling(fill), explain=n)
        return self._columns(predictor, data, reading)

    def reasons(self, data: Any, n: int = 4, *, fill: bool = False, **reading: Any) -> dict[str, Array]:
        """Find the reason codes that push each row towards the positive label, as ``predict --reasons`` does.

        Parameters
        ----------
        data
            The rows to score, in any form that :class:`Model` lists.
        n
            The greatest number of reasons to give for each row.
        fill
            Also score the rows that are unlike any in training, by imputing their values.
        **reading
            Options for a file whose format is ambiguous, as for :func:`read_table`.

        Returns
        -------
        dict of numpy.ndarray
            The arrays ``score``, ``prediction``, ``adverse_reason_1``, and so on. An entry is None where a row has
            no more reasons.

        Examples
        --------
        >>> model.reasons("new_mail.csv", n=2)["adverse_reason_1"]
        """
        with python_call():
            predictor = Predictor(self._saved.filling(fill), reasons=n)
        return self._columns(predictor, data, reading)

    def _columns(self, predictor: Predictor, data: Any, reading: dict[str, Any]) -> dict[str, Array]:
        one = self._one(data, reading) if predictor.probability or predictor.explain or predictor.reasons else None
        if one is not None:
            columns = predictor.columns(one.as_batch(self._saved))
            return {
                name: column.to_numpy(zero_copy_only=False)
                for name, column in zip(predictor.header, columns, strict=True)
            }
        tally = Tally()
        with python_call(), open_for(predictor.model, self._named(data), read_options(reading)) as runner:
            parts = list(
                predictor.run(runner, lambda columns: [c.to_numpy(zero_copy_only=False) for c in columns], tally)
            )
        warn(scoring_findings(predictor.model, tally))
        return {name: np.concatenate([part[j] for part in parts] or [[]]) for j, name in enumerate(predictor.header)}

    def _named(self, data: Any) -> Any:
        """A bare matrix with as many columns as the rule has holds them in the rule's order. A record is one row."""
        if isinstance(data, dict) and any(
            isinstance(cell, str) or not hasattr(cell, "__len__") for cell in data.values()
        ):
            return [data]
        if isinstance(data, list) and not data:
            return {name: [] for name in self.columns}
        if isinstance(data, np.ndarray) and data.shape[1:] == (len(self._saved.columns),):
            return dict(zip(self._saved.columns, data.T, strict=True))
        return data

    def evaluate(
        self,
        data: Any,
        y: Any = None,
        *,
        target: str | None = None,
        positive: Any = None,
        negative: Any = None,
        where: str | Iterable[str] | None = None,
        group: str | None = None,
        weight: str | None = None,
        weight_kind: str | None = None,
        amount: str | None = None,
        by: str | Iterable[str] | None = None,
        require: str | Iterable[str] | None = None,
        against: "str | os.PathLike[str] | Model | None" = None,
        time: str | None = None,
        time_format: str | None = None,
        every: str | None = None,
        unlabelled: str | None = None,
        prevalence: float | str | None = None,
        risk: str | None = None,
        progress: bool = False,
        **reading: Any,
    ) -> Evaluation:
        """Check the rule on new rows, as ``rocfront evaluate`` does.

        Parameters
        ----------
        data, y
            The rows. Their labels are ``y``, or the column ``target`` (by default the model's), or are absent.
        positive, negative, where, group, weight, weight_kind, amount
            As for ``rf.fit``. They default to the model's own.
        by
            Columns whose levels, or bands, are each measured.
        require
            Comparisons such as "tpr>=80%", which must hold in all the rows and in each level that has enough.
        against
            A column of scores, a model file or a ``Model`` to compare with.
        time, time_format, every
            A column of dates, how it is written, and the period: "day", "week", "month" or "quarter".
        unlabelled
            "negative" declares that a row without a label is a negative.
        prevalence
            Judge the calibration of the probabilities that are issued at this share of positives.
        risk
            A column of another model's probabilities, whose calibration is judged in place of this model's.
        progress
            Show progress on standard error.
        **reading
            Options for a file whose format is ambiguous, as for :func:`read_table`.

        Returns
        -------
        Evaluation
            Its ``verdict`` is "kept", "unclear" or "broken", and ``passed`` is false only for the last.

        Examples
        --------
        >>> model.evaluate("2025.csv", time="date", every="month", by="region").verdict
        'kept'
        """
        keywords = given_to(locals(), "self", "data", "y", "progress", *(each.name for each in fields(EvaluateOptions)))
        with python_call(progress):
            if not isinstance(against, str | os.PathLike | Model | None):
                raise InputError("against names a column or a model file, or is a Model. Add the values to the table.")
            other = against._saved if isinstance(against, Model) else against
            requirements = tuple(map(Requirement.of, as_items(require)))
            options = EvaluateOptions(
                by=names(by, data),
                require=requirements,
                against=other,
                time=next(iter(names(time, data)), None),
                time_format=time_format,
                every=every,
                unlabelled=unlabelled,
                prevalence=prevalence,
                risk=next(iter(names(risk, data)), None),
            )
            data, request = requested(self._named(data), y, keywords)
            with opened_for(self._saved, data, request) as runner:
                evaluation = evaluate_table(runner, self._saved, request, options)
        warn(evaluation.reading.warnings)
        return Evaluation(self._saved, evaluation)

    def frontier(self, *, guarantee: str | None = None, confidence: Share = None, own_thresholds: bool = False) -> Menu:
        """List limits on the false positive rate with what to expect of each, as ``rocfront choose MODEL`` does.

        The figures do not use the scores of the holdout rows, so a limit that you pick from the list can still be
        guaranteed by :meth:`choose`.

        Parameters
        ----------
        guarantee, confidence, own_thresholds
            These are as for :meth:`choose`.

        Returns
        -------
        Menu
            For each limit: whether it can be guaranteed, and the rates to expect.

        Examples
        --------
        >>> model.frontier().to_frame()[["max_fpr", "provable", "tpr", "precision"]]
        """
        keywords = {"guarantee": guarantee, "confidence": confidence, "own_thresholds": own_thresholds}
        with python_call():
            return Menu(menu_of(self._saved, Request.of(keywords)))

    def choose(
        self,
        objective: Objective | None = None,
        *,
        max_fpr: Share = None,
        min_tpr: Share = None,
        min_specificity: Share = None,
        min_sensitivity: Share = None,
        min_precision: Share = None,
        min_ppv: Share = None,
        min_npv: Share = None,
        max_flagged: Share = None,
        prevalence: Share = None,
        cost_fp: float | None = None,
        cost_fn: float | None = None,
        minimax: bool = False,
        youden: bool = False,
        f_beta: float | None = None,
        guarantee: str | None = None,
        confidence: Share = None,
        own_thresholds: bool = False,
        **unknown: Never,
    ) -> "Model":
        """Set another threshold on the same score, from the evidence that the model keeps. It needs no table.

        Parameters
        ----------
        objective
            An objective such as ``MaxFPR(0.02)``, in place of its keywords.
        max_fpr, min_tpr, min_specificity, min_sensitivity, min_precision, min_ppv, min_npv, max_flagged
            The limits, each as a share such as 0.05 or "5%", as for ``rf.fit``. Several may be given together.
        prevalence
            The share of positives at which a budget, a precision or an NPV is to hold.
        cost_fp, cost_fn, minimax, youden, f_beta
            An objective without a limit, as for ``rf.fit``.
        guarantee, confidence
            "exact", "average", "cross-validated" or "none"; and the chance that a limit holds. By default, the fit's.
        own_thresholds
            For a model that was fitted with ``per``: give each segment a threshold of its own.

        Returns
        -------
        Model
            With the new threshold, its certificate and its rates. It keeps the evidence, so it can choose again.

        Examples
        --------
        >>> model = rf.fit("mail.csv", target="label", frontier=True)
        >>> model.choose(max_fpr=0.02).save("chosen.json")
        """
        keywords = {name: value for name, value in locals().items() if name not in ("self", "unknown")}
        refuse_unknown(unknown, ChoiceOptions, LimitOptions)
        with python_call():
            saved = choose_model(self._saved, Request.of(keywords | unknown))
        warn(saved.record.current_warnings if saved.record and saved is not self._saved else ())
        return Model(saved)

    def certify(
        self,
        data: Any,
        y: Any = None,
        *,
        max_fpr: Share = None,
        min_tpr: Share = None,
        min_specificity: Share = None,
        min_sensitivity: Share = None,
        min_precision: Share = None,
        min_ppv: Share = None,
        min_npv: Share = None,
        max_flagged: Share = None,
        prevalence: Share = None,
        max_alarms: str | None = None,
        hold_off: Any = None,
        on_delay: Any = None,
        objective: Objective | None = None,
        confidence: float | None = None,
        target: str | None = None,
        positive: Any = None,
        negative: Any = None,
        where: str | Iterable[str] | None = None,
        group: str | None = None,
        weight: str | None = None,
        weight_kind: str | None = None,
        guarantee: str | None = None,
        per: str | Iterable[str] | None = None,
        own_thresholds: bool = False,
        time: str | None = None,
        independent: bool = False,
        card: Any = None,
        seed: int = 0,
        **reading: Any,
    ) -> "Model":
        """Set the threshold on new labelled rows, with a guarantee, as ``rocfront certify`` does.

        Parameters
        ----------
        data, y
            Rows that the model has never seen. Their labels are ``y``, or the column ``target``.
        max_fpr, min_tpr, min_specificity, min_sensitivity, min_precision, min_ppv, min_npv, max_flagged
            The limits, each as a share such as 0.05 or "5%", as for ``rf.fit``. Several may be given together.
        prevalence
            The share of positives at which a budget, a precision or an NPV is to hold.
        max_alarms, hold_off, on_delay
            A limit on false alarms, such as "2/day"; the time within which flags are one alarm; and the time for
            which every reading must be flagged to raise one.
        objective
            An objective such as ``MaxFPR(0.02)``, in place of its keywords. By default the limit is the model's own.
        guarantee, confidence
            "exact" or "average"; and the chance that the limit holds.
        target, positive, negative, where, group, weight, weight_kind, per, own_thresholds, time, independent, seed
            As for ``rf.fit``. They default to the model's own.
        card
            The exported scorecard, with its points edited.
        **reading
            Options for a file whose format is ambiguous, as for :func:`read_table`.

        Returns
        -------
        Model
            With the new threshold, its certificate and its rates on these rows.

        Examples
        --------
        >>> model.certify("site2.csv", max_fpr=0.02).save("site2.json")
        """
        keywords = given_to(locals(), "self", "data", "y", "card", groups=(FileOptions, ObjectiveOptions))
        with python_call():
            data, request = requested(self._named(data), y, keywords)
            with opened_for(self._saved, data, request) as runner:
                saved, read = certify_table(runner, self._saved, request, card)
        warn(read.warnings)
        return Model(saved)

    def export(
        self,
        format: str,
        *,
        dialect: str | None = None,
        table: str | None = None,
        schema: str | None = None,
        keep: str | Iterable[str] | None = None,
        probability: bool = False,
        prevalence: float | None = None,
        fill: bool = False,
        iso_dates: bool = False,
        reasons: int | None = None,
    ) -> Any:
        """Export the rule so that it runs without rocfront, as ``rocfront export`` does.

        Parameters
        ----------
        format
            One of "sql", "python", "onnx" and "scorecard".
        dialect
            For SQL: "sqlite", "duckdb", "postgres", "mysql", "bigquery", "snowflake", "spark" or "tsql". By default
            the query runs in SQLite, DuckDB and PostgreSQL.
        table, schema
            For SQL: the table to score, by default "data", and its schema.
        keep
            For SQL: more columns to select, such as an id.
        probability
            Add the probability of the positive label.
        prevalence
            The share of positives at which the probabilities are to hold. By default it is the model's.
        fill
            Also score the rows that are unlike any in training, by imputing their values.
        iso_dates
            For SQL and ONNX: dates will be typed or in ISO format, although those in training were not.
        reasons
            For SQL and Python: add this many of the columns that push a row most towards the positive label.

        Returns
        -------
        str or bytes
            The SQL or Python source, the scorecard as CSV, or the bytes of the ONNX model.

        Examples
        --------
        >>> query = model.export("sql", dialect="postgres", table="mail", keep="id")
        """
        with python_call():
            found = exported(
                self._saved.filling(fill),
                format,
                dialect=dialect,
                table=table,
                schema=schema,
                keep=tuple(map(str, as_items(keep))) or None,
                iso_dates=iso_dates or None,
                reasons=reasons or None,
                probability=probability,
                prevalence=None if prevalence is None else rate_of("prevalence", prevalence),
            )
        warn(found.findings)
        return found.content

    def save(self, path: str | os.PathLike[str], *, force: bool = False) -> None:
        """Write the model as a JSON file, which :func:`load` and the commands read.

        Parameters
        ----------
        path
            The file to write. It appears whole or not at all.
        force
            Overwrite the file even if it is not an unedited model file.

        Examples
        --------
        >>> model.save("model.json")
        """
        with python_call():
            check_outputs({"model": Path(path)}, force=force)
        write_together({Path(path): model_bytes(self._saved)})

    def plot(self, ax: Any = None, *, kind: str = "curve") -> Any:
        """Draw one of the report's figures.

        Parameters
        ----------
        ax
            The matplotlib axes to draw on. By default a new figure is made.
        kind
            "curve" is the trade-off curve, "zoom" a closer view of it, "scores" the scores of each class, and
            "prevalence" the predictive values at each prevalence. "precision", "benefit" and "calibration" are
            available where those were measured.

        Returns
        -------
        matplotlib.axes.Axes
            The axes that were drawn on.

        Examples
        --------
        >>> model.plot(kind="scores").figure.savefig("scores.png")
        """
        return draw(ax, kind, self._saved, pages.recorded_assessment(self._saved))

    def summary(self, *, verbose: bool = False) -> str:
        """Describe the rule, its guarantee and its rates, as ``rocfront fit`` does.

        Parameters
        ----------
        verbose
            Add the whole formula, the candidate methods and the curve.

        Returns
        -------
        str
            The text that the command prints.

        Examples
        --------
        >>> print(model.summary(verbose=True))
        """
        return text.model_text(self._saved, verbose=verbose)

    def to_dict(self) -> dict[str, Any]:
        """Return the rule, its certificate and the record of its fit as plain data.

        Returns
        -------
        dict
            The object that ``rocfront fit --json`` prints.

        Examples
        --------
        >>> model.to_dict()["options"]
        """
        return to_plain(model_summary(self._saved))

    def _page(self) -> bytes:
        return pages.model_page(self._saved)


def save(model: Any, path: str | os.PathLike[str], *, force: bool = False) -> None:
    """Write a model as a JSON file, which :func:`load` and the commands read.

    Parameters
    ----------
    model
        A :class:`Model`, or one of rocfront's fitted two-class estimators.
    path
        The file to write. It appears whole or not at all.
    force
        Overwrite the file even if it is not an unedited model file.

    Examples
    --------
    >>> rf.save(rf.LogisticClassifier().fit(X, y), "model.json")
    """
    if not isinstance(model, Model) and not hasattr(model, "_as_saved"):
        raise InputError(
            f"A {type(model).__name__} is code, and a model file holds only data. Save a rocfront model or estimator; "
            "keep any other with its own library's tools."
        )
    (model if isinstance(model, Model) else Model(model._as_saved())).save(path, force=force)


def load(path: str | os.PathLike[str]) -> Model:
    """Read a model file. It is plain data, so reading one runs no code.

    Parameters
    ----------
    path
        A file that :func:`save`, :meth:`Model.save` or a command wrote.

    Returns
    -------
    Model
        The saved rule. An estimator that was saved also comes back as a ``Model``.

    Examples
    --------
    >>> rf.load("model.json").predict("new_mail.csv")
    """
    return Model(read_model(Path(path)))
