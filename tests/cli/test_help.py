"""``--help`` lists a long run of options under headings, with the ones that most people need first."""

import re
from dataclasses import fields
from typing import get_args

import pytest
import typer.main

from rocfront.cli.app import app
from rocfront.options.declaration import Section
from rocfront.options.request import DaskOptions, Request
from tests.helpers import run

COMMANDS = typer.main.get_command(app).commands


def flags_by_heading(command):
    """What a reader sees: each unindented line that ends in a colon, and the flags that start the lines below it."""
    _, *parts = re.split(r"^(\S.*):\n", run(command, "--help").out, flags=re.MULTILINE)
    listed = (re.findall(r"^  (?:-\w, )?(--[\w-]+)", text, re.MULTILINE) for text in parts[1::2])
    return {heading: flags for heading, flags in zip(parts[::2], listed, strict=True) if flags}


def test_fit_starts_with_the_few_options_that_most_people_need():
    heading, flags = next(iter(flags_by_heading("fit").items()))
    assert heading == "Main options"
    assert flags == ["--target", "--positive", "--max-fpr", "--min-tpr", "--frontier", "--out", "--report"]


def test_fit_shows_every_heading_in_the_declared_order():
    assert list(flags_by_heading("fit")) == list(Section)


@pytest.mark.parametrize("command", COMMANDS)
def test_every_option_is_listed_once(command):
    listed = [flag for flags in flags_by_heading(command).values() for flag in flags]
    accepted = [flag for parameter in COMMANDS[command].params for flag in parameter.opts if flag.startswith("--")]
    assert sorted(listed) == sorted([*accepted, "--help"])


@pytest.mark.parametrize("command", COMMANDS)
def test_no_heading_has_more_options_than_fit_on_a_screen(command):
    assert max(map(len, flags_by_heading(command).values())) <= 15


@pytest.mark.parametrize("command", ["certify", "compare", "evaluate", "inspect", "markers", "predict"])
def test_commands_that_read_tables_share_the_heading_of_the_file_format(command):
    assert flags_by_heading(command)[Section.FILE_FORMAT] == flags_by_heading("fit")[Section.FILE_FORMAT]


def test_an_option_with_a_commands_own_help_keeps_its_heading():
    assert "--guarantee" in flags_by_heading("certify")["Guarantee"]


def test_a_short_list_has_no_headings():
    assert list(flags_by_heading("demo")) == ["Options"]


def test_every_declared_flag_names_its_heading():
    declared = (*fields(Request), *fields(DaskOptions))
    without = [each.name for each in declared if not isinstance(get_args(each.type)[-1], Section)]
    assert without == ["objective"]  # Only Python has it.


@pytest.mark.parametrize("command", COMMANDS)
def test_help_is_plain_text(command):
    assert re.fullmatch(r"[ -~\n]+", run(command, "--help").out)
