"""Write a pip constraint for each least version that pyproject.toml declares."""

import re
import sys
import tomllib
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text("utf-8"))["project"]
extras = project["optional-dependencies"]
for requirement in [*project["dependencies"], *extras["dask"], *extras["onnx"], *extras["stats"]]:
    name, least = re.fullmatch(r"([\w-]+)(?:\[.*\])?>=(.+)", requirement).groups()
    sys.stdout.write(f"{name}=={least}\n")


# The tests hand scikit-learn a polars frame, and its least version cannot read those of polars 2.
sys.stdout.write("polars<2\n")
