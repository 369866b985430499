"""The file itself. Nothing in it is compressed, so it cannot stand for more than its own size."""

import io
import json
import os
import zipfile
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy

from batten.storage.atomic import replacing
from batten.storage.catalogue import MIGRATIONS, VERSION, Document
from batten.storage.codec import Decoder, Encoder

MOST_BYTES = 16 * 2**30
MOST_DOCUMENT_BYTES = 128 * 2**20
_DOCUMENT, _ARRAY = "model.json", "arrays/{}.npy"


def save(value: Any, path: str | os.PathLike[str]) -> None:
    encoder = Encoder()
    root = encoder.encode(value)
    Decoder(encoder.objects, encoder.arrays).decode(root)  # never write what could not be read
    header = {"format": "batten", "version": VERSION, "written_by": metadata.version("batten")}
    contents = {"root": root, "objects": encoder.objects, "arrays": len(encoder.arrays)}
    text = json.dumps(header | contents, separators=(",", ":"))
    _check_size(len(text), len(text) + sum(array.nbytes for array in encoder.arrays))
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_DOCUMENT), text)
        for index, array in enumerate(encoder.arrays):
            with archive.open(_ARRAY.format(index), "w", force_zip64=True) as entry:
                npy.write_array(entry, array, version=(1, 0), allow_pickle=False)


def load(path: str | os.PathLike[str], kinds: tuple[type, ...]) -> Any:
    """The object in the file, which must be of one of these kinds."""
    with Path(path).expanduser().open("rb") as file:
        try:
            archive = zipfile.ZipFile(file)
            document = _document(archive, os.fstat(file.fileno()).st_size)
            if document["version"] <= VERSION:
                return _contents(archive, document, kinds)
        except Exception as error:  # damage shows up as nearly any error, wherever it is first met
            cause = "it is nested too deeply" if isinstance(error, RecursionError) else error
            raise ValueError(
                f"{path} is damaged, or is not a saved batten model: {cause!s:.200}. "
                "Copy the file again, or save the model anew."
            ) from error
    raise ValueError(
        f"{path} has format version {document['version']}, from a newer batten. This one "
        f"reads up to version {VERSION}. Upgrade batten to load it."
    )


def _document(archive: zipfile.ZipFile, file_size: int) -> Document:
    entries = archive.infolist()
    if _DOCUMENT not in archive.namelist():
        raise ValueError(f"it holds no {_DOCUMENT}")
    if any(entry.compress_type != zipfile.ZIP_STORED for entry in entries):
        raise ValueError("it has compressed entries, which batten never writes")
    if sum(max(entry.file_size, entry.compress_size) for entry in entries) > file_size:
        raise ValueError("its entries claim more bytes than it has")
    _check_size(archive.getinfo(_DOCUMENT).file_size, file_size)
    match json.loads(archive.read(_DOCUMENT)):
        case {"format": "batten", "version": int(version)} as document if version > 0:
            return dict(document)
    raise ValueError(f"its {_DOCUMENT} names no batten format version")


def _contents(archive: zipfile.ZipFile, document: Document, kinds: tuple[type, ...]) -> Any:
    for migrate in MIGRATIONS[document["version"] - 1 :]:
        document = migrate(document)
    arrays = [_array(archive.read(_ARRAY.format(i))) for i in range(document["arrays"])]
    value = Decoder(document["objects"], arrays).decode(document["root"])
    if not isinstance(value, kinds):
        raise ValueError(f"it holds only a {type(value).__name__}")
    return value


def _array(content: bytes) -> np.ndarray:
    """`np.load` would take the memory that the header asks for before it looked at the data."""
    stream = io.BytesIO(content)
    npy.read_magic(stream)
    shape, by_columns, dtype = npy.read_array_header_1_0(stream)
    if dtype.kind not in "biuf":
        raise ValueError(f"an array has the type {dtype}")
    flat = np.frombuffer(content, dtype, offset=stream.tell()).astype(dtype.newbyteorder("="))
    return flat.reshape(shape, order="F" if by_columns else "C")


def _check_size(document: int, total: int) -> None:
    if document > MOST_DOCUMENT_BYTES or total > MOST_BYTES:
        raise ValueError(
            f"a file is limited to {MOST_BYTES:,} bytes, {MOST_DOCUMENT_BYTES:,} of them JSON"
        )
