"""A column that was read as numbers, or worked out from them, as a factor."""

from dataclasses import replace

import pandas as pd

from batten.data.cells import labelled, time_texts
from batten.data.columns import Column, Labels, Times
from batten.data.levels import number_text


def as_labels(column: Column) -> Labels:
    """The levels are spelt as they would be had the column been read as labels."""
    if isinstance(column, Labels):
        return column
    codes, distinct = pd.factorize(column.values)
    if isinstance(column, Times):
        return labelled(codes, time_texts(replace(column, values=distinct)))
    if column.boolean:
        return labelled(codes, [str(bool(value)).upper() for value in distinct])
    return labelled(codes, [number_text(value) for value in distinct])
