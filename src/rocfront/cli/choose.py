"""``rocfront choose``."""

from pathlib import Path
from typing import Annotated

from rocfront.cli import options as o
from rocfront.cli.options import option
from rocfront.core.ground.errors import InputError
from rocfront.options.request import ChoiceOptions, Request


def choose(
    model: o.ModelFile,
    *,
    given: Annotated[o.Given, o.flags(ChoiceOptions)],
    out: Annotated[Path | None, option("--out", "FILE", "Write the model with the chosen threshold.")] = None,
    report: o.Report = None,
    force: o.Force = False,
    json: o.Json = False,
) -> None:
    """Pick another point on a model's curve, without the table.

    Without an objective it prints a menu of caps, with what to expect of each. With one, it keeps the score and sets
    a new threshold, which is proved on the rows that the fit held out. Looking at the menu does not spoil that proof.

    \b
    Examples:
      rocfront choose model.json
      rocfront choose model.json --max-fpr 2% --out chosen.json
    """
    from rocfront.jobs.choose import choose_model
    from rocfront.jobs.menu import menu_of
    from rocfront.model.file import model_bytes, read_model
    from rocfront.model.output import check_outputs
    from rocfront.options.objectives import stated_objective
    from rocfront.report.pages import model_page
    from rocfront.report.summary import model_summary
    from rocfront.report.text import chosen_text, menu_text

    request = Request.of(given)
    check_outputs({"model": out, "report": report}, [model], force=force)
    saved = read_model(model)
    if stated_objective(request, saved.objective.restored()) is None:
        if out is not None or report is not None:
            raise InputError(
                "Give the objective to choose by, such as --max-fpr 2%. Without --out, this shows the menu."
            )
        menu = menu_of(saved, request)
        o.show(menu, menu_text(menu), as_json=json)
        return

    chosen = choose_model(saved, request)
    o.warn(chosen.record.current_warnings if chosen.record else ())
    o.write_all({out: lambda: model_bytes(chosen), report: lambda: model_page(chosen, out)})
    o.show(model_summary(chosen), chosen_text(chosen), as_json=json)
    if out is None and not json:
        o.say("The rule was not saved. Add --out chosen.json to keep it.")
