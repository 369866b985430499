"""The table of bases, by their mgcv codes."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from batten.common import Array, suggestion
from batten.smooths import cubic, psplines, thin_plate
from batten.smooths.basis import DEFAULT_SIZE, Basis, Penalty, Request
from batten.smooths.knots import require_cover, straight_line

MAX_K = 10_000
_WORST_MARGIN_CONDITION = np.finfo(float).eps ** -0.66


@dataclass(frozen=True)
class _Kind:
    build: Callable[[Request], Basis]
    sizes: tuple[int, ...] = (DEFAULT_SIZE,)  # the default k for one variable, two, ...
    cyclic: bool = False
    fixed_by_knots: bool = False  # given knots, it does not depend on the values
    values_at_knots: bool = False  # what its coefficients are


_KINDS = {
    "tp": _Kind(thin_plate.thin_plate, thin_plate.DEFAULT_SIZES),
    "ts": _Kind(thin_plate.shrinking_thin_plate, thin_plate.DEFAULT_SIZES),
    "cr": _Kind(cubic.cubic, values_at_knots=True),
    "cs": _Kind(cubic.shrinking_cubic, values_at_knots=True),
    "cc": _Kind(cubic.cyclic_cubic, cyclic=True, values_at_knots=True),
    "ps": _Kind(psplines.p_spline, fixed_by_knots=True),
    "cp": _Kind(psplines.cyclic_p_spline, cyclic=True, fixed_by_knots=True),
    "bs": _Kind(psplines.b_spline, fixed_by_knots=True),
    "ad": _Kind(psplines.adaptive, (psplines.ADAPTIVE_SIZE,), fixed_by_knots=True),
}


def basis_codes() -> list[str]:
    return list(_KINDS)


def is_cyclic(code: str) -> bool:
    return _kind(code).cyclic


def default_size(code: str, variables: int) -> int:
    """mgcv's k for `s()` of so many variables, at the default `m`."""
    return _kind(code, variables).sizes[variables - 1]


def build_basis(code: str, request: Request) -> Basis:
    """The uncentred basis that mgcv calls `code`, in mgcv's coordinates."""
    label, values = request.label, request.values
    kind = _kind(code, 1 if values.ndim == 1 else values.shape[1], f"{label}: ")
    if request.k is not None and not 1 <= request.k <= MAX_K:
        raise ValueError(f"{label}: k is {request.k}. Give a k from 1 to {MAX_K:,}.")
    if request.knots is not None:
        knots = np.asarray(request.knots, float)
        if not 2 <= len(knots) <= MAX_K or not np.isfinite(knots).all():
            raise ValueError(f"{label}: knots must be from 2 to {MAX_K:,} finite numbers.")
        request = replace(request, knots=np.sort(knots) if knots.ndim == 1 else knots)
    fixed = kind.fixed_by_knots and request.knots is not None
    if values.ndim == 1 and len(values) <= 2 and not (fixed or kind.cyclic):
        return straight_line(label, values)
    return kind.build(request)


def settled_basis(code: str, request: Request) -> Basis | None:
    """The basis, if no further value can change it. Values beyond the knots are a ValueError."""
    kind, knots = _kind(code), request.knots
    if knots is not None and kind.fixed_by_knots:
        return build_basis(code, request)
    if knots is None or not kind.values_at_knots:
        return None
    if len(knots) > 2:
        return build_basis(code, replace(request, values=np.sort(knots)))
    if not kind.cyclic:  # a cycle widens to take in the values
        require_cover(request, knots.min(), knots.max())
    return None


def as_margin(code: str, basis: Basis, values: Array) -> Basis:
    """`basis` with its values at evenly spaced points as coefficients, as a tensor product needs.

    The product's identity factors then measure the size of a function (Wood 2006).
    """
    if values.ndim > 1 or _kind(code).values_at_knots:
        return basis
    at_points = basis.matrix(np.linspace(values[0], values[-1], basis.size))
    singular = np.linalg.svd(at_points, compute_uv=False)
    if singular[0] > _WORST_MARGIN_CONDITION * singular[-1]:
        return basis
    change = np.linalg.inv(at_points)
    penalty = Penalty(basis.penalty.contrasts @ change, basis.penalty.weights)
    return Basis(basis.functions, basis.coordinates @ change, penalty)


def _kind(code: str, variables: int = 1, where: str = "") -> _Kind:
    if code not in _KINDS:
        raise ValueError(
            f"{where}There is no basis {code!r} for a curve. {suggestion(code, _KINDS)}"
        )
    kind = _KINDS[code]
    if variables > len(kind.sizes):
        raise ValueError(
            f"{where}The basis {code!r} cannot take {variables} variables "
            f"(at most {len(kind.sizes)}). Use te() instead."
        )
    return kind
