"""The pages' examples run in order: ``python`` and ``sh`` blocks must succeed, ``pycon`` blocks are doctests, and a
``text`` block quotes the commands before it. A ``shell`` block is not run."""

import doctest
import re
import shlex
from pathlib import Path

import pytest
import typer.main

import rocfront as rf
from rocfront.cli.app import app
from tests.helpers import run

ROOT = Path(__file__).parents[1]
PAGES = {
    str(p.relative_to(ROOT)): p.read_text("utf-8") for p in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
}
BLOCK = re.compile(r"^```(python|pycon|sh|text)\n(.*?)^```", re.MULTILINE | re.DOTALL)
COMMANDS = typer.main.get_command(app).commands


def squeezed(text):
    return " ".join(text.split())


@pytest.mark.parametrize("page", [page for page, text in PAGES.items() if BLOCK.search(text)])
@pytest.mark.slow
def test_the_examples_run(page):
    names, printed = {}, ""
    for language, code in BLOCK.findall(PAGES[page]):
        if language == "python":
            exec(code, names)
        elif language == "pycon":
            example = doctest.DocTestParser().get_doctest(code, names, page, page, 0)
            assert not doctest.DocTestRunner().run(example, clear_globs=False).failed
            names = example.globs
        elif language == "sh":
            commands = [(shlex.split(line, comments=True)[1:], "# exits 1" in line) for line in code.splitlines()]
            printed = "\n".join(run(*words, status=int(fails)).out for words, fails in commands)
        else:
            # Whole lines, in their order. A line of dots stands for any that are left out.
            remaining = iter(map(squeezed, printed.splitlines()))
            quoted = [squeezed(line) for line in code.splitlines() if line.strip(" .")]
            assert [line for line in quoted if line not in remaining] == [], printed


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for name, _, anchor in (link.partition("#") for link in re.findall(r"\]\(([^):]+)\)", PAGES[page])):
        target = (ROOT / page).parent / name if name else ROOT / page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_an_example_and_every_option_is_in_the_manual(name):
    assert re.search(rf"Examples?:\s+rocfront {name}\b", run(name, "--help").out)
    assert f"\n## {name}\n" in PAGES[str(Path("docs/commands.md"))]
    flags = [flag for parameter in COMMANDS[name].params for flag in parameter.opts if flag.startswith("--")]
    assert [flag for flag in flags if not re.search(rf"{flag}(?![\w-])", PAGES[str(Path("docs/commands.md"))])] == []


def test_every_public_name_is_in_the_manual():
    assert [
        name
        for name in rf.__all__
        if name != "__version__"
        if not re.search(rf"`(rf\.)?{name}[`(.]", PAGES[str(Path("docs/python.md"))])
    ] == []
