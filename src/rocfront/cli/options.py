"""Options that several commands share, and the plumbing around a command's work."""

import inspect
import sys
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias, get_args

import typer

from rocfront.options.declaration import Option, Section, options_of
from rocfront.options.request import DaskOptions, FileOptions, LimitOptions, Request
from rocfront.options.spelling import flag

if TYPE_CHECKING:
    from rocfront.core.ground.findings import Finding


def option(flag: str, metavar: str | None, text: str, section: Section = Section.MAIN) -> Any:
    """A Typer option whose help is exactly ``text``, with no default value appended, listed under ``section``."""
    return typer.Option(flag, metavar=metavar, help=text, show_default=False, rich_help_panel=section)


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
Json = Annotated[bool, option("--json", None, "Print one JSON object instead of text.", Section.OUTPUT)]
Report = Annotated[Path | None, option("--report", "FILE", "Write a report, as one HTML file.")]
Plot = Annotated[Path | None, option("--plot", "FILE", "Draw the curves, as .png, .svg or .pdf.", Section.OUTPUT)]
Force = Annotated[
    bool, option("--force", None, "Overwrite a file even if it was edited, or is of another kind.", Section.OUTPUT)
]
Fill = Annotated[bool, option("--fill", None, "Score rows unlike any in training, instead of leaving them undecided.")]
Probability = Annotated[bool, option("--probability", None, "Add the probability of the positive label.")]
ProbabilityAt = Annotated[
    str | None, option("--prevalence", "RATE", "The share of positives for --probability. Default: the model's.")
]


def flags(*chosen: str | type, **other_help: str) -> dict[str, Option]:
    """The declared options that a command takes: by keyword, by whole group, or with help of the command's own."""
    declared = options_of(Request) | options_of(DaskOptions)
    found: dict[str, Option] = {}
    for each in chosen:
        found |= {each: declared[each]} if isinstance(each, str) else options_of(each)
    return found | {keyword: replace(declared[keyword], help=text) for keyword, text in other_help.items()}


Given: TypeAlias = dict[str, Any]
Format = Annotated[Given, flags(FileOptions)]
Limits = Annotated[Given, flags(LimitOptions)]
NewRows = Annotated[
    Given,
    flags(
        *("target", "positive", "negative", "where", "group", "weight", "weight_kind"),
        target="The labels. Default: the model's column. Or none.",
        positive="For a model of --normal-only: the label of unusual rows.",
    ),
]
Labelled = Annotated[Given, flags("target", "positive", "negative", "where")]


def declared(keyword: str) -> Any:
    """The Typer option of one declared option."""
    return _typer_option(keyword, options_of(Request)[keyword])


def _typer_option(keyword: str, declaration: Option) -> Any:
    return option(flag(keyword), declaration.metavar, declaration.help, declaration.section)


Confidence = Annotated[str | None, declared("confidence")]
OwnThresholds = Annotated[bool, declared("own_thresholds")]


def with_groups_expanded(command: Callable[..., None]) -> Callable[..., None]:
    """Replace each parameter that is annotated with ``flags`` by those flags. It receives their values as a dict."""
    parameters, groups = [], {}
    for parameter in inspect.signature(command).parameters.values():
        if get_args(parameter.annotation)[:1] != (Given,):
            parameters.append(parameter.replace(kind=parameter.KEYWORD_ONLY))
            continue

        groups[parameter.name] = get_args(parameter.annotation)[1]
        for name, each in groups[parameter.name].items():
            annotation = Annotated[each.typed, _typer_option(name, each)]  # type: ignore[name-defined]
            default = False if each.typed is bool else None
            parameters.append(inspect.Parameter(name, parameter.KEYWORD_ONLY, default=default, annotation=annotation))

    @wraps(command)
    def expanded(**arguments: Any) -> None:
        for group, names in groups.items():
            arguments[group] = {name: arguments.pop(name) for name in names}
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
