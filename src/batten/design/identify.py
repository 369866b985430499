"""Removing the directions that neither the data nor a penalty can determine."""

from dataclasses import replace

import numpy as np
from scipy.linalg import lapack

from batten.common import Array, Mask
from batten.design.design import Design
from batten.design.term import Term

# A column is aliased if earlier ones explain all but this share of its sum of squares.
_TOLERANCE = 1e-11


def identified(design: Design, gram: Array, penalised: Mask) -> Design:
    """The design without what earlier terms already span.

    Only unpenalised columns can be aliased. A parametric column is dropped. A smooth keeps its
    fit and its penalty, and is made orthogonal to the function that it shared: in s(x) + te(x, z)
    the line in x belongs to s(x). A shaped smooth needs its line, so it counts as earliest.
    `gram` is the dense part of XᵀWX.
    """
    shaped, free = np.zeros(design.size, bool), (~penalised).nonzero()[0]
    if len(design.constraints):
        shaped = np.count_nonzero(design.constraints, axis=0) > 0
        free = free[np.argsort(~shaped[free], kind="stable")]
    sizes = np.sqrt(np.maximum(gram.diagonal()[free], 0))
    sizes += sizes == 0
    scaled = gram.take(free, 0).take(free, 1) / sizes / sizes[:, None]
    root, failed = lapack.dpotrf(scaled)
    if not failed and min(root.diagonal().tolist(), default=1) ** 2 > _TOLERANCE:
        return design

    aliased = np.zeros(design.size, bool)
    aliased[free], combinations = _aliased_columns(scaled)
    terms, dropped = [], []
    for term, _, columns in design.placed:
        lost = aliased[columns]
        if lost.any() and term.smooth is None:
            dropped += [name for name, gone in zip(term.names, lost, strict=True) if gone]
            names = tuple(name for name, gone in zip(term.names, lost, strict=True) if not gone)
            term = replace(
                term, transform=term.to_raw(np.eye(term.size)[:, ~lost]), repeats=1, names=names
            )
        elif (lost & shaped[columns]).any():
            raise ValueError(
                f"{term.label} has a shape, and the data cannot tell its straight line from "
                "that of another shaped smooth, or from nothing. Take its shape away."
            )
        elif lost.any():
            own = (free >= columns.start) & (free < columns.stop)
            directions = np.zeros((term.size, lost.sum()))
            shared = combinations[np.ix_(own, own & aliased[free])]
            directions[~penalised[columns]] = shared / sizes[own, None]
            term = _orthogonal_to(term, directions, lost, gram[columns, columns])
        terms.append(term)
    return replace(design, terms=tuple(terms), dropped=tuple(dropped))


def _aliased_columns(gram: Array) -> tuple[Mask, Array]:
    """Gram-Schmidt in order: which columns vanish, and the combination that each column became."""
    size = len(gram)
    aliased, combinations, root = np.zeros(size, bool), np.eye(size), np.zeros((size, size))
    inverse_root = np.zeros((size, size))
    for j in range(size):
        row = gram[j, j:] - root[:j, j] @ root[:j, j:]
        combinations[:j, j] = -inverse_root[:j, :j] @ root[:j, j]
        aliased[j] = row[0] <= _TOLERANCE
        if not aliased[j]:
            root[j, j:] = row / np.sqrt(row[0])
            inverse_root[:, j] = combinations[:, j] / np.sqrt(row[0])
    return aliased, combinations


def _orthogonal_to(term: Term, directions: Array, lost: Mask, gram: Array) -> Term:
    """Take some unpenalised functions of a term out of all its columns, and drop the `lost`."""
    overlap = directions.T @ gram
    projection = np.eye(term.size) - directions @ np.linalg.pinv(overlap @ directions) @ overlap
    penalties = term.penalties[:, ~lost] if term.penalties.size else term.penalties
    return replace(
        term, transform=term.to_raw(projection[:, ~lost]), repeats=1, penalties=penalties
    )
