"""Options that several commands share, and the plumbing around a command's work."""

import inspect
import sys
from collections.abc import Callable, Iterable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypedDict, get_args, is_typeddict

import typer

if TYPE_CHECKING:
    from rocfront.core.ground.findings import Finding


def option(flag: str, metavar: str | None, text: str) -> Any:
    """A Typer option whose help is exactly ``text``, with no default value appended."""
    return typer.Option(flag, metavar=metavar, help=text, show_default=False)


Data = Annotated[
    list[Path],
    typer.Argument(
        metavar="DATA",
        help="Tables: text, Parquet, Feather, Excel, Stata, SPSS, SAS, ARFF or JSON; or - for standard input.",
        readable=False,
    ),
]
ModelFile = Annotated[
    Path, typer.Argument(metavar="MODEL", help="A model file written by fit or certify.", readable=False)
]
Json = Annotated[bool, option("--json", None, "Print one JSON object instead of text.")]
Report = Annotated[Path | None, option("--report", "FILE", "Write a report, as one HTML file.")]
Plot = Annotated[Path | None, option("--plot", "FILE", "Draw the curves, as .png, .svg or .pdf.")]
Force = Annotated[bool, option("--force", None, "Replace a file even if it is no earlier output of this kind.")]
Seed = Annotated[int | None, option("--seed", "N", "Chooses the splits and samples. Default: 0.")]

Target = Annotated[
    str | None, option("--target", "COLUMN", "The labels. Default: the last column, if it has two values.")
]
NewTarget = Annotated[str | None, option("--target", "COLUMN", "The labels. Default: the model's column. Or none.")]
Positive = Annotated[
    str | None, option("--positive", "LABEL", "The label to flag. Default: such as 1, yes or fraud; else the rarer.")
]
NewPositive = Annotated[
    str | None, option("--positive", "LABEL", "For a model of --normal-only: the label of unusual rows.")
]
Negative = Annotated[
    list[str] | None,
    option("--negative", "LABEL", "Use only rows with this label or the positive one. May be repeated."),
]
Where = Annotated[
    list[str] | None, option("--where", "TEST", "Use only rows such as site=north or 'age>=50'. May be repeated.")
]
Group = Annotated[
    str | None, option("--group", "COLUMN", "Rows with one value here stay together. Default: a repeating id. Or none.")
]
Categorical = Annotated[
    list[str] | None, option("--categorical", "COLUMN", "Read a column as levels. May be repeated.")
]
Independent = Annotated[
    bool, option("--independent", None, "Take the rows as independent, even if neighbours look alike.")
]
Fill = Annotated[
    bool, option("--fill", None, "Fill gaps and new levels that training never had, in place of undecided.")
]
Probability = Annotated[bool, option("--probability", None, "Add the probability of the positive label.")]
ProbabilityAt = Annotated[
    str | None, option("--prevalence", "RATE", "The share of positives for --probability. Default: the model's.")
]
KeepCase = Annotated[
    list[str] | None, option("--keep-case", "COLUMN", "Keep its levels AA and Aa apart. May be repeated.")
]
Text = Annotated[list[str] | None, option("--text", "COLUMN", "Use the words of free text. May be repeated.")]
Ignore = Annotated[list[str] | None, option("--ignore", "COLUMN", "Leave a column out. May be repeated.")]

Confidence = Annotated[str | None, option("--confidence", "LEVEL", "The chance that the limit holds. Default: 95%.")]

Per = Annotated[str | None, option("--per", "COLUMN", "Keep the cap, floor or budget in every level of this column.")]
OwnThresholds = Annotated[bool, option("--own-thresholds", None, "Give each segment a threshold of its own.")]


class Limits(TypedDict):
    """The flags that state an objective with a promise in it."""

    max_fpr: Annotated[str | None, option("--max-fpr", "RATE", "Flag at most this share of negatives: 0.05 or 5%.")]
    min_tpr: Annotated[
        str | None, option("--min-tpr", "RATE", "Catch at least this share of positives. With --max-fpr: a grey zone.")
    ]
    min_specificity: Annotated[str | None, option("--min-specificity", "RATE", "The same as --max-fpr of 1 - RATE.")]
    min_sensitivity: Annotated[str | None, option("--min-sensitivity", "RATE", "The same as --min-tpr.")]
    min_precision: Annotated[str | None, option("--min-precision", "RATE", "At least this share of flags are right.")]
    min_ppv: Annotated[str | None, option("--min-ppv", "RATE", "The same as --min-precision.")]
    min_npv: Annotated[str | None, option("--min-npv", "RATE", "At least this share of cleared rows are right.")]
    max_flagged: Annotated[str | None, option("--max-flagged", "RATE", "Flag at most this share of all rows.")]
    max_alarms: Annotated[str | None, option("--max-alarms", "N/day", "At most so many false alarms. It takes --time.")]
    hold_off: Annotated[
        str | None, option("--hold-off", "TIME", "A flag this soon after another does not ring. Default: 30min.")
    ]
    prevalence: Annotated[
        str | None,
        option("--prevalence", "RATE", "The share of positives in use: for costs, a budget, precision or NPV."),
    ]


class Objectives(Limits):
    """The flags that state any objective: those of ``Limits``, and those that promise nothing."""

    cost_fp: Annotated[float | None, option("--cost-fp", "COST", "What a false positive costs. Default: 1.")]
    cost_fn: Annotated[float | None, option("--cost-fn", "COST", "What a false negative costs. Default: 1.")]
    minimax: Annotated[bool, option("--minimax", None, "Make tpr and tnr equal, and as great as possible.")]
    youden: Annotated[bool, option("--youden", None, "Make tpr + tnr as great as possible.")]
    cut_off: Annotated[
        float | None, option("--cut-off", "VALUE", "With --score: judge this cut-off. The value itself is flagged.")
    ]


class Format(TypedDict):
    """The flags that say how a file is written."""

    delimiter: Annotated[
        str | None, option("--delimiter", "CHAR", "comma, semicolon, tab, bar, spaces, or a character.")
    ]
    decimal: Annotated[str | None, option("--decimal", "MARK", "point or comma.")]
    encoding: Annotated[str | None, option("--encoding", "NAME", "Such as utf-8, utf-16 or cp1252.")]
    header: Annotated[str | None, option("--header", "LINE", "The line that holds the names; or yes, or no.")]
    sheet: Annotated[
        str | None, option("--sheet", "NAME", "A workbook's sheet, by name or number. Default: the largest.")
    ]
    na: Annotated[
        list[str] | None,
        option("--na", "TEXT", "Another spelling of a gap; COLUMN=TEXT for one column. May be repeated."),
    ]
    quotes: Annotated[
        str | None, option("--quotes", "STYLE", "double (default), backslash, or none if quotes are just text.")
    ]


def with_groups_expanded(command: Callable[..., None]) -> Callable[..., None]:
    """A parameter whose type is a TypedDict stands for that dict's flags, and receives their values."""
    parameters, groups = [], {}
    for parameter in inspect.signature(command).parameters.values():
        if not is_typeddict(parameter.annotation):
            parameters.append(parameter.replace(kind=parameter.KEYWORD_ONLY))
            continue
        groups[parameter.name] = parameter.annotation.__annotations__
        for name, kind in groups[parameter.name].items():
            default = False if get_args(kind)[0] is bool else None
            parameters.append(inspect.Parameter(name, parameter.KEYWORD_ONLY, default=default, annotation=kind))

    @wraps(command)
    def expanded(**arguments: Any) -> None:
        for group, flags in groups.items():
            arguments[group] = {name: arguments.pop(name) for name in flags}
        command(**arguments)

    vars(expanded)["__signature__"] = inspect.Signature(parameters)
    expanded.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return expanded


def warn(findings: "Iterable[Finding]") -> None:
    """Show warnings, with their flags as they are typed."""
    from rocfront.report.findings import warn as issue

    issue(findings, str)


def say(message: str) -> None:
    """Tell the user something that is not the result."""
    typer.echo(message, err=True)


def show(result: Any, text: str, *, as_json: bool) -> None:
    """Print a command's result to standard output: ``result`` as JSON if asked, or else ``text``."""
    if as_json:
        from rocfront.model.file import to_json
        from rocfront.report.findings import worded

        sys.stdout.buffer.write(to_json(worded(result)))
    else:
        typer.echo(text)


def write_all(files: dict[Path | None, Any]) -> None:
    """Make each content that has a path, and write them all or none."""
    from rocfront.model.output import write_together

    write_together({path: make() for path, make in files.items() if path is not None})
    for path in filter(None, files):
        say(f"Wrote {path}")
