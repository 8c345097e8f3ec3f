"""``rocfront predict``."""

from pathlib import Path

import typer


def predict(model: Path, data: Path) -> None:
    """Score rows with a saved model."""
    from rocfront.model.file import read_model
    from rocfront.tables.plain import matrix, read_columns

    saved = read_model(model)
    scores = saved.score(matrix(read_columns(data), saved.columns)).tolist()
    typer.echo(
        "\n".join(["score,prediction", *(f"{s!r},{saved.positive if s > 0 else saved.negative}" for s in scores)])
    )
