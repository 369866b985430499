"""The commands and their options."""

from typing import Annotated

import typer

import batten

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


@app.callback()
def _batten() -> None:
    """Fit generalized additive models to CSV and Parquet files."""


@app.command()
def fit(
    data: str,
    formula: list[str],
    family: Annotated[str, typer.Option()] = "gaussian",
    method: Annotated[str, typer.Option()] = "REML",
    weights: Annotated[str | None, typer.Option()] = None,
) -> None:
    """Fit a model and print it."""
    formulas = formula if formula[1:] else formula[0]
    print(batten.gam(formulas, data, family=family, method=method, weights=weights))
