import os
from operator import add

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from dask.distributed import Client, LocalCluster

from batten.data import open_source

FRAME = pd.DataFrame({"x": np.arange(60.0), "g": [None] * 10 + ["a", "b"] * 25})
KEPT = FRAME[(FRAME.x < 20) | (FRAME.x >= 30)]


@pytest.fixture
def frame():
    """Twelve partitions, two of them empty."""
    whole = dd.from_pandas(FRAME, npartitions=12)
    return whole[(whole.x < 20) | (whole.x >= 30)]


def values(frame):
    return open_source(frame).read({"x": "number"}).split(lambda c: c.columns["x"].values.tolist())


def check_steps(frame):
    x = KEPT.x.tolist()
    assert values(frame).map(lambda v: 2 * v).fold(lambda v: [v], add) == [2 * v for v in x]
    pairs = values(frame).carry(lambda _, v: v, lambda last, v: (last, v)).map(list).kept()
    expected = list(map(list, zip([None, *x], x, strict=False)))
    assert list(pairs) == pairs.fold(lambda pair: [pair], add) == expected


def test_a_dask_frame_reads_as_its_rows(frame, read):
    assert read(frame) == read(KEPT)
    assert open_source(frame).read({}).fold(lambda chunk: chunk.size, add) == 50
    check_steps(frame)


def test_errors(frame):
    with pytest.raises(ValueError, match="row 0 of partition 2 is 'a'"):
        open_source(dd.from_pandas(FRAME, npartitions=12)).read({"g": "number"})
    with pytest.raises(ValueError, match="apart from a Dask frame"):
        open_source(frame, {"y": np.ones(50)}).read({"x": "any"})


def test_a_frame_that_changes_is_refused():
    sizes = [5]
    frame = dd.from_map(lambda _: FRAME[: sizes[-1]], [0, 1], meta=FRAME[:0])
    batches = values(frame)
    assert batches.fold(lambda _: 1, add) == 10
    sizes.append(4)
    with pytest.raises(ValueError, match="had 10 rows and now has 8"):
        batches.fold(lambda _: 1, add)


def test_on_a_cluster_that_loses_a_worker(frame, tmp_path):
    marker, test_process = tmp_path / "died", os.getpid()

    def die_once(value):
        if value == 42 and not marker.exists() and os.getpid() != test_process:
            marker.touch()
            os._exit(1)
        return [value]

    local = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": str(tmp_path)}
    local["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster, Client(cluster):
        check_steps(frame)
        assert values(frame).fold(die_once, add) == KEPT.x.tolist()
    assert marker.exists()
