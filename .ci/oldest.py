"""Write a pip constraint for each least version that pyproject.toml declares."""

import re
import sys
import tomllib
from itertools import chain
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text("utf-8"))["project"]
extras = project["optional-dependencies"]
for requirement in chain(project["dependencies"], *extras.values()):
    if bounded := re.fullmatch(r"([\w-]+)(?:\[.*\])?>=(.+)", requirement):
        sys.stdout.write(f"{bounded[1]}=={bounded[2]}\n")


# The tests hand scikit-learn a polars frame, and its least version cannot read those of polars 2.
sys.stdout.write("polars<2\n")
