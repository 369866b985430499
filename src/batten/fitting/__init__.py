"""From a user's arguments and a source of rows to a `Fit`."""

from batten.fitting.passes import fit_source, report_missing
from batten.fitting.progress import progress_bar
from batten.fitting.specification import Specification, specify

__all__ = ["Specification", "fit_source", "progress_bar", "report_missing", "specify"]
