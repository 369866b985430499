"""The members of `StreamingGAM`, and what it refuses."""

import pickle

import numpy as np
import pandas as pd
import pytest

from batten import BattenWarning, StreamingGAM, gam
from batten.families import Quantile
from batten.streaming import solving


@pytest.fixture(scope="module")
def shuffled(rows):
    return rows.sample(frac=1, random_state=0)


def test_results_wait_for_enough_data(shuffled):
    stream = StreamingGAM("y ~ s(x)")
    assert not stream.is_initialised
    for count in (0, 1):
        assert not stream.is_solved
        assert "not solved" in stream.summary()
        for ask in (stream.solve, lambda: stream.predict(shuffled), lambda: stream.scale):
            with pytest.raises(RuntimeError):
                ask()
        stream.partial_fit(shuffled[count : 1 + 100 * count])
    assert stream.is_initialised and stream.is_solved
    assert stream.smoothing_history() == []


def test_results_are_current_until_the_first_solve_and_then_its_own(shuffled):
    stream = StreamingGAM("y ~ s(x)").partial_fit(shuffled[:100])
    assert stream.model.n_obs == 100
    assert stream.partial_fit(shuffled[100:200]).model.n_obs == 200
    assert stream.solve().partial_fit(shuffled[200:300]).model.n_obs == 200
    assert stream.should_refit(min_batches=1) and not stream.should_refit(min_batches=2)
    (snapshot,) = stream.smoothing_history()
    assert (snapshot.n_obs, snapshot.n_batches, snapshot.scale) == (200, 2, stream.scale)
    stream.coefficients[:] = snapshot.coefficients[:] = 0
    assert stream.coefficients.all() and stream.smoothing_history()[0].coefficients.all()
    assert stream.predict(shuffled).se is None
    assert "s(x)" in stream.summary()
    stream.reset()
    assert (stream.n_obs, stream.n_batches, stream.is_solved) == (0, 0, False)
    assert stream.partial_fit(shuffled[:50]).model.n_obs == 50


def test_smoothing_is_kept_only_once_it_rests_on_enough(rows, shuffled):
    stream = StreamingGAM("y ~ s(x)")
    for start, stop in ((0, 12), (12, 500), (500, 1500)):
        stream.partial_fit(shuffled[start:stop]).solve()
    stream.solve(reestimate_smoothing=True)
    tiny, enough, kept, fresh = (own.smoothing_params[0] for own in stream.smoothing_history())
    assert tiny != enough == kept != fresh
    assert fresh == pytest.approx(gam("y ~ s(x)", shuffled[:1500]).smoothing_params[0])

    stream.reset().partial_fit(rows[:400]).solve().partial_fit(rows[400:]).solve()
    assert stream.edf_total == pytest.approx(gam("y ~ s(x)", rows).edf_total, abs=0.05)


def test_a_new_level_brings_its_own_smoothing_parameter(rows):
    stream = StreamingGAM("y ~ g + s(z, by=g)").partial_fit(rows[:5000]).solve()
    assert len(stream.partial_fit(rows[5000:]).solve().smoothing_params) == 3


def test_missing_values_are_left_out(shuffled):
    holed = shuffled[:300].assign(x=np.where(np.arange(300) < 2, np.nan, shuffled["x"][:300]))
    stream = StreamingGAM("y ~ s(x)")
    with pytest.warns(BattenWarning, match="2 rows"):
        stream.partial_fit(holed[:2]).partial_fit(holed[:0]).partial_fit(holed)
    assert stream.n_obs == 298
    np.testing.assert_allclose(stream.coefficients, gam("y ~ s(x)", holed[2:]).coefficients)


def test_a_batch_may_be_overwritten_afterwards(shuffled):
    batch = {name: shuffled[name].to_numpy()[:200].copy() for name in "xy"}
    stream, expected = StreamingGAM("y ~ s(x)").partial_fit(batch), gam("y ~ s(x)", batch)
    batch["y"][:] = 0
    np.testing.assert_allclose(stream.coefficients, expected.coefficients)


def test_a_file_or_a_function_is_one_batch(rows, tmp_path):
    rows[["x", "y"]].to_csv(tmp_path / "rows.csv", index=False)
    stream = StreamingGAM("y ~ s(x)", decay=0.5).partial_fit(tmp_path / "rows.csv")
    stream.partial_fit(lambda: iter([rows[:3000], rows[3000:]]))
    assert (stream.n_batches, stream.n_obs) == (2, 12_000)


def test_the_second_class_may_come_late(rows, feed):
    latent = 40 * (rows["x"] - 0.6) + np.random.default_rng(0).logistic(size=8000)
    rows = rows.assign(answer=np.where(latent > 0, "no", "yes"))
    stream = feed(StreamingGAM("answer ~ x", family="binomial"), rows[:2500], 500)
    assert not stream.is_solved
    expected = gam("answer ~ x", rows, family="binomial").coefficients
    np.testing.assert_allclose(feed(stream, rows[2500:], 500).coefficients, expected, rtol=0.02)


def test_rows_that_give_no_model_are_not_held_for_ever(rows, feed, monkeypatch):
    monkeypatch.setattr(solving, "MOST_ROWS", 5000)
    with pytest.raises(ValueError, match=r"at most 5,000 rows.*two classes"):
        feed(StreamingGAM("answer ~ z", family="binomial"), rows.assign(answer="no"), 500)


def test_memory_does_not_grow_with_the_rows(real_buffer):
    rng, stream, sizes = np.random.default_rng(0), StreamingGAM("y ~ s(x)"), []
    for _ in range(40):
        stream.partial_fit({"x": rng.random(20_000), "y": rng.random(20_000)})
        sizes.append(len(pickle.dumps(stream)))
    assert max(sizes) < 1.2 * max(sizes[:4]) < 1.5e6


def test_a_pickled_stream_carries_on_as_if_never_stopped(rows, feed):
    formula = "spread_count ~ s(x) + g + s(site, bs='re')"
    stream = feed(StreamingGAM(formula, family="negbin", decay=0.9), rows[:4000], 700).solve()
    copy = pickle.loads(pickle.dumps(stream))
    for own in (stream, copy):
        feed(own, rows[4000:], 700).solve()
    np.testing.assert_allclose(copy.coefficients, stream.coefficients, atol=1e-10)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"x": 2.0}, "knots cover"),
        ({"z": np.inf}, "finite"),
        ({"z": "text"}, "held numbers"),
        ({"z": pd.Timestamp("2024-01-01")}, "held numbers"),
        ({"answer": "maybe"}, "classes"),
        ({"answer": 1.0}, "labels"),
    ],
)
@pytest.mark.parametrize("count", [100, 3000])
def test_a_refused_batch_changes_nothing(shuffled, change, message, count):
    stream = StreamingGAM("answer ~ s(x, bs='cr') + z", family="binomial", knots={"x": [0, 1]})
    before = stream.partial_fit(shuffled[:count]).state
    with pytest.raises(ValueError, match=message):
        stream.partial_fit(shuffled[:10].assign(**change))
    assert stream.state is before


def test_the_batch_that_makes_the_model_too_large_is_refused():
    stream = StreamingGAM("y ~ g")
    batches = [{"y": np.ones(3000), "g": [f"{i}.{j}x" for j in range(3000)]} for i in range(4)]
    for batch in batches[:3]:
        stream.partial_fit(batch)
    with pytest.raises(ValueError, match="12,000 coefficients"):
        stream.partial_fit(batches[3])


def test_a_class_cannot_join_rows_that_are_sums(shuffled):
    stream = StreamingGAM("grade ~ x", family="multinomial").partial_fit(shuffled[:3000])
    with pytest.raises(ValueError, match="every class comes early"):
        stream.partial_fit(shuffled[:10].assign(grade=7))


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ s(x, z)", {}, "Use te"),
        ("y ~ s(x, k='auto')", {}, "auto"),
        ("y ~ s(x, bs='cc')", {}, "period"),
        ("y ~ s(x)", {"family": Quantile(0.9)}, "quantiles"),
        ("y ~ s(x)", {"decay": 0}, "decay"),
        ("y ~ s(x)", {"decay": 1.5}, "decay"),
        ("y ~ s(x)", {"weights": np.ones(3)}, "name of a column"),
        ("s(x)", {}, "no response"),
        ("y ~ s(x, bs='ps', k=2)", {}, "k is 2"),
        ("y ~ s(x, sp=[1, 2])", {}, "sp= gives 2"),
        ("y ~ s(x, bs='cr')", {"knots": {"x": [1, 1]}}, "repeated"),
        ("y ~ te(x, z) + s(g, bs='re')", {"smoothing_params": [1, 2]}, "has 3 penalties"),
        ("y ~ s(x, id=1) + s(z, id=1)", {"smoothing_params": [1, 2]}, "has 1 penalties"),
        ("y ~ s(x) + s(z, by=g)", {"smoothing_params": [1]}, "at least 2 penalties"),
    ],
)
def test_what_cannot_be_streamed_is_refused_at_once(formula, options, message):
    with pytest.raises(ValueError, match=message):
        StreamingGAM(formula, **options)


@pytest.mark.parametrize(
    ("formula", "family", "count"),
    [
        ("y ~ s(z, by=g)", None, 3),
        ("y ~ s(z, g, bs='fs')", None, 3),
        ("grade ~ s(z)", "multinomial", 2),
    ],
)
def test_the_data_may_bring_the_penalties_of_given_smoothing(shuffled, formula, family, count):
    stream = StreamingGAM(formula, family=family, smoothing_params=[2.0] * count)
    assert stream.partial_fit(shuffled[:300]).smoothing_params.tolist() == [2.0] * count


def test_only_the_same_model_merges():
    stream = StreamingGAM("y ~ s(x)").merge(StreamingGAM("y~s( x )"))
    for part, other in {
        "formula": StreamingGAM("y ~ s(x, k=5)"),
        "family": StreamingGAM("y ~ s(x)", link="log"),
        "decay": StreamingGAM("y ~ s(x)", decay=0.5),
        "knots": StreamingGAM("y ~ s(x)", knots={"x": [0, 1]}),
        "itself": stream,
    }.items():
        with pytest.raises(ValueError, match=part):
            stream.merge(other)
