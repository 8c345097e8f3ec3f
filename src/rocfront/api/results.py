"""Summaries as Python returns them: their data as attributes, text in a terminal, and HTML in a notebook."""

import os
from pathlib import Path
from typing import Any

from rocfront.api.arguments import axes, python_call
from rocfront.api.frames import frame_of
from rocfront.core.ground.errors import InputError, one_of
from rocfront.jobs.compare import Comparison as ComparisonData
from rocfront.jobs.evaluate import Evaluation as EvaluationData
from rocfront.jobs.markers import MarkerStudy
from rocfront.jobs.menu import Menu as MenuData
from rocfront.jobs.plan import Plan as PlanData
from rocfront.jobs.plan import StudySize
from rocfront.model.assessment import Assessment
from rocfront.model.file import to_plain
from rocfront.model.output import check_outputs, write_together
from rocfront.model.reading import Reading
from rocfront.model.saved_model import SavedModel
from rocfront.report import pages, text
from rocfront.report.findings import worded


class Summary:
    """The result of a job. ``summary`` gives it as text and ``to_dict`` as plain data, whose fields are attributes."""

    def __init__(self, data: Any) -> None:
        self._data = data

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in getattr(self._data, "__struct_fields__", ()):
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        return worded(getattr(self._data, name))

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *getattr(self._data, "__struct_fields__", ())]

    def summary(self) -> str:
        """The text that the matching command prints."""
        raise NotImplementedError

    def to_dict(self) -> dict[str, Any]:
        """The data that the matching command prints with ``--json``."""
        return to_plain(worded(self._data))

    def __repr__(self) -> str:
        return self.summary()


class Reportable(Summary):
    """A summary that also has an HTML report, which a notebook displays."""

    def _page(self) -> bytes:
        raise NotImplementedError

    def report(self, path: str | os.PathLike[str] | None = None, *, force: bool = False) -> str:
        """Return the HTML report, and write it to ``path`` if given. Overwriting any other file takes ``force``."""
        page = self._page()
        if path is not None:
            with python_call():
                check_outputs({"report": Path(path)}, force=force)
            write_together({Path(path): page})
        return page.decode()

    def _repr_html_(self) -> str:
        from rocfront.report.html import in_notebook

        return in_notebook(self.report())


class Inspection(Summary):
    """How a table was read: ``rows``, ``classes``, ``columns``, ``files``, ``warnings``."""

    _data: Reading

    def summary(self) -> str:
        """The table's format, classes and columns, as ``rocfront inspect`` prints them."""
        return text.reading_text(self._data)

    def to_frame(self) -> Any:
        """A pandas frame with a row for each column."""
        return frame_of(self.to_dict()["columns"])


class Evaluation(Reportable):
    """A model on new rows: ``verdict``, ``passed``, ``failures``, ``doubts``, ``tp``, ``fp``, ``tn``, ``fn``, ``tpr``,
    ``fpr``, ``cap``, ``flagged``, ``by``, ``periods`` and ``drift``."""

    def __init__(self, model: SavedModel, data: EvaluationData) -> None:
        super().__init__(data)
        self._model = model

    def summary(self) -> str:
        """The verdict, the rates and the drift, as ``rocfront evaluate`` prints them."""
        return text.evaluation_text(self._model, self._data)

    def to_frame(self, table: str | None = None) -> Any:
        """One table as a pandas frame: "periods", "by", "deciles", "drift" or "checks".

        By default it is the periods if there are any, or else the subgroups, or else one row of the totals.
        """
        found = self.to_dict()
        by = [
            {"column": name, "level": level} | part
            for name, own in found.get("by", {}).items()
            for level, part in own.items()
        ]
        tables = {"periods": [{"period": each["period"]} | each for each in found.get("periods", [])], "by": by}
        if table is None:
            return frame_of(tables["periods"] or by or [found])
        tables |= {name: found.get(name) or [] for name in ("deciles", "drift", "checks")}
        return frame_of(tables[one_of("table", table, tables)])

    def _page(self) -> bytes:
        return pages.evaluation_page(self._model, self._data)

    def plot(self, ax: Any = None, *, kind: str = "curve") -> Any:
        """Draw one of the plots of ``Model.plot`` for these rows; or "periods", the limited rate over time."""
        if isinstance(kind, str) and kind == "periods":
            from rocfront.report.period_plots import period_drawings

            if not self._data.periods:
                raise InputError("This evaluation has no periods. Evaluate with `time` and `every`.")
            return next(iter(period_drawings(self._model, self._data).values()))(axes(ax))
        if self._data.assessment is None:
            raise InputError("A plot takes labelled rows of both classes, and these are not.")
        return draw(ax, kind, self._model, self._data.assessment)


class Menu(Summary):
    """A model's caps: ``points``, with ``max_fpr``, ``provable``, ``tpr``, ``fpr``, ``precision``, ``flagged``."""

    _data: MenuData

    def summary(self) -> str:
        """The menu as ``rocfront choose`` prints it."""
        return text.menu_text(self._data)

    def to_frame(self) -> Any:
        """A pandas frame with a row for each cap."""
        return frame_of(self.to_dict()["points"])


class Plan(Summary):
    """The rows that a guarantee or a study takes: ``parts``, each with its ``rows``, and ``rows_in_all``."""

    _data: PlanData | StudySize

    def summary(self) -> str:
        """The plan as ``rocfront plan`` prints it."""
        return text.planned_text(self._data)

    def to_frame(self) -> Any:
        """A pandas frame with a row for each test, or for each class of a study."""
        return frame_of(self.to_dict()["parts"])


class Comparison(Reportable):
    """Methods on the same splits. Each of ``methods`` has a ``name``, ``tpr``, ``auc``, ``curve`` and ``points``."""

    _data: ComparisonData

    def summary(self) -> str:
        """The methods ranked by true positive rate, as ``rocfront compare`` prints them."""
        return text.comparison_text(self._data)

    def to_frame(self) -> Any:
        """A pandas frame with a row for each method."""
        return frame_of(self.to_dict()["methods"])

    def _page(self) -> bytes:
        return pages.comparison_page(self._data)

    def plot(self, ax: Any = None, *, zoom: bool = False) -> Any:
        """Draw the curves on matplotlib axes, and return the axes."""
        from rocfront.report.plots import plot_comparison

        return plot_comparison(axes(ax), self._data, zoom=zoom)


class Markers(Reportable):
    """Each column assessed alone as a diagnostic test: ``markers`` has the results by name, and ``best`` a name."""

    _data: MarkerStudy

    def summary(self) -> str:
        """The tables that ``rocfront markers`` prints."""
        return text.markers_text(self._data)

    def to_frame(self) -> Any:
        """A pandas frame with a row for each marker."""
        return frame_of({"marker": name} | result for name, result in self.to_dict()["markers"].items())

    def _page(self) -> bytes:
        return pages.markers_page(self._data)

    def plot(self, ax: Any = None, *, zoom: bool = False) -> Any:
        """Overlay the best eight curves on matplotlib axes, and return the axes."""
        from rocfront.report.plots import plot_markers

        return plot_markers(axes(ax), self._data, zoom=zoom)


def draw(ax: Any, kind: str, model: SavedModel, known: Assessment) -> Any:
    """Draw the plot named by ``kind`` from the assessment ``known``, and return the axes."""
    from rocfront.report.plots import drawings

    available = drawings(model, known)
    if not isinstance(kind, str) or kind not in available:
        raise InputError(
            f'kind must be "curve", "zoom", "scores" or "prevalence"; or "precision", "benefit" or "calibration" where '
            f"those were measured. Got {kind!r}."
        )
    return available[kind](axes(ax))
