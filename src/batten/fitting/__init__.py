"""From a user's arguments and a source of rows to a `Fit`."""

from batten.fitting.passes import Passes, fit_source, prepared, report_faults, report_missing
from batten.fitting.progress import progress_bar
from batten.fitting.specification import Specification, specify

__all__ = [
    "Passes",
    "Specification",
    "fit_source",
    "prepared",
    "progress_bar",
    "report_faults",
    "report_missing",
    "specify",
]
