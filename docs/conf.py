"""Sphinx's configuration for ``make docs``, which builds the manual and the API reference as a site.

The source folder is the repository's root, so that a relative link means the same on the site as in the repository.
The home page is README.md, and the sidebar is made from docs/index.md. The site loads nothing from the network.
"""

import re
import shutil
from pathlib import Path

from docutils import nodes
from latex2mathml.converter import convert
from pygments.lexers.special import TextLexer
from sphinx.util import logging

import rocfront

project = "rocfront"
release = rocfront.__version__
html_title = f"rocfront {release}"
html_theme = "furo"
html_show_copyright = False
html_copy_source = False
html_math_renderer = "mathml"

extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.autosummary", "sphinx.ext.napoleon"]
root_doc = "README"
include_patterns = ["README.md", "CHANGELOG.md", "docs/**", "src/rocfront/datasets/CREDITS.md"]
exclude_patterns = [".*", "build", "docs/templates"]
templates_path = [str(Path(__file__).with_name("templates"))]

myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 6
smartquotes = False  # It would turn the two hyphens of a flag into a dash.

default_role = "literal"
autodoc_typehints = "none"  # Most are Any, or NumPy's long unions. The docstrings say what a parameter takes.
autodoc_member_order = "groupwise"
# Roc and roc must not share a file on systems that ignore the case of names.
autosummary_filename_map = {
    f"rocfront.{name}": f"rocfront.{name}-class"
    for name in rocfront.__all__
    if name != name.lower() and name.lower() in rocfront.__all__
}
napoleon_google_docstring = False
napoleon_use_param = False  # Keeps parameters that share a description on one line.
napoleon_custom_sections = [("Attributes", "params_style")]
napoleon_use_rtype = False


def add_sidebar(app, page, source):
    """Give the home page a hidden table of contents for each heading of docs/index.md, with the pages linked there."""
    if page != root_doc:
        return
    contents = Path(app.confdir, "index.md")
    app.env.note_dependency(str(contents))

    _, *parts = re.split(r"^## (.*)\n", contents.read_text("utf-8"), flags=re.MULTILINE)
    source[0] += "\n```{toctree}\n:hidden:\n\ndocs/index\n```\n"
    for heading, text in zip(parts[::2], parts[1::2], strict=True):
        links = re.findall(r"^- \[(.+?)\]\((.+?)\.md\)", text, re.MULTILINE)
        entries = "\n".join(f"{title} <docs/{path}>" for title, path in links)
        source[0] += f"\n```{{toctree}}\n:hidden:\n:caption: {heading}\n\n{entries}\n```\n"


def skip_foreign_members(app, what, name, member, skip, options):
    """Leave out what a class inherits from another library, whose docstrings link to that library's own manual."""
    if what == "module":
        return None
    function = getattr(member, "fget", None) or getattr(member, "func", member)
    is_inherited_builtin = hasattr(member, "__objclass__") and not member.__objclass__.__module__.startswith("rocfront")
    module = getattr(function, "__module__", None) or "rocfront"
    if is_inherited_builtin or (callable(function) and not module.startswith("rocfront")):
        return True
    return None


def check_reference(app, environment):
    """Warn of each public name that docs/reference.md leaves out."""
    documented = environment.domains["py"].objects
    for name in rocfront.__all__:
        if f"rocfront.{name}" not in documented:
            logging.getLogger(__name__).warning("rocfront.%s is public. Add it to docs/reference.md.", name)


def write_inline_math(translator, node):
    """Write a formula as MathML, which browsers draw without a script."""
    translator.body.append(convert(node.astext()))
    raise nodes.SkipNode


def write_display_math(translator, node):
    """Write a formula that stands on its own line. A wide one scrolls."""
    translator.body.append(f'<div class="math">{convert(node.astext(), display="block")}</div>')
    raise nodes.SkipNode


def add_index_page(app, error):
    """Copy the home page to the name that web servers look for."""
    home = Path(app.outdir, f"{root_doc}.html")
    if error is None and home.exists():
        shutil.copyfile(home, home.with_name("index.html"))


def setup(app):
    """Register the functions above."""
    app.add_lexer("diagram", TextLexer)
    app.add_html_math_renderer("mathml", (write_inline_math, None), (write_display_math, None))
    app.connect("source-read", add_sidebar)
    app.connect("autodoc-skip-member", skip_foreign_members)
    app.connect("env-check-consistency", check_reference)
    app.connect("build-finished", add_index_page)
