"""The commands and their options. Nothing heavy is imported until one of them runs."""

import json
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

import batten
from batten.cli.files import check_outputs, opened

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _option(metavar: str | None, text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=text)


class Interval(StrEnum):
    confidence = "confidence"
    prediction = "prediction"


Text = str | None
Data = Annotated[
    str,
    typer.Argument(metavar="DATA", help="A CSV or Parquet file, folder or glob; - for piped CSV."),
]
Weights = Annotated[Text, _option("COLUMN", "The column of the rows' weights.")]
Out = Annotated[Path | None, _option("FILE", "Write here: CSV, or .parquet or .json by its name.")]
Json = Annotated[bool, _option(None, "Give JSON.", "--json")]
Separator = Annotated[Text, _option("CHAR", r"CSV: the mark between cells, such as ';' or '\t'.")]
Decimal = Annotated[Text, _option("CHAR", "CSV: the decimal mark, '.' or ','.")]
DateFormat = Annotated[Text, _option("FORMAT", "CSV: how dates are written, such as %d/%m/%Y.")]
Encoding = Annotated[Text, _option("NAME", "CSV: such as cp1252 or utf-16. Unset, UTF-8.")]
Skip = Annotated[int | None, _option("N", "CSV: the number of lines above the column names.")]


def _show_version(wanted: bool) -> None:
    if wanted:
        print("batten", batten.__version__)
        raise typer.Exit


@app.callback()
def _batten(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_show_version)
    ] = False,
) -> None:
    """Generalized additive models and densities, from CSV and Parquet files of any size.

    \b
    Examples:
      batten fit bikes.csv "bikers ~ weather + s(hour)" --family negbin --save bikes.batten
      batten predict bikes.batten new.csv --interval prediction
      batten density bikes.csv temp --plot temp.png
    """


@app.command()
def fit(
    data: Data,
    formula: Annotated[
        list[str],
        typer.Argument(metavar="FORMULA...", help="As in R's mgcv; one for each linear predictor."),
    ],
    family: Annotated[str, _option("NAME", "Such as poisson, binomial or negbin.")] = "gaussian",
    link: Annotated[Text, _option("NAME", "Such as log. Unset, the family's usual one.")] = None,
    method: Annotated[str, _option("NAME", "REML, ML, GCV or AIC.")] = "REML",
    weights: Weights = None,
    basis: Annotated[Text, _option("CODE", "The bs of terms that name none, such as ps.")] = None,
    select: Annotated[bool, _option(None, "Let smooths shrink to nothing.", "--select")] = False,
    gamma: Annotated[float, _option("NUMBER", "Above 1 gives smoother fits.")] = 1.0,
    knots: Annotated[
        list[str] | None, _option("COLUMN=A,B", "Knots, or the two ends. Once for each column.")
    ] = None,
    report: Annotated[Path | None, _option("FILE.html", "Write summary, plots and checks.")] = None,
    save: Annotated[Path | None, _option("FILE", "Save the model, for `batten predict`.")] = None,
    as_json: Json = False,
    separator: Separator = None,
    decimal: Decimal = None,
    date_format: DateFormat = None,
    encoding: Encoding = None,
    skip: Skip = None,
) -> None:
    """Fit a model and print its summary.

    \b
    Examples:
      batten fit bikes.csv "bikers ~ weather + s(hour)" --family negbin --report bikes.html
      batten fit bikes.csv "bikers ~ s(hour, bs='cc')" --knots hour=0,24 --json
      batten fit "trips/*.parquet" "minutes ~ s(km)" "~ s(km)" --family gaussian_ls
    """
    check_outputs([report, save], [data])
    with opened(data, separator, decimal, date_format, encoding, skip) as source:
        model = batten.gam(
            formula if formula[1:] else formula[0],
            source,
            family=family,
            link=link,
            method=method,
            weights=weights,
            basis=basis,
            select=select,
            gamma=gamma,
            knots=dict(map(_column_knots, knots or ())),
        )
        if save:
            model.save(save)
        if report:
            model.report(report, source)
    summary = model.summary()
    print(json.dumps(summary.to_dict(), indent=2) if as_json else summary)


def _column_knots(text: str) -> tuple[str, list[str]]:
    column, _, values = text.rpartition("=")
    if not column:
        raise ValueError(f"--knots takes a column and its values, as in hour=0,24, not {text!r}.")
    return column, values.split(",")


@app.command()
def predict(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="A saved model or stream.")],
    data: Data,
    se: Annotated[bool, _option(None, "Add standard errors.", "--se")] = False,
    interval: Annotated[
        Interval | None, _option(None, "Add limits for the mean, or for a new observation.")
    ] = None,
    level: Annotated[float, _option("NUMBER", "The coverage of the interval.")] = 0.95,
    out: Out = None,
    as_json: Json = False,
    separator: Separator = None,
    decimal: Decimal = None,
    date_format: DateFormat = None,
    encoding: Encoding = None,
    skip: Skip = None,
) -> None:
    """Predict each row of DATA, in order.

    A row with a missing value gives empty cells.

    \b
    Examples:
      batten predict bikes.batten new.csv --interval prediction --level 0.8
      zcat huge.csv.gz | batten predict bikes.batten - --se --out predictions.parquet
    """
    from batten.cli import tables

    check_outputs([out], [data, model])
    loaded = batten.load(model)
    if isinstance(loaded, batten.DensityResult):
        raise ValueError(f"{model} holds a density. Give a model from `batten fit --save`.")
    if isinstance(loaded, batten.StreamingGAM) and not loaded.is_solved:
        raise ValueError(f"{model} holds a stream with too few rows to solve. Feed it more.")
    fitted = loaded if isinstance(loaded, batten.GAM) else loaded.model
    with opened(data, separator, decimal, date_format, encoding, skip) as source:
        tables.write(tables.predictions(fitted, source, se, interval, level), out, as_json)


@app.command()
def density(
    data: Data,
    column: Annotated[
        list[str], typer.Argument(metavar="COLUMN...", help="One column of numbers, or two.")
    ],
    xl: Annotated[float | None, _option("NUMBER", "The lowest possible value.")] = None,
    xr: Annotated[float | None, _option("NUMBER", "The highest possible value.")] = None,
    bins: Annotated[int | None, _option("N", "Unset, it follows from the data.")] = None,
    weights: Weights = None,
    plot: Annotated[Path | None, _option("FILE.png", "Draw it; also .svg or .pdf.")] = None,
    out: Out = None,
    as_json: Json = False,
    separator: Separator = None,
    decimal: Decimal = None,
    date_format: DateFormat = None,
    encoding: Encoding = None,
    skip: Skip = None,
) -> None:
    """Estimate a density, and give it at the middle of each bin.

    \b
    Examples:
      batten density bikes.csv windspeed --xl 0 --plot wind.png --out wind.csv
      batten density bikes.csv temp humidity --json
    """
    from batten.cli import tables
    from batten.storage import replacing

    check_outputs([plot, out], [data])
    if plot and plot.suffix.lower() not in (".png", ".svg", ".pdf", ".jpg"):
        raise ValueError(f"--plot takes a file that ends in .png, .svg, .pdf or .jpg, not {plot}.")
    with opened(data, separator, decimal, date_format, encoding, skip) as source:
        chosen = column if column[1:] else column[0]
        result = batten.density_estimate(source, bins, xl, xr, weights=weights, column=chosen)
    if plot:
        with replacing(plot) as file:
            result.plot().savefig(file, format=plot.suffix[1:], dpi=150)
    tables.write([tables.on_grid(result)], out, as_json)
