"""Where a scale might have its foci, judged on the points' quantiles."""

from typing import NamedTuple, Self

import numpy as np

from batten.common import Array, dot
from batten.density.portrait import Portrait
from batten.density.scale import Scale
from batten.density.spline import Range

_MOST_FOCI = 8
_WIDTHS = 12
_ENDS = slice(-2 * _WIDTHS, None)
_WIDENING = 4
_NEEDLE = 4  # times as dense as the points usually are
_TIED = 0.4  # the share of a peak's points on one value, at which the peak is only a tie
_WORTH_A_FOCUS = 0.04  # in log-likelihood for each point


def focused(domain: Range, portrait: Portrait, heavy: bool) -> list[Scale]:
    """The scales worth trying.

    One makes the points most nearly normal, which suits a single peak, or a pole at each end.
    Another gains foci for as long as that spreads them more evenly, which suits peaks far apart.
    With a `heavy` tail, the first is tried at two widths.
    """
    foci = Foci.of(domain, portrait)
    found = [*foci.most_normal(), foci.most_even(_WORTH_A_FOCUS + 3 / portrait.count)]
    if len(found[-1]) < 2:
        found.pop()
    # Both merits favour narrow foci, but a peak's many points leave it little smoothing as it is.
    wider = foci.widths * _WIDENING
    wider[_ENDS] = foci.widths[_ENDS]
    sets = [(own, wider) for own in found] + [(found[0], foci.widths)] * heavy
    pairs = [tuple((float(foci.centres[j]), float(widths[j])) for j in own) for own, widths in sets]
    return [Scale(*domain, own) for own in dict.fromkeys(pairs)]


def on_needles(domain: Range, portrait: Portrait) -> list[Scale]:
    """Scales with a focus on each narrow peak, if there are any.

    Such a peak may hold too few of the points for the merits in `focused` to notice it. It is
    narrow beside the rest of the points or, where most of the range is empty, beside the gaps.
    """
    quantiles = portrait.quantiles
    few = 2 + int(len(quantiles) * min(10 / portrait.count, 0.3))
    centres, spans = (quantiles[few:] + quantiles[:-few]) / 2, quantiles[few:] - quantiles[:-few]
    spans = np.maximum(spans, _least_width(centres, domain, portrait))
    order = spans.argsort()

    def denser_than(usual: float) -> tuple[tuple[float, float], ...]:
        peaks = (spans > 2 * usual / _NEEDLE).cumsum()  # each peak's spans share a number
        narrow = order[: np.count_nonzero(spans < usual / _NEEDLE)]
        densest, foci = {peaks[j]: j for j in narrow[::-1].tolist()}, []
        for peak, j in densest.items():
            if portrait.commonest(centres[j], 2 * spans[j]) < _TIED:
                upper_half = centres[(peaks == peak) & (spans < 2 * spans[j])]
                foci.append((float(centres[j]), float(np.ptp(upper_half) + 2 * spans[j])))
        return tuple(foci)

    median, mean = spans[order[len(order) // 2]], spans.mean()
    found = [denser_than(median)]
    if mean > _NEEDLE * median and len(islands := denser_than(mean)) > 2:
        found.append(islands)
    return [Scale(*domain, foci) for foci in dict.fromkeys(found) if foci]


class Foci(NamedTuple):
    """Centres among the points and then at the ends, each with widths from narrow to wide."""

    centres: Array
    widths: Array
    places: Array  # (quantile, focus): u, less its mean
    slopes: Array  # (quantile, focus): du/dx
    ranges: Array  # of u over the domain

    @classmethod
    def of(cls, domain: Range, portrait: Portrait) -> Self:
        # A centre on one of the quantiles that judge it would favour narrow widths.
        own, before, after, _ = portrait.quantiles.reshape(-1, 4).T
        centres = np.concatenate([own, domain])
        widths = _widths(centres, domain, portrait).ravel()
        centres = centres.repeat(_WIDTHS)
        offsets = np.concatenate([(before + after) / 2, domain])[:, None] - centres
        offsets /= widths
        places, slopes = np.arcsinh(offsets), 1 / (widths * np.sqrt(1 + offsets[:-2] ** 2))
        ranges, places = places[-1] - places[-2], places[:-2]
        return cls(centres, widths, places - _mean(places), slopes, ranges)

    def most_normal(self) -> list[list[int]]:
        """The best focus, and then the best pair at the two ends if that is clearly better."""

        def at_ends(table: Array) -> Array:
            ends = table[..., _ENDS]
            pairs = ends[..., :_WIDTHS, None] + ends[..., None, _WIDTHS:]
            return pairs.reshape(*table.shape[:-1], -1)

        tables = self.places, self.slopes, self.ranges
        singles, pairs = _normality(*tables), _normality(*map(at_ends, tables))
        single, pair, first = int(singles.argmax()), int(pairs.argmax()), len(singles) + _ENDS.start
        if pairs[pair] <= singles[single] + _WORTH_A_FOCUS:
            return [[single]]
        return [[single], [first + pair // _WIDTHS, first + _WIDTHS + pair % _WIDTHS]]

    def most_even(self, least_gain: float) -> list[int]:
        """Foci well apart, chosen one by one."""
        first, reached = self._next_even([])
        chosen = [first]
        while len(chosen) < _MOST_FOCI:
            best, evenness = self._next_even(chosen)
            if evenness < reached + least_gain:
                break
            chosen, reached = [*chosen, best], evenness
        # The first had to serve every peak, so it may lie beside its own. It is chosen again.
        return [self._next_even(chosen[1:])[0], *chosen[1:]] if chosen[1:] else chosen

    def _next_even(self, chosen: list[int]) -> tuple[int, float]:
        """The focus to add to those chosen, and how evenly the points are then spread."""
        centres, widths, places, slopes, _ = self
        lengths = places[-1] - places[0]
        evenness = _mean(np.log(slopes + slopes[:, chosen].sum(1, keepdims=True)))
        evenness -= np.log(lengths + lengths[chosen].sum() + 1e-300)
        for j in chosen:
            evenness[abs(centres - centres[j]) <= 3 * (widths + widths[j])] = -np.inf
        best = int(evenness.argmax())
        return best, float(evenness[best])


def _normality(places: Array, slopes: Array, ranges: Array) -> Array:
    """The likelihood, less a little for a long range: the quantiles would not show an outlier."""
    log_sd = np.log(_mean(places * places) + 1e-300) / 2
    return np.asarray(_mean(np.log(slopes)) - log_sd - (np.log(ranges) - log_sd) / 30)


def _widths(centres: Array, domain: Range, portrait: Portrait) -> Array:
    """For each centre, from the distance to the nearest few points to twice that to most."""
    quantiles = portrait.quantiles
    distances = np.sort(abs(quantiles - centres[:, None]), axis=1)
    few = int(len(quantiles) * min(max(8 / portrait.count, 0.03), 0.5))
    least, most = distances[:, few], 2 * distances[:, len(quantiles) * 3 // 4]
    if not least.all():
        least = np.maximum(least, np.where(distances > 0, distances, most[:, None]).min(axis=1))
    least[-2:] = portrait.crowding(domain)
    floor = _least_width(centres, domain, portrait)
    least, most = np.maximum(least, floor)[:, None], np.maximum(most, floor)[:, None]
    return least * (most / least) ** (np.arange(_WIDTHS) / (_WIDTHS - 1))


def _least_width(centres: Array, domain: Range, portrait: Portrait) -> Array:
    digits = 1e4 * np.spacing(abs(centres)) + 1e-100 * (domain[1] - domain[0])
    return np.asarray(np.maximum(portrait.grain, digits))


def _mean(table: Array) -> Array:
    return dot(np.full(len(table), 1 / len(table)), table)
