"""Summing over a smooth's own functions, where its B-splines would be far more.

A thin plate has at least forty B-splines whatever its k, and products and levels multiply them.
"""

from dataclasses import replace
from functools import reduce

import numpy as np

from batten.design.design import Design
from batten.design.layout import Layout
from batten.design.plan import Plan
from batten.design.term import Term, repeated_product
from batten.smooths import Combined, combined

_MANY_COLUMNS = 1000  # with fewer, compact rows make up for their number
_WASTEFUL = 2  # raw columns for each coefficient


def narrowed(plan: Plan, least: int = _MANY_COLUMNS) -> Plan:
    """The same model, without the B-splines of wasteful smooths that have at least so many."""
    blocks, smooths = list(plan.layout.blocks), list(plan.smooths)
    for index, (smooth, places) in enumerate(plan.smooths):
        if smooth.raw_size >= max(least, _WASTEFUL * smooth.size) and not smooth.smooth.shape:
            narrow = replace(smooth, bases=tuple(map(combined, smooth.bases)))
            smooths[index], blocks[places[0] : places[-1] + 1] = (narrow, places), narrow.blocks()
    if all(new is old for new, old in zip(smooths, plan.smooths, strict=True)):
        return plan
    return replace(plan, layout=replace(plan.layout, blocks=tuple(blocks)), smooths=tuple(smooths))


def widened(design: Design, layout: Layout) -> Design:
    """The design of a narrowed plan, with the same coefficients on that plan's own layout."""

    def term_of(term: Term) -> Term:
        narrow, wide = design.layout.blocks[term.block], layout.blocks[term.block]
        if narrow.size == wide.size:
            return term
        margins = (curve.functions for curve in narrow.curves)
        change = reduce(
            np.kron, [f.coordinates if isinstance(f, Combined) else np.eye(f.size) for f in margins]
        )
        transform = repeated_product(change, len(term.transform) // change.shape[1], term.transform)
        return replace(term, transform=transform, start=term.start * wide.size // narrow.size)

    return replace(design, layout=layout, terms=tuple(map(term_of, design.terms)))
