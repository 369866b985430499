"""Intervals for the mean and for new observations, and draws of both."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
from scipy import special

from batten.common import Array, Indices, Mask, generator, tail_share, warn
from batten.data import Batches
from batten.design import Frame, RowWise
from batten.engine import Fit
from batten.families import Family
from batten.inference.effect import Effect
from batten.inference.freedom import residual_df

MOST_DRAWS = 10**9  # of coefficients, over all samples
_COEFFICIENTS_AT_ONCE, _VALUES_AT_ONCE = 2_000_000, 30_000
_NEGLIGIBLE = 1e-3  # the variance that the parameters add, against the noise's
_LEANINGS = (0.5, 1.25)  # skewed noise moves the best split between the two by about this much
_STEP = 1e-5


def confidence_intervals(effect: Effect, frames: Batches[Frame], level: float) -> Array:
    function = partial(_confidence, effect, -special.ndtri(tail_share(level)))
    return RowWise(function, effect.fit.design.layout.piece_rows).over(frames)


def prediction_intervals(effect: Effect, frames: Batches[Frame], level: float) -> Array:
    function = partial(_prediction, effect, tail_share(level))
    return RowWise(function, effect.fit.design.layout.piece_rows).over(frames)


def sample(effect: Effect, frames: Batches[Frame], n: int, seed: Any, noisy: bool) -> Array:
    """Draws of the mean or, if `noisy`, of new observations."""
    fit, family, rng = effect.fit, effect.fit.family, generator(seed)
    if not (isinstance(n, Integral) and 1 <= n <= MOST_DRAWS // fit.design.size):
        most = MOST_DRAWS // fit.design.size
        raise ValueError(f"n is the number of draws, from 1 to {most:,}, not {n!r}.")
    frames = frames.kept()

    def table(function: Callable[[Frame], Array]) -> Array:
        return RowWise(function, fit.design.layout.piece_rows).over(frames)

    noise = table(partial(_noise, effect))
    etas = np.dstack([table(partial(_drawn, effect, batch)) for batch in _posterior(fit, n, rng)])
    usable = np.flatnonzero(~np.isnan(noise[:, 0]))

    def drawn(rows: Indices) -> Array:
        """(rows × n, ...)."""
        eta = etas[rows].swapaxes(0, 1).reshape(family.predictors, -1)
        weights, *unseen = noise[rows].T.repeat(n, axis=1)
        if noisy and np.any(unseen):
            eta = eta + np.sqrt(unseen) * rng.standard_normal(eta.shape)
        if family.labelled:
            return family.sample(eta, weights, fit.scale, rng) if noisy else family.response(eta)
        valid, values = _has_mean(family, eta), np.full(len(weights), np.nan)
        eta = eta[:, valid]
        values[valid] = (
            family.sample(eta, weights[valid], fit.scale, rng) if noisy else family.moments(eta)[0]
        )
        return values

    # Noise is drawn here in one run, so that it does not depend on the chunks.
    groups = np.array_split(usable, 1 + len(usable) * min(n, _VALUES_AT_ONCE) // _VALUES_AT_ONCE)
    values = np.concatenate([drawn(rows) for rows in groups])
    if lost := np.isnan(values).sum():
        warn(
            f"{lost:,} of {values.size:,} draws are NaN, as the {family.link} link gives them no "
            f"mean that the {family.name} family allows. Fit with a log or logit link to avoid it."
        )
    result = np.full((len(noise), n, *values.shape[1:]), np.nan)
    result[usable] = values.reshape(len(usable), *result.shape[1:])
    return result


def _posterior(fit: Fit, n: int, rng: np.random.Generator) -> Iterator[Array]:
    """Draws of the coefficients as columns, a bounded number at a time."""
    root, tail = fit.inverse.root(), fit.inverse.tail
    step = max(_COEFFICIENTS_AT_ONCE // fit.design.layout.size, 1)
    for done in range(0, n, step):
        size = min(step, n - done)
        errors = root @ rng.standard_normal((root.shape[1], size))
        errors[root.shape[1] :] += rng.standard_normal((len(tail), size)) / np.sqrt(tail[:, None])
        yield fit.coefficients[:, None] + np.sqrt(fit.scale) * errors


def _has_mean(family: Family, eta: Array) -> Mask:
    """Whether eta is in the link's range, outside which an interval's ends are cut short."""
    return np.asarray(family.mean_interval(eta, eta)[:, 0] == family.moments(eta)[0])


def _noise(effect: Effect, frame: Frame) -> Array:
    """(n, 1 + K): the weight, and the variance of unseen levels."""
    return np.column_stack([frame.row_weights(), *_unseen_variance(effect, frame)])


def _drawn(effect: Effect, coefficients: Array, frame: Frame) -> Array:
    return effect.draws(frame, coefficients).swapaxes(0, 1)


def _confidence(effect: Effect, reach: float, frame: Frame) -> Array:
    eta, covariance = effect.eta(frame, covariance=True)
    assert covariance is not None
    margin = reach * np.sqrt(np.maximum(covariance.diagonal().T, 0))
    return effect.fit.family.mean_interval(eta - margin, eta + margin)


def _prediction(effect: Effect, tail: float, frame: Frame) -> Array:
    fit, weights = effect.fit, frame.row_weights()
    eta, covariance = effect.eta(frame, covariance=True)
    assert covariance is not None
    covariance[np.diag_indices(len(eta))] += _unseen_variance(effect, frame)
    reach = -float(special.stdtrit(residual_df(fit), tail))
    if fit.family.quadratic:
        margin = reach * np.sqrt(covariance[0, 0] + fit.scale / weights)
        return np.column_stack([eta[0] - margin, eta[0] + margin])
    ends = [_quantile(fit.family, fit.scale, eta, covariance, weights, z) for z in (-reach, reach)]
    return np.column_stack(ends)


@np.errstate(all="ignore")
def _quantile(
    family: Family, scale: float, eta: Array, covariance: Array, weights: Array, z: float
) -> Array:
    """The quantile of a new y at the normal score z, when eta is uncertain too.

    It is the most extreme y that the error of eta and the normal score of the noise can reach
    while their joint length is z (Hasofer and Lind, 1974). That is exact when either dominates,
    and for normal noise, and it takes a few quantiles where an integral would take hundreds.
    """
    result = _plain_quantile(family, scale, eta, weights, np.full(len(weights), z))
    direction, ratio = _pull(family, scale, eta, covariance, weights, z)
    rows = np.flatnonzero(ratio**2 > _NEGLIGIBLE)
    eta, covariance, weights = eta[:, rows], covariance[:, :, rows], weights[rows]
    moved = eta + z * direction[:, rows] * np.sin(np.arctan(ratio[rows]))
    direction, ratio = _pull(family, scale, moved, covariance, weights, z)
    for leaning in _LEANINGS if rows.size else ():
        angle = np.arctan(leaning * ratio)
        moved = eta + z * direction * np.sin(angle)
        reached = _plain_quantile(family, scale, moved, weights, z * np.cos(angle))
        result[rows] = (np.fmax if z > 0 else np.fmin)(result[rows], reached)
    return result


def _plain_quantile(family: Family, scale: float, eta: Array, weights: Array, z: Array) -> Array:
    """At a known eta. SciPy's search for a count is slow, so a close guess is tried first."""
    law, level = family.distribution(eta, weights, scale), special.ndtr(z)
    if not law.discrete:
        return law.ppf(level)
    mean, variance = family.moments(eta)
    skew = (z**2 - 1) * (2 * variance / mean - 1) / 6  # Cornish and Fisher's, for these families
    result = np.maximum(np.rint(mean * law.per + z * np.sqrt(variance * law.per) + skew), 0)
    result /= law.per
    wrong = ~((law.cdf(result - 1 / law.per) < level) & (level <= law.cdf(result)))
    if wrong.any():
        result[wrong] = family.distribution(eta[:, wrong], weights[wrong], scale).ppf(level[wrong])
    return np.asarray(result)


def _pull(
    family: Family, scale: float, eta: Array, covariance: Array, weights: Array, z: float
) -> tuple[Array, Array]:
    """The error of eta, one sd long, that moves y most, and that move against the noise's sd.

    The first predictor moves y through the mean, and any other through the spread.
    """
    mean, variance = family.moments(eta)
    slopes = np.empty_like(eta)
    for k, step in enumerate(_STEP * np.eye(len(eta))):
        new_mean, new_variance = family.moments(eta + step[:, None])
        slopes[k] = (z * (new_variance**0.5 - variance**0.5) if k else new_mean - mean) / _STEP
    pull = np.einsum("abn,bn->an", covariance, slopes)
    move = np.sqrt((pull * slopes).sum(axis=0))
    return pull / move, move / np.sqrt(scale * variance / weights)


def _unseen_variance(effect: Effect, frame: Frame) -> Array:
    """(K, n): the prior variance of each random effect, in rows whose level the fit never saw."""
    fit = effect.fit
    variance = np.zeros((fit.family.predictors, frame.size))
    for term, _, columns in effect.terms:
        penalty = fit.penalty[columns][: term.transform.shape[1]]
        if term.kind != "random" or not penalty.all():
            continue
        assert term.smooth is not None
        block = fit.design.layout.blocks[term.block]
        unseen = np.any([frame.codes(variable) < 0 for variable, _ in block.factors], axis=0)
        if term.smooth.by and term.level is not None:
            unseen &= frame.codes(term.smooth.by) == term.level
        one_level = replace(block, factors=()).dense(frame.where(unseen)) @ term.transform
        variance[term.predictor, unseen] += one_level**2 @ (fit.scale / penalty)
    return variance
