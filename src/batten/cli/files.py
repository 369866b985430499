"""The files that a command reads, and those that it may write."""

import glob
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import batten


@contextmanager
def opened(data: str, *options: Any) -> Iterator["batten.CSV"]:
    """`options` are those of `CSV`. A pipe is copied to disk, since data is read more than once."""
    if data != "-" and not Path(data).is_fifo():
        yield batten.CSV(data, *options)
        return
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "piped.csv")
        with sys.stdin.buffer if data == "-" else open(data, "rb") as pipe, copy.open("wb") as file:
            shutil.copyfileobj(pipe, file)
        try:
            yield batten.CSV(copy, *options)
        except ValueError as error:
            raise ValueError(str(error).replace(str(copy), "the piped input")) from None


def check_outputs(outputs: Sequence[Path | None], inputs: Sequence[str]) -> None:
    """Refuse, before any long work, a path that cannot be written or that is being read."""
    paths = [path.expanduser() for path in outputs if path is not None]
    if len({path.resolve() for path in paths}) < len(paths):
        raise ValueError(f"Two outputs would go to {paths[0]}. Give each its own file.")
    for path in paths:
        folder = path.resolve().parent
        if path.is_dir():
            raise ValueError(f"{path} is a folder. Give the name of a file to write.")
        if path.is_file() and any(_reads(pattern, path) for pattern in inputs):
            raise ValueError(f"{path} is an input of this command. Write to another file.")
        needed = [path] * path.exists() + [folder] * (path.is_file() or not path.exists())
        if not (folder.is_dir() and all(os.access(place, os.W_OK) for place in needed)):
            cause = "permission is denied" if folder.is_dir() else f"there is no folder {folder}"
            raise ValueError(f"{path} cannot be written: {cause}. Choose another path.")


def _reads(pattern: str, file: Path) -> bool:
    from batten.data import is_path

    given = Path("/dev/stdin" if pattern == "-" else pattern).expanduser()
    if given.is_dir():
        return is_path([str(file)]) and file.resolve().is_relative_to(given.resolve())
    matches = [given, *map(Path, glob.glob(str(given), recursive=True))]
    return any(match.exists() and match.samefile(file) for match in matches)
