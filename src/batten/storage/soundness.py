"""What must hold between an object's fields. Compiled code trusts these shapes and indices."""

from functools import singledispatch

import numpy as np

from batten.data import Labels
from batten.design import Bordered, Curve, Design, Factor, Frame, Layout, Quantity
from batten.engine import Fit
from batten.formula import Variable
from batten.smooths import BSplines, ThinPlates

_MOST_ORDER = 100
_MOST_MONOMIALS = 10**6
_MOST_COLUMNS = 2**30  # the kernels count them in 32 bits


@singledispatch
def is_sound(value: object) -> bool:
    """The objects within `value` are known to be sound. An exception also means that it is not."""
    return True


@is_sound.register
def _(variable: Variable) -> bool:
    expression = variable.expression
    texts = expression.text_columns
    empty = {name: np.empty(0, str if name in texts else float) for name in expression.columns}
    return expression.evaluate(empty).shape == (0,)


@is_sound.register
def _(splines: BSplines) -> bool:
    knots, degree = splines.knots, splines.degree
    return (
        knots.ndim == 1
        and knots.dtype == float
        and 0 <= degree < min(splines.size, _MOST_ORDER)
        and bool(np.isfinite(knots).all() and (np.diff(knots) >= 0).all())
        and knots[degree] <= splines.lower < splines.upper <= knots[-degree - 1]
    )


@is_sound.register
def _(plates: ThinPlates) -> bool:
    return 0 < plates.order < _MOST_ORDER and plates.order ** len(plates.origin) < _MOST_MONOMIALS


@is_sound.register
def _(curve: Curve) -> bool:
    point = np.zeros((1, len(curve.variables)) if curve.variables[1:] else len(curve.variables))
    suits = isinstance(curve.functions, ThinPlates) or point.ndim == 1
    return suits and curve.functions.values(point).shape == (1, curve.functions.size)


@is_sound.register
def _(frame: Frame) -> bool:
    columns = [*frame.columns.values(), *filter(None, [frame.y])]
    arrays = [c.codes if isinstance(c, Labels) else c.values for c in columns]
    return (
        all(a is None or a.shape == (frame.size,) for a in (*arrays, frame.weights))
        and all(np.isfinite(array).all() for array in arrays)
        and all(_are_codes(column) for column in columns if isinstance(column, Labels))
        and frame.lag is None
        and frame.positions is None
    )


def _are_codes(labels: Labels) -> bool:
    codes = labels.codes
    return codes.dtype.kind == "i" and bool(((codes >= 0) & (codes < len(labels.levels))).all())


@is_sound.register
def _(matrix: Bordered) -> bool:
    tail, head = matrix.border.shape
    shapes = matrix.dense.shape, matrix.tail.shape
    return shapes == ((head, head), (tail,)) and matrix.dense.dtype == float


@is_sound.register
def _(layout: Layout) -> bool:
    blocks, predictors = layout.blocks, (None, *range(len(layout.offsets)))
    ends = [(block.predictor, block.curves, block.size) for block in blocks[-1:]]
    return (
        all(block.predictor in predictors and block.size > 0 for block in blocks)
        and layout.size < _MOST_COLUMNS
        and (not layout.tail or ends == [(0, (), layout.tail)])
    )


@is_sound.register
def _(design: Design) -> bool:
    blocks, facts = design.layout.blocks, design.schema.variables
    factors = [pair for block in blocks for pair in block.factors]
    numeric = [v for block in blocks for v in block.variables[len(block.factors) :]]
    numeric += [variable for offsets in design.layout.offsets for variable in offsets]
    return (
        all(isinstance(facts[v], Factor) and n == len(design.schema.levels(v)) for v, n in factors)
        and all(isinstance(facts[variable], Quantity) for variable in numeric)
        and all(
            0 <= term.block < len(blocks)
            and term.predictor == blocks[term.block].predictor
            and (term.transform.ndim, term.penalties.ndim, term.repeats >= 0) == (2, 2, True)
            and 0 <= term.start <= blocks[term.block].size - term.raw_size
            and len(term.held) == len(term.penalties)
            and (not term.held or term.penalties.shape[1] == term.size)
            for term in design.terms
        )
    )


@is_sound.register
def _(fit: Fit) -> bool:
    size, tail, searched = fit.design.size, fit.design.layout.tail, len(fit.criterion_hessian)
    shapes = [
        *((vector, (size,)) for vector in (fit.coefficients, fit.penalty, fit.ridge)),
        (fit.information.border, (tail, size - tail)),
        (fit.criterion_hessian, (searched, searched)),
        (fit.coefficient_slopes, (searched, size)),
    ]
    return (
        all(array.shape == shape and array.dtype == float for array, shape in shapes)
        and fit.smoothing_params.shape == fit.estimated.shape == fit.design.penalties.held.shape
        and fit.family.predictors == len(fit.design.layout.offsets)
    )
