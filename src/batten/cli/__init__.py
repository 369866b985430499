"""The `batten` command. Results go to standard output, and everything else to standard error."""

import gc
import io
import sys
import warnings
from typing import Any

from batten.cli.commands import app

_BAD_INPUT = 2
# Searching the libraries' objects for cycles, as they load and at exit, takes a third of a run.
_RARELY = 200_000


def main() -> None:
    """Run the command that `sys.argv` gives, and exit with its status."""
    gc.set_threshold(_RARELY)
    warnings.showwarning = _show_warning
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Flushed at once, a closed pipe is met inside Typer, which then exits quietly.
        sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)
    try:
        app(prog_name="batten")
    except (ValueError, OSError, MemoryError) as error:
        cause = str(error)
        if isinstance(error, OSError) and error.filename:
            cause = f"{error.filename}: {error.strerror}."
        print("Error:", cause, file=sys.stderr)
        sys.exit(_BAD_INPUT)
    finally:
        gc.freeze()


def _show_warning(message: Warning | str, *where: Any, **more: Any) -> None:
    print("Warning:", *str(message).split(), file=sys.stderr)
