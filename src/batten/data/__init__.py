"""The one way for data to enter: any source becomes checked chunks of columns."""

from batten.data.batches import Batches, LocalBatches
from batten.data.columns import Chunk, Column, Labels, Numbers, Selection, Times, Want
from batten.data.csv_file import CSV
from batten.data.files import is_path
from batten.data.levels import level_key, sort_levels
from batten.data.opening import open_source
from batten.data.relabel import as_labels
from batten.data.source import Source
from batten.data.threads import in_parallel, serial_blas

__all__ = [
    "CSV",
    "Batches",
    "Chunk",
    "Column",
    "Labels",
    "LocalBatches",
    "Numbers",
    "Selection",
    "Source",
    "Times",
    "Want",
    "as_labels",
    "in_parallel",
    "is_path",
    "level_key",
    "open_source",
    "serial_blas",
    "sort_levels",
]
