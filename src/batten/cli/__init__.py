"""The `batten` command. Results go to standard output, and everything else to standard error."""

import sys
import warnings
from typing import Any

from batten.cli.commands import app

BAD_INPUT = 2


def main() -> None:
    """Run the command that `sys.argv` gives, and exit with its status."""
    warnings.showwarning = _show_warning
    try:
        app(prog_name="batten")
    except (ValueError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(BAD_INPUT)


def _show_warning(message: Warning | str, *where: Any, **more: Any) -> None:
    print("Warning:", *str(message).split(), file=sys.stderr)
