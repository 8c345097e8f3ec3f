"""Run benchmarks, each in a process of its own, and write their tables into docs/benchmarks.md."""

import argparse
import re
import subprocess
import sys
from pathlib import Path

PAGE = Path(__file__).parents[1] / "docs" / "benchmarks.md"
ON_PUBLIC_DATA = [
    "default",
    "selection",
    "small",
    "minimax",
    "accuracy",
    "detection",
    "columns",
    "money",
    "deployment",
    "unusual",
    "guarantee",
    "sentences",
    "choose",
    "readable",
    "doubles",
    "wild",
]
ALL = [
    "frontier",
    "fit",
    "files",
    "ionosphere",
    "wide",
    "rows",
    "uncertainty",
    "audit",
    "alarms",
    "monitor",
    "clinic",
    *ON_PUBLIC_DATA,
]


def publish(name, tables):
    """Each table replaces the one after the next ``<!-- name -->`` mark."""
    mark, page = f"<!-- {name} -->\n", PAGE.read_text(encoding="utf-8")
    if page.count(mark) != len(tables):
        sys.exit(f"{name} printed {len(tables)} tables, and {PAGE.name} has {page.count(mark)} marks for them.")
    PAGE.write_text(re.sub(rf"{mark}(\|.*\n)*", lambda _: f"{mark}{tables.pop(0)}\n", page), encoding="utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(ALL)}; by default all that can run")
    parser.add_argument("--data", type=Path, help="the folder of public data sets; see docs/benchmarks.md")
    asked = parser.parse_args()
    for name in asked.names or ALL:
        if name not in ALL:
            parser.error(f"there is no benchmark {name!r}")
        if name in ON_PUBLIC_DATA and asked.data is None:
            print(f"Skipping {name}, which needs the data sets: make bench DATA=folder\n")
            continue
        data = [str(asked.data)] if name in ON_PUBLIC_DATA else []
        code = f"import sys; from benchmarks.{name} import main; main(*sys.argv[1:])"
        printed = subprocess.run([sys.executable, "-c", code, *data], stdout=subprocess.PIPE, text=True, check=True)
        print(printed.stdout, end="", flush=True)
        publish(name, printed.stdout.strip().split("\n\n"))
