"""A file that is not a whole, sound model is refused with a ValueError."""

import io
import json
import pickle
import zipfile
from contextlib import suppress

import numpy as np
import pytest
from storage.record import FOLDER, answers, rows

import batten
from batten import storage

GOOD = FOLDER / f"version-{storage.VERSION}"


class Opened:
    """A saved file's parts, to be changed and zipped again with good checksums."""

    def __init__(self, kind, folder):
        with zipfile.ZipFile(GOOD / f"{kind}.batten") as archive:
            self.entries = {name: archive.read(name) for name in archive.namelist()}
        self.document, self.path = json.loads(self.entries.pop("model.json")), folder / "changed"

    def last(self, name):
        return [o["fields"] for o in self.document["objects"] if o["class"] == name][-1]

    def change_array(self, reference, change):
        name, stream = f"arrays/{reference['array']}.npy", io.BytesIO()
        np.save(stream, change(np.load(io.BytesIO(self.entries[name]))))
        self.entries[name] = stream.getvalue()

    def load(self, compression=zipfile.ZIP_STORED):
        with zipfile.ZipFile(self.path, "w", compression) as archive:
            for name, content in ({"model.json": json.dumps(self.document)} | self.entries).items():
                archive.writestr(name, content)
        return batten.load(self.path)

    def refused(self, cause, **options):
        with pytest.raises(ValueError, match=cause):
            self.load(**options)


@pytest.fixture
def model(tmp_path):
    return Opened("model", tmp_path)


def test_cut_and_foreign_files(tmp_path):
    whole, arrays = (GOOD / "model.batten").read_bytes(), io.BytesIO()
    np.savez(arrays, x=np.ones(3))
    cuts = [whole[:size] for size in (0, 10, len(whole) // 2, len(whole) - 1)]
    for content in (*cuts, b"x,y\n1,2\n", pickle.dumps({}), arrays.getvalue()):
        (tmp_path / "bad").write_bytes(content)
        with pytest.raises(ValueError, match="bad is damaged, or is not a saved batten model"):
            batten.load(tmp_path / "bad")


def test_a_flipped_bit_never_changes_the_answers(tmp_path, rng):
    whole, new, refusals = (GOOD / "model.batten").read_bytes(), rows(5, 0), 0
    expected = answers(batten.load(GOOD / "model.batten"), new)
    for place in rng.integers(len(whole), size=150):
        (tmp_path / "bad").write_bytes(
            whole[:place] + bytes([whole[place] ^ 8]) + whole[place + 1 :]
        )
        try:
            loaded = batten.load(tmp_path / "bad")
        except ValueError:
            refusals += 1
        else:
            np.testing.assert_array_equal(answers(loaded, new), expected)
    assert refusals > 100


def test_a_newer_file_asks_for_an_upgrade(model):
    model.document = {"format": "batten", "version": storage.VERSION + 1}
    model.refused("from a newer batten.*Upgrade")


def test_an_older_file_passes_through_the_migrations(model, monkeypatch):
    model.document["top"] = model.document.pop("root")
    steps = [*storage.catalogue.MIGRATIONS, lambda old: old | {"root": old["top"]}]
    monkeypatch.setattr(storage.archive, "MIGRATIONS", steps)
    assert model.load().family.name == "negbin"


def test_a_file_cannot_unpack_to_more_than_its_size(model, monkeypatch):
    model.refused("compressed entries", compression=zipfile.ZIP_DEFLATED)
    header = io.BytesIO()
    claim = {"descr": "<f8", "fortran_order": False, "shape": (10**6, 10**6)}
    np.lib.format.write_array_header_1_0(header, claim)
    model.entries["arrays/0.npy"] = header.getvalue() + bytes(8)
    model.refused("cannot reshape")
    monkeypatch.setattr(storage.archive, "MOST_DOCUMENT_BYTES", 1000)
    model.refused("is limited to")


def test_a_file_names_no_code(model):
    model.document["objects"][0]["class"] = "collections.OrderedDict"
    model.refused("unknown class")
    model.change_array({"array": 0}, lambda _: np.array([{}], dtype=object))
    model.refused("an array has the type object")


def test_deep_circular_and_exploding_references(model):
    objects = model.document["objects"]
    for _ in range(60):
        below = {"object": len(objects) - 1 if objects[-1]["class"] == "Expression" else 0}
        sum_ = {"kind": "chain", "word": "", "operands": [below, below], "tags": ["+"]}
        objects.append({"class": "Expression", "fields": sum_})
    model.document["root"] = {"object": len(objects) - 1}
    model.refused("more than 50,000,000 values")
    sum_["operands"] = [model.document["root"]]
    model.refused("nested too deeply")
    model.entries["model.json"] = "[" * 100_000
    model.refused("nested too deeply")


@pytest.mark.parametrize(
    ("kind", "name", "field", "change"),
    [
        ("model", "BSplines", "degree", lambda _: -1),
        ("model", "BSplines", "lower", lambda old: old - 9),
        ("model", "BSplines", "knots", np.flip),
        ("model", "Block", "factors", lambda old: [[old[0][0], 2]]),
        ("model", "Layout", "tail", lambda _: 3),
        ("model", "Term", "start", lambda _: 5),
        ("model", "Term", "block", lambda _: "1"),
        ("model", "Term", "kind", lambda _: "other"),
        ("model", "Fit", "coefficients", lambda old: old[1:]),
        ("model", "Bordered", "dense", lambda old: old[1:]),
        ("stream", "Labels", "codes", lambda old: old + 3),
        ("stream", "Numbers", "values", lambda old: old[1:]),
        ("stream", "Space", "levels", lambda old: old | {"values": [[*"abcdef"]]}),
        ("density", "Spline", "degree", lambda _: 900),
    ],
)
def test_parts_that_do_not_fit_together(kind, name, field, change, tmp_path):
    opened = Opened(kind, tmp_path)
    fields = opened.last(name)
    if isinstance(fields[field], dict) and "array" in fields[field]:
        opened.change_array(fields[field], change)
    else:
        fields[field] = change(fields[field])
    opened.refused("do not fit together|wrong type")


@pytest.mark.parametrize(
    ("name", "field", "value"),
    [
        ("Block", "predictor", None),
        ("Survey", "response", None),
        ("Ranks", "halvings", 10**6),
        ("Settings", "formula", "y ~ group + z + s(x, k=5)"),
    ],
)
def test_a_stream_that_could_not_carry_on(name, field, value, tmp_path):
    opened = Opened("stream", tmp_path)
    next(o for o in opened.document["objects"] if o["class"] == name)["fields"][field] = value
    opened.refused("is damaged")


@pytest.mark.filterwarnings("ignore")
def test_a_model_with_one_wrong_field_is_refused_or_predicts(tmp_path, rng):
    new, refusals = rows(2100, 0), 0  # enough rows for the compiled kernels
    for _ in range(200):
        opened = Opened("model", tmp_path)
        objects = opened.document["objects"]
        chosen = rng.choice(objects)["fields"]
        others = [*rng.choice(objects)["fields"].values(), -1, 0, 2, 10**6, []]
        chosen[rng.choice(list(chosen))] = others[rng.integers(len(others))]
        refusals += 1
        with suppress(ValueError):
            assert len(opened.load().predict(new, se=True).se) == len(new)
            refusals -= 1
    assert 100 < refusals < 200
