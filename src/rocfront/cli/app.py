"""The list of commands, and how their errors and warnings become messages and exit statuses."""

import copy
import gc
import os
import signal
import sys
import warnings
from collections.abc import Callable
from functools import wraps
from importlib.abc import MetaPathFinder
from typing import Annotated, Any, NoReturn

import typer
from typer.core import TyperCommand, TyperOption

from rocfront._version import __version__
from rocfront.cli import certify, choose, compare, demo, evaluate, export, fit, inspect, markers, plan, predict
from rocfront.cli.options import with_groups_expanded
from rocfront.core.ground.errors import InputError, RocfrontWarning
from rocfront.options.declaration import Section

COMMANDS: list[Callable[..., None]] = [
    demo.demo,
    inspect.inspect,
    markers.markers,
    fit.fit,
    choose.choose,
    predict.predict,
    evaluate.evaluate,
    certify.certify,
    compare.compare,
    export.export,
    plan.plan,
]

# A list of up to this many arguments and options fits on one screen, and needs no headings.
SHORT_LIST = 14

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"rocfront {__version__}")
        raise typer.Exit


@app.callback()
def rocfront(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Two-class decisions whose two errors matter unequally.

    Exit status: 0 on success, 1 when a check fails, 2 on bad input.

    \b
    Example:
      rocfront fit patients.csv --target ill --max-fpr 5% --out model.json
    """


def _fail(message: str, status: int = 2) -> NoReturn:
    typer.echo(f"Error: {message}", err=True)
    raise typer.Exit(status)


def _show_warning(message: Warning | str, *details: Any, **more: Any) -> None:
    typer.echo(f"Warning: {message}", err=True)


def _guarded(command: Callable[..., None]) -> Callable[..., None]:
    """Turn bad input and a failing system into one message and an exit status."""

    @wraps(command)
    def run(**arguments: Any) -> None:
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("default", RocfrontWarning)
                warnings.showwarning = _show_warning
                command(**arguments)
                sys.stdout.flush()
        except InputError as error:
            _fail(str(error))
        except BrokenPipeError:
            _abandon_output()
            raise typer.Exit(141) from None
        except OSError as error:
            if error.filename is None:
                _abandon_output()
            _fail(f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror or error}.")
        except MemoryError:
            _fail("There is not enough memory. Leave out columns with --ignore, or use a simpler --basis.")
        except KeyboardInterrupt:
            _fail("Interrupted.", 130)

    return run


def _abandon_output() -> None:
    """Point standard output at the null device, so that Python's flush at exit does not fail and print an error."""
    if sys.stdout is sys.__stdout__:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)


class _Command(TyperCommand):
    """A command with headings in its help, and a stricter parser."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        """List the options under their headings. Typer does so itself only when it draws boxes with rich."""
        parameters = self.get_params(ctx)
        if len(parameters) <= SHORT_LIST:
            super().format_options(ctx, formatter)
            return

        for heading in ("Arguments", *Section):
            records = [each.get_help_record(ctx) for each in parameters if _heading_of(each) == heading]
            if records:
                with formatter.section(heading):
                    formatter.write_dl(records)

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Refuse an option that takes one value and is given two, where the parser would keep the last."""
        single = [each for each in self.params if isinstance(each, TyperOption) and not (each.multiple or each.is_flag)]
        collecting = copy.copy(self)
        collecting.params = [_repeatable(each) if each in single else each for each in self.params]
        given = collecting.make_parser(ctx).parse_args(list(args))[0]

        for option in single:
            values = list(dict.fromkeys(given.get(option.name or "") or ()))
            if len(values) > 1:
                _fail(f"{option.opts[0]} is given twice, as {values[0]} and as {values[1]}. Give it once.")
        return super().parse_args(ctx, args)


def _heading_of(parameter: Any) -> str:
    if parameter.param_type_name == "argument":
        return "Arguments"
    return getattr(parameter, "rich_help_panel", None) or Section.OUTPUT  # Only --help has no section.


def _repeatable(option: Any) -> Any:
    other = copy.copy(option)
    other.multiple = True
    return other


for _command in COMMANDS:
    app.command(cls=_Command)(_guarded(with_groups_expanded(_command)))


class _WithoutUnused(MetaPathFinder):
    """Blocks pandas and scikit-learn, which no command uses but Arrow and LightGBM would spend time importing."""

    def find_spec(self, name: str, *details: Any) -> None:
        if name in ("pandas", "sklearn"):
            raise ModuleNotFoundError(f"The command line runs without {name}.", name=name)


def main() -> None:
    """The entry point of the ``rocfront`` program: set up the process, and run the command."""
    sys.meta_path.insert(0, _WithoutUnused())
    # Being told to stop cleans up as Ctrl-C does.
    for name in ("SIGTERM", "SIGHUP"):
        # Windows has no SIGHUP, and under nohup it stays ignored.
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) != signal.SIG_IGN:
            signal.signal(getattr(signal, name), signal.default_int_handler)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    # The commands use the cores through threads of their own. BLAS's would only spin beside them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make many objects and little garbage; searching them, as they come and at exit, takes a tenth of a second.
    gc.set_threshold(100_000)
    try:
        app(prog_name="rocfront")
    finally:
        gc.freeze()
