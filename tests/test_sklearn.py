"""The scikit-learn estimators: its own checks, and the accidents of cross-validation."""

from unittest.mock import Mock

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer, load_iris, make_classification
from sklearn.exceptions import NotFittedError
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV, cross_val_score, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import batten
from batten.sklearn import GAMClassifier, GAMRegressor, estimators


def cannot_apply(estimator):
    reason = "A Gaussian weight divides a row's variance. It does not repeat the row."
    if isinstance(estimator, GAMClassifier):
        reason = (
            "The check has more columns than rows, so straight lines are penalised too. That "
            "penalty depends on how smooths are centred, which is over rows, whatever their weight."
        )
    return {"check_sample_weight_equivalence_on_dense_data": reason}


@parametrize_with_checks([GAMRegressor(), GAMClassifier()], expected_failed_checks=cannot_apply)
@pytest.mark.filterwarnings("ignore::batten.BattenWarning")
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


def mixed(n, seed=0):
    """A frame of every kind of column, a response with noise of sd 0.2, and its true mean."""
    rng = np.random.default_rng(seed)
    day, group, shop = rng.integers(0, 365, n), rng.integers(0, 3, n), rng.integers(0, 40, n)
    frame = pd.DataFrame(
        {
            "x": rng.random(n),
            "when": pd.Timestamp("2024-01-01") + pd.to_timedelta(day, "D"),
            "group": np.array(["a", "b", "c"])[group],
            'the `shop` "id"': pd.Categorical(shop),
            "flag": rng.random(n) < 0.5,
            "rooms": pd.array(rng.integers(1, 5, n), dtype="Int64"),
            "same": 7.0,
            "key": [f"row {seed}-{i}" for i in range(n)],
        }
    )
    mean = np.sin(6 * frame.x) + np.cos(day / 58) + group + 0.5 * np.sin(shop) + frame.flag
    return frame, mean + rng.normal(0, 0.2, n), mean


@pytest.mark.filterwarnings("ignore:.*never saw")
@pytest.mark.parametrize(("rows", "error"), [(1000, 0.1), (25, 0.9)])
def test_a_mixed_frame_needs_no_formula(rows, error):
    X, y, _ = mixed(rows)
    new, _, truth = mixed(500, seed=1)
    regressor = GAMRegressor().fit(X, y)
    assert np.sqrt(np.mean((regressor.predict(new) - truth) ** 2)) < error < truth.std()
    assert list(regressor.feature_names_in_) == list(X)


def test_ample_rows_get_the_model_of_the_dot_formula():
    X, y, _ = mixed(300)
    X, weights = X[["x", "when", "group", "flag"]], np.arange(300) % 3
    expected = batten.gam(".", X, y, weights=weights).predict(X)
    for table in (X, pl.from_pandas(X), X.to_numpy(), X.to_numpy().tolist()):
        assert GAMRegressor().fit(table, y, weights).predict(table) == pytest.approx(expected)


@pytest.mark.parametrize("rows", [2, 3, 5])
def test_a_few_rows_give_a_finite_model(rows):
    X, y, _ = mixed(rows)
    assert np.isfinite(GAMRegressor().fit(X, y).predict(X)).all()
    chances = GAMClassifier().fit(X, np.arange(rows) % 2).predict_proba(X)
    assert chances.sum(axis=1) == pytest.approx(1)


def test_more_columns_than_rows_do_as_well_as_ridge():
    rng = np.random.default_rng(0)
    factors = rng.normal(size=(360, 3))
    X = factors @ rng.normal(size=(3, 700)) + rng.normal(size=(360, 700))
    y = factors[:, 0] + rng.normal(0, 0.3, 360)
    ours, ridge = (
        m.fit(X[:60], y[:60]).score(X[60:], y[60:]) for m in (GAMRegressor(), RidgeCV([1, 30, 1e3]))
    )
    assert ours > ridge - 0.03


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("load", [load_iris, load_breast_cancer])
def test_separable_classes_get_sound_probabilities(load):
    X, new, y, truth = train_test_split(*load(return_X_y=True), random_state=0)
    logistic = make_pipeline(StandardScaler(), LogisticRegression())
    ours, theirs = (m.fit(X, y).predict_proba(new) for m in (GAMClassifier(), logistic))
    assert log_loss(truth, ours) < log_loss(truth, theirs) + 0.05


def test_classes_that_nearly_separate_are_fitted_once(monkeypatch):
    X, y = make_classification(3000, class_sep=1.5, random_state=3)
    fits = Mock(wraps=estimators.fit_source)
    monkeypatch.setattr(estimators, "fit_source", fits)
    ours, theirs = (m.fit(X[:1000], y[:1000]) for m in (GAMClassifier(), LogisticRegression()))
    assert fits.call_count == 1
    assert ours.score(X[1000:], y[1000:]) > theirs.score(X[1000:], y[1000:]) - 0.005


@pytest.mark.filterwarnings("ignore:There is separation")
def test_classes_keep_their_labels_and_one_without_weight_is_never_predicted():
    X, y, _ = mixed(300)
    labels = np.array(["", "high", "low", "=mid"])[np.digitize(y, [0, 1.5, 3])]
    classifier = GAMClassifier("s(x) + s(when) + group + flag").fit(X, labels, labels != "low")
    assert list(classifier.classes_) == ["", "=mid", "high", "low"]
    assert not classifier.predict_proba(X)[:, 3].any()
    assert classifier.score(X[labels != "low"], labels[labels != "low"]) > 0.8


def test_a_classifiers_weights_repeat_rows():
    X, y, _ = mixed(300)
    weights = np.arange(300) % 3
    rows, classifier = X.index.repeat(weights), GAMClassifier("s(x) + flag")
    repeated = clone(classifier).fit(X.loc[rows], y[rows] > 1.5).predict_proba(X)
    assert classifier.fit(X, y > 1.5, weights).predict_proba(X) == pytest.approx(repeated, abs=1e-4)


def test_clone_gives_the_same_specification_unfitted():
    X, y, _ = mixed(100)
    regressor = GAMRegressor("s(x)", batten.families.StudentT(df=5), knots={"x": [0, 1]}, gamma=1.4)
    regressor.set_params(basis="ps")
    before = clone(regressor).get_params()
    copy = clone(regressor.fit(X, y))
    assert copy.get_params() == before == regressor.get_params()
    with pytest.raises(NotFittedError):
        copy.predict(X)


@pytest.mark.filterwarnings("ignore:Left out")
@pytest.mark.parametrize(
    "formula",
    [".", "s(x) + s(z)", "s(x) + z", "s(x) + s(log(z)) + ti(x, z)", "s(x, z)", "s(0) + s(1)"],
)
def test_a_fold_fits_without_its_constant_column(formula):
    X, y, _ = mixed(100)
    X = X[["x"]].assign(z=2.0)
    predictions = GAMRegressor(formula).fit(X, y).predict(X.assign(z=np.arange(1, 101)))
    assert predictions == pytest.approx(batten.gam("s(x)", X, y).predict(X))


@pytest.mark.parametrize("formula", ["s(x) + group", "group * x + s(when, by=group) + offset(x)"])
def test_an_unseen_level_has_the_average_effect(formula):
    X, y, _ = mixed(200)
    regressor = GAMRegressor(formula, "gamma").fit(X, np.exp(y))
    shares = X.group.value_counts(normalize=True)
    links = [regressor.model_.predict(X.assign(group=level), type="link") for level in shares.index]
    unseen = X.index % 2 == 1
    with pytest.warns(batten.BattenWarning, match="'group' has a level .* 100 of the rows"):
        predictions = regressor.predict(X.assign(group=X.group.mask(unseen, "new")))
    expected = np.where(unseen, np.exp(shares.to_numpy() @ links), regressor.model_.predict(X))
    assert predictions == pytest.approx(expected)


@pytest.mark.parametrize("column", ["x", "group"])
def test_a_missing_value_is_an_error_and_never_a_class(column):
    X, y, _ = mixed(200)
    classifier = GAMClassifier("s(x) + group").fit(X, y > 1.5)
    X.loc[5, column] = None
    with pytest.raises(ValueError, match=f"'{column}' is missing .* row 5"):
        classifier.predict(X)
    with pytest.raises(ValueError, match=f"'{column}' is missing .* row 5"):
        classifier.fit(X, y > 1.5)


def test_a_family_of_the_other_kind_is_refused():
    X, y, _ = mixed(50)
    with pytest.raises(ValueError, match="Use GAMClassifier"):
        GAMRegressor(family="ordinal").fit(X, y)
    with pytest.raises(ValueError, match="Use GAMRegressor"):
        GAMClassifier(family="poisson").fit(X, y > 1)


def test_pipelines_and_searches_run_in_two_processes():
    rng = np.random.default_rng(0)
    X = rng.random((300, 2))
    y = np.sin(6 * X[:, 0]) + rng.normal(0, 0.1, 300)
    X[::9, 1] = np.nan
    pipeline = make_pipeline(SimpleImputer(), GAMRegressor())
    grid = {"gamregressor__formula": ["l(0)", "s(0)", "s(1)"]}
    search = GridSearchCV(pipeline, grid, cv=3, n_jobs=2).fit(X, y)
    assert search.best_params_ == {"gamregressor__formula": "s(0)"}
    assert cross_val_score(pipeline, X, y, cv=3, n_jobs=2).min() > 0.95
