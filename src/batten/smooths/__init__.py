"""Bases and their penalties."""

from batten.smooths.basis import Basis, Functions, Penalty, Request
from batten.smooths.bsplines import BSplines, polynomials_at
from batten.smooths.catalogue import (
    as_margin,
    basis_codes,
    build_basis,
    default_size,
    is_cyclic,
    settled_basis,
)
from batten.smooths.combined import Combined, combined
from batten.smooths.factors import complement
from batten.smooths.penalties import tensor_penalty
from batten.smooths.shapes import shape_constraints
from batten.smooths.thin_plate_surface import ThinPlates

__all__ = [
    "BSplines",
    "Basis",
    "Combined",
    "Functions",
    "Penalty",
    "Request",
    "ThinPlates",
    "as_margin",
    "basis_codes",
    "build_basis",
    "combined",
    "complement",
    "default_size",
    "is_cyclic",
    "polynomials_at",
    "settled_basis",
    "shape_constraints",
    "tensor_penalty",
]
