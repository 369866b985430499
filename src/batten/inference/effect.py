"""The linear predictor, or the part of it that some terms make, with its covariance."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from batten.common import Array, Mask, suggestion
from batten.data import serial_blas
from batten.design import Bordered, Design, Frame, Layout, Placed, Reader, RowBuilder, smooth_label
from batten.engine import Fit
from batten.formula import Variable


@dataclass(frozen=True)
class Effect:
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

    def without(self, labels: str | Collection[str]) -> "Effect":
        labels = [labels] if isinstance(labels, str) else labels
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
        kept = np.zeros(self.fit.design.size, bool)
        for placed in self.terms:
            kept[placed.columns] = True
        return kept

    @cached_property
    def needed(self) -> tuple[Placed, ...]:
        """The terms whose rows must be worked out: a centred line needs the intercept too."""
        design = self.fit.design
        needed = design.centring.needed(self.kept)
        return tuple(placed for placed in design.placed if needed[placed.columns].any())

    @cached_property
    def reader(self) -> Reader:
        variables = [v for i in self._blocks for v in self._layout.blocks[i].variables]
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
            fixed |= set(self._layout.blocks[term.block].variables) - random
        return frozenset(fixed)

    def eta(self, frame: Frame, covariance: bool = False) -> tuple[Array, Array | None]:
        """(K, n), and if asked for its covariance, (K, K, n)."""
        rows = self._layout.rows(frame, self._builders)
        spread = rows.quadratic(self._covariance) if covariance else None
        return rows.eta(self._coefficients), spread

    def draws(self, frame: Frame, coefficients: Array) -> Array:
        """(K, n, draws): eta for each column of other coefficients."""
        design, rows = self.fit.design, self._layout.rows(frame, self._builders)
        raw = np.ascontiguousarray(
            design.transform.to_raw(design.centring.keeping(self.kept, coefficients)).T
        )
        return np.stack([rows.eta(vector) for vector in raw], axis=-1)

    def matrix(self, frame: Frame) -> Array:
        """The model matrix that goes with the reported coefficients."""
        design = self.fit.design
        matrix = np.zeros((frame.size, design.size))
        for placed in self.needed:
            matrix[:, placed.columns] = design.matrix(frame, placed)
        return design.centring.plain_columns(matrix) * self.kept

    @cached_property
    def _layout(self) -> Layout:
        layout = self.layout or self.fit.design.layout
        return layout if self.offsets == layout.offsets else replace(layout, offsets=self.offsets)

    @cached_property
    def _blocks(self) -> list[int]:
        return sorted({placed.term.block for placed in self.needed})

    @cached_property
    def _builders(self) -> list[RowBuilder]:
        return self._layout.builders(self._blocks)

    @cached_property
    def _coefficients(self) -> Array:
        design = self.fit.design
        return design.transform.to_raw(design.centring.keeping(self.kept, self.fit.coefficients))

    @cached_property
    @serial_blas()
    def _covariance(self) -> Array:
        design, kept, v = self.fit.design, self.kept, self.fit.inverse.entries
        if not kept[len(v.dense) :].any():
            v = Bordered(v.dense, v.border[:0], v.tail[:0])
        if not kept.all():
            keeping = partial(design.centring.keeping, kept)
            v = Bordered(keeping(keeping(v.dense).T), keeping(v.border.T).T, v.tail)
        return design.transform.spread(v.scaled(self.fit.scale))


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
