"""The linear predictor, or the part of it that some terms make, with its covariance."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby

import numpy as np

from batten.common import Array, Indices, Mask, suggestion
from batten.data import serial_blas
from batten.design import Bordered, Design, Frame, Layout, Placed, Reader, smooth_label
from batten.engine import Fit
from batten.formula import Variable


@dataclass(frozen=True)
class Effect:
    """It works on the blocks that its terms need alone, so its cost is not the whole model's."""

    fit: Fit
    terms: tuple[Placed, ...]
    offsets: tuple[tuple[Variable, ...], ...]
    layout: Layout | None = None  # in place of the design's own, for a derivative

    @classmethod
    def whole(cls, fit: Fit) -> "Effect":
        return cls(fit, fit.design.placed, fit.design.layout.offsets)

    @classmethod
    def of(cls, fit: Fit, terms: Iterable[Placed]) -> "Effect":
        return cls(fit, tuple(terms), ((),) * fit.family.predictors)

    def without(self, labels: Collection[str]) -> "Effect":
        offset_labels = {_bare(f"offset({v.text})"): v for own in self.offsets for v in own}
        offsets = {offset_labels[_bare(x)] for x in labels if _bare(x) in offset_labels}
        named = [x for x in labels if _bare(x) not in offset_labels]
        gone = {placed.term.label for x in named for placed in find_terms(self.fit.design, x)}
        return Effect(
            self.fit,
            tuple(placed for placed in self.terms if placed.term.label not in gone),
            tuple(tuple(v for v in own if v not in offsets) for own in self.offsets),
        )

    @cached_property
    def kept(self) -> Mask:
        """Which of the reported coefficients count."""
        return self._mask(self.terms)

    @cached_property
    def by_block(self) -> list["Effect"]:
        """Each term but the intercept, with all the levels of a smooth's `by` as one."""
        terms = [placed for placed in self.terms if placed.term.kind != "intercept"]
        return [Effect.of(self.fit, own) for _, own in groupby(terms, lambda p: p.term.block)]

    @cached_property
    def needed(self) -> tuple[Placed, ...]:
        """The terms whose rows must be worked out: a centred line needs the intercept too."""
        design = self.fit.design
        before = [0, *design.centring.needed(self.kept).cumsum().tolist()]
        return tuple(p for p in design.placed if before[p.columns.stop] > before[p.columns.start])

    @cached_property
    def reader(self) -> Reader:
        blocks = self._part.layout.blocks
        variables = [v for term in self._part.terms for v in blocks[term.block].variables]
        variables += [variable for own in self.offsets for variable in own]
        return Reader({variable: self.fit.design.schema.want(variable) for variable in variables})

    @cached_property
    def fixed(self) -> frozenset[Variable]:
        """The variables in which a level that the fit never saw is an error."""
        fixed: set[Variable] = set()
        for term, _, _ in self.terms:
            margins = term.smooth.margins if term.smooth else ()
            random = {
                v for margin in margins if margin.bs in ("re", "fs") for v in margin.variables
            }
            fixed |= set(self.fit.design.layout.blocks[term.block].variables) - random
        return frozenset(fixed)

    def eta(self, frame: Frame, covariance: bool = False) -> tuple[Array, Array | None]:
        """(K, n), and if asked for its covariance, (K, K, n)."""
        rows = self._part.layout.rows(frame)
        spread = rows.quadratic(self._covariance) if covariance else None
        return rows.eta(self._coefficients), spread

    def draws(self, frame: Frame, coefficients: Array) -> Array:
        """(K, n, draws): eta for each column of other coefficients."""
        rows = self._part.layout.rows(frame)
        raw = np.ascontiguousarray(self._part.transform.to_raw(self._own(coefficients)).T)
        return np.stack([rows.eta(vector) for vector in raw], axis=-1)

    def matrix(self, frame: Frame) -> Array:
        """The model matrix that goes with the reported coefficients."""
        design = self.fit.design
        matrix = np.zeros((frame.size, design.size))
        for placed in self.needed:
            matrix[:, placed.columns] = design.matrix(frame, placed)
        return design.centring.plain_columns(matrix) * self.kept

    @cached_property
    def _part(self) -> Design:
        """The design of the `needed` terms."""
        design = self.fit.design
        if self.kept.all() and self.offsets == design.layout.offsets and not self.layout:
            return design
        whole, used = self.layout or design.layout, {term.block for term, _, _ in self.needed}
        places = {block: place for place, block in enumerate(sorted(used))}
        tail = whole.tail if len(whole.blocks) - 1 in places else 0
        layout = Layout(tuple(whole.blocks[block] for block in places), self.offsets, tail)
        terms = tuple(replace(term, block=places[term.block]) for term, _, _ in self.needed)
        return replace(design, layout=layout, terms=terms)

    @cached_property
    def _chosen(self) -> tuple[Indices, Indices, Array]:
        """The part's coefficients; which of them centring mixes; and their map from all it does."""
        centring, chosen = self.fit.design.centring, self._mask(self.needed)
        columns, own, kept = chosen.nonzero()[0], chosen[centring.mixed], self.kept[centring.mixed]
        mixing = centring.backward[own][:, kept] @ centring.forward[kept]
        return columns, columns.searchsorted(centring.mixed[own]), mixing

    def _own(self, fitted: Array) -> Array:
        """The part's share of fitted coefficients, once the other reported ones are zero."""
        if self._part is self.fit.design:
            return fitted
        columns, mixed, mixing = self._chosen
        columns = columns[: columns.searchsorted(len(fitted))]  # a matrix may lack the tail
        own = (fitted[columns].T * self.kept[columns]).T
        own[mixed] = mixing @ fitted[self.fit.design.centring.mixed]
        return own

    def _mask(self, terms: Iterable[Placed]) -> Mask:
        mask = np.zeros(self.fit.design.size, bool)
        for placed in terms:
            mask[placed.columns] = True
        return mask

    @cached_property
    def _coefficients(self) -> Array:
        return self._part.transform.to_raw(self._own(self.fit.coefficients))

    @cached_property
    @serial_blas()
    def _covariance(self) -> Array:
        v, tail = self.fit.inverse.entries, slice(self._part.layout.tail)
        own = Bordered(self._own(self._own(v.dense).T), self._own(v.border[tail].T).T, v.tail[tail])
        return self._part.transform.spread(own.scaled(self.fit.scale))


def find_terms(design: Design, label: str) -> list[Placed]:
    """The term with this label, or all the levels of the smooth that it names."""
    wanted = _bare(str(label))
    for name in (_own_label, _label_with_by, _label_without_by):
        if found := [placed for placed in design.placed if _bare(name(placed)) == wanted]:
            return found
    labels = [term.label for term in design.terms]
    raise ValueError(f"The model has no term {label!r}. {suggestion(str(label), labels)}")


def _own_label(placed: Placed) -> str:
    return placed.term.label


def _label_with_by(placed: Placed) -> str:
    term = placed.term
    return smooth_label(term.smooth, term.predictor) if term.smooth else term.label


def _label_without_by(placed: Placed) -> str:
    term = placed.term
    return (
        smooth_label(replace(term.smooth, by=None), term.predictor) if term.smooth else term.label
    )


def _bare(label: str) -> str:
    return label.replace(" ", "")
