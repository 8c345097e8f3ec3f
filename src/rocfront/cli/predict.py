"""``rocfront predict``."""

from pathlib import Path
from typing import Annotated

from rocfront.cli import options as o
from rocfront.cli.options import option
from rocfront.core.ground.errors import InputError, rate_of


def predict(
    model: o.ModelFile,
    data: o.Data,
    *,
    out: Annotated[Path | None, option("--out", "FILE", "Write here instead of to standard output.")] = None,
    force: o.Force = False,
    keep: Annotated[
        list[str] | None, option("--keep", "COLUMN", "Copy a column, such as an id. May be repeated.")
    ] = None,
    probability: o.Probability = False,
    prevalence: o.ProbabilityAt = None,
    explain: Annotated[int | None, option("--explain", "N", "Add the N columns that moved each score most.")] = None,
    reasons: Annotated[
        int | None, option("--reasons", "N", "Add up to N facts that pushed each row towards a flag.")
    ] = None,
    fill: o.Fill = False,
    written: o.Format,
) -> None:
    """Score rows with a saved model.

    Writes CSV headed score,prediction, with one row for each input row, in order. Columns are matched by name.

    \b
    Example:
      rocfront predict model.json new.csv --keep id --explain 2 --out decisions.csv
    """
    from rocfront.dataset.scoring import open_for, scoring_findings
    from rocfront.dataset.tally import Tally
    from rocfront.jobs.predict import Predictor
    from rocfront.model.file import read_model
    from rocfront.model.output import check_outputs, whole_file, whole_standard_output
    from rocfront.report.csv_rows import csv_header, csv_lines
    from rocfront.report.progress import showing_progress
    from rocfront.tables.options import ReadOptions

    reading = ReadOptions.of(**written)
    check_outputs({"table of predictions": out}, [model, *data], force=force)
    if out is not None and out.suffix.lower() in (".xlsx", ".xls", ".parquet", ".gz", ".json"):
        raise InputError(f"predict writes CSV, and {out} is named as another format. End it in .csv.")
    saved, tally = read_model(model).filling(fill), Tally()
    share = None if prevalence is None else rate_of("--prevalence", prevalence)
    has_alarms = saved.calendar is not None
    predictor = Predictor(saved, tuple(keep or ()), probability, share, explain, reasons, alarms=has_alarms)
    with whole_file(out) if out else whole_standard_output() as stream:
        with showing_progress(), open_for(saved, data, reading) as runner:
            for source in runner.table.sources:
                if source.chosen:
                    o.say(f"Reading {source.name}, {source.chosen}. --sheet names another.")
            stream.write(csv_header(predictor.header))
            for lines in predictor.run(runner, csv_lines, tally):
                stream.write(lines)
        o.warn(scoring_findings(saved, tally))
