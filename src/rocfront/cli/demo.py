"""``rocfront demo``."""

from pathlib import Path
from typing import Annotated

import typer

from rocfront.cli import options as o
from rocfront.cli.options import option
from rocfront.options.request import Request


def demo(
    out: Annotated[Path, option("--out", "DIR", "The folder to write into. Default: rocfront-demo.")] = Path(
        "rocfront-demo"
    ),
    force: o.Force = False,
) -> None:
    """Run the main job on built-in radar data.

    Finds a rule that flags bad returns with at most 5% false alarms, guaranteed; then compares the linear and
    the kernel frontier over 20 splits. Writes the data, the model, a report and two pictures.

    \b
    Example:
      rocfront demo --out first-try
    """
    from rocfront.core.ground.errors import InputError
    from rocfront.datasets import IONOSPHERE_CREDIT, ionosphere_path
    from rocfront.jobs.compare import compare_table
    from rocfront.jobs.fit import fit_table
    from rocfront.jobs.opening import opened
    from rocfront.jobs.settings import Settings
    from rocfront.model.file import model_bytes
    from rocfront.model.output import check_outputs
    from rocfront.report.pages import comparison_image, model_image, model_page
    from rocfront.report.progress import showing_progress
    from rocfront.report.text import comparison_text, model_text

    out.mkdir(parents=True, exist_ok=True)
    data, request = out / "ionosphere.csv", Request(target="Class", positive=("bad",), max_fpr=0.05)
    if not force and data.is_file() and data.read_bytes() not in (b"", ionosphere_path().read_bytes()):
        raise InputError(f"{data} exists, and is not the demo's. Choose another folder, or pass --force to replace it.")
    check_outputs({"model": out / "model.json", "report": out / "report.html"}, force=force)
    for name in ("curve.png", "comparison.png"):
        check_outputs({"picture": out / name}, force=force)

    o.write_all({data: ionosphere_path().read_bytes})
    with showing_progress(), opened(data, request) as runner:
        model = fit_table(runner, Settings.of(request), baselines=True)
        comparison = compare_table(runner, request, {"linear": "pareto", "kernel": "kernel"}, 20, 0.05)
    transcript = [
        IONOSPHERE_CREDIT,
        f"$ rocfront fit {data} --target Class --positive bad --max-fpr 5%",
        model_text(model),
        f"$ rocfront compare {data} --method pareto --method kernel",
        comparison_text(comparison, brief=True),
    ]
    typer.echo("\n\n".join(transcript) + "\n")
    o.write_all(
        {
            out / "model.json": lambda: model_bytes(model),
            out / "curve.png": lambda: model_image(
                model, "Ionosphere: flagging bad radar returns, with at most 5% false alarms"
            ),
            out / "comparison.png": lambda: comparison_image(comparison, "png"),
            out / "report.html": lambda: model_page(model, out / "model.json"),
        }
    )
