"""Smooth changes of scale, on which even bins resolve both a peak and its tails."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from batten.common import Array, Indices
from batten.density.portrait import Portrait
from batten.density.spline import Range

_MOST_FOCI = 8
_WIDTHS = 12
_WIDENING = 4
_WORTH_A_FOCUS = 0.04  # in log-likelihood for each point


@dataclass(frozen=True)
class Scale:
    """u = Σ asinh((x − centre) / width) over the foci, or x itself if there are none.

    Even steps in u are about `width` long near a focus, and grow with the distance from it.
    """

    lower: float
    upper: float
    foci: tuple[tuple[float, float], ...] = ()

    @property
    def range(self) -> Range:
        lower, upper = self.forward(np.array([self.lower, self.upper])).tolist()
        return lower, upper

    def forward(self, x: Array) -> Array:
        terms = [np.arcsinh((x - centre) / width) for centre, width in self.foci]
        return np.sum(terms, axis=0) if terms else x

    def slope(self, x: Array) -> Array:
        terms = [1 / np.hypot(x - centre, width) for centre, width in self.foci]
        return np.sum(terms, axis=0) if terms else np.ones_like(x)

    def backward(self, u: Array) -> Array:
        if not self.foci:
            return u
        known = np.sort(np.concatenate([self._steps_about(*focus) for focus in self.foci]))
        x = np.interp(u, self.forward(known), known)
        for _ in range(3):  # Newton's method, from a start that is good to three digits
            x -= (self.forward(x) - u) / self.slope(x)
        return x.clip(self.lower, self.upper)

    def edges(self, bins: int) -> Array:
        edges = self.backward(np.linspace(*self.range, bins + 1))
        edges[[0, -1]] = self.lower, self.upper
        return edges

    def _steps_about(self, centre: float, width: float) -> Array:
        ends = np.arcsinh((np.array([self.lower, self.upper]) - centre) / width)
        return np.asarray(centre + width * np.sinh(np.linspace(ends[0], ends[1], 2000)))


def focused(domain: Range, portrait: Portrait, heavy: bool) -> list[Scale]:
    """The scales worth trying, judged on the points' quantiles.

    One makes them most nearly normal, which suits a single peak, or a pole at each end. Another
    gains foci for as long as that spreads them more evenly, which suits peaks far apart.
    With a `heavy` tail, the first is tried at two widths.
    """
    foci = _possible_foci(domain, portrait)
    centres, widths = foci.T[:, :, None]
    offsets = (portrait.quantiles - centres) / widths
    places, slopes = np.arcsinh(offsets), 1 / (widths * np.sqrt(1 + offsets**2))
    ranges = np.ptp(np.arcsinh((domain - centres) / widths), axis=1)

    def normal_likelihood(sets: Indices) -> Array:
        """Less a little for a long range, as the quantiles alone would not show an outlier."""
        log_sd = np.log(places[sets].sum(1).std(1) + 1e-300)
        excess = np.log(ranges[sets].sum(1)) - log_sd
        return np.asarray(np.log(slopes[sets].sum(1)).mean(1) - log_sd - excess / 30)

    ends = np.arange(len(foci))[-2 * _WIDTHS :].reshape(2, -1)
    singles, pairs = np.arange(len(foci))[:, None], np.array(list(product(*ends)))
    normality = normal_likelihood(singles), normal_likelihood(pairs)
    found = [singles[normality[0].argmax()].tolist()]
    if normality[1].max() > normality[0].max() + _WORTH_A_FOCUS:
        found.append(pairs[normality[1].argmax()].tolist())

    lengths, chosen, reached = places[:, -1] - places[:, 0], list[int](), -np.inf
    is_apart = np.ones(len(foci), bool)
    while len(chosen) < _MOST_FOCI and is_apart.any():
        evenness = np.log(slopes + slopes[chosen].sum(0)).mean(1)
        evenness -= np.log(lengths + lengths[chosen].sum() + 1e-300)
        best = int(np.where(is_apart, evenness, -np.inf).argmax())
        if evenness[best] < reached + _WORTH_A_FOCUS + 3 / portrait.count:
            break
        chosen, reached = [*chosen, best], evenness[best]
        is_apart &= (abs(centres - centres[best]) > 3 * (widths + widths[best]))[:, 0]
    if len(chosen) > 1:
        found.append(chosen)
    # Both merits favour narrow foci, but a peak's many points leave it little smoothing as it is.
    wider = foci.copy()
    wider[: -2 * _WIDTHS, 1] *= _WIDENING
    sets = [wider[own] for own in found] + [foci[found[0]]] * heavy
    return list(dict.fromkeys(Scale(*domain, tuple(map(tuple, own.tolist()))) for own in sets))


def _possible_foci(domain: Range, portrait: Portrait) -> Array:
    """Centres among the points and then at the ends, each with widths from narrow to wide."""
    quantiles, count = portrait.quantiles, portrait.count
    centres = np.append(quantiles[2::4], domain)
    distances = np.sort(abs(quantiles - centres[:, None]), axis=1)
    few = int(len(quantiles) * np.clip(8 / count, 0.03, 0.5))
    least, most = distances[:, few], 2 * distances[:, len(quantiles) * 3 // 4]
    least = np.maximum(least, np.where(distances > 0, distances, most[:, None]).min(axis=1))
    least[-2:] = portrait.crowding(domain)
    digits = 1e4 * np.spacing(abs(centres)) + 1e-100 * (domain[1] - domain[0])
    floor = np.maximum(portrait.grain, digits)
    widths = np.geomspace(np.maximum(least, floor), np.maximum(most, floor), _WIDTHS, axis=1)
    return np.column_stack([centres.repeat(_WIDTHS), widths.ravel()])
