"""``rocfront fit``."""

from pathlib import Path

import typer


def fit(
    data: Path,
    target: str | None = None,
    positive: str | None = None,
    max_fpr: float | None = None,
    out: Path | None = None,
) -> None:
    """Find the best rule for an objective."""
    from rocfront.analysis.fit import fit_table
    from rocfront.core.objectives import MaxFPR, MinCost
    from rocfront.model.file import write_model
    from rocfront.model.output import check_outputs

    check_outputs([out], [data])
    fitted = fit_table(data, target, positive, MinCost() if max_fpr is None else MaxFPR(max_fpr))
    if out:
        write_model(fitted.model, out)
    typer.echo(f"model            fpr {fitted.rule.fpr:.1%}  tpr {fitted.rule.tpr:.1%}")
    typer.echo(f"cross-validated  fpr {fitted.rates[0]:.1%}  tpr {fitted.rates[1]:.1%}")
