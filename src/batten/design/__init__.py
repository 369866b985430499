"""Terms and facts about columns become a frozen recipe that turns any rows into rows of X."""

from batten.design.blocks import Block, Curve
from batten.design.bordered import Bordered, Inverse
from batten.design.defaults import SmoothOptions, spread, wanted, with_defaults
from batten.design.design import Design
from batten.design.distinct import Distinct
from batten.design.frame import Frame, concatenate
from batten.design.identify import identified
from batten.design.inputs import Inputs, NewData, RowWise, apart, is_apart, weights_apart
from batten.design.layout import SMALL_ROWS, Layout
from batten.design.lone import LoneSmooth
from batten.design.narrowing import narrowed, widened
from batten.design.plan import MOST_COEFFICIENTS, Plan
from batten.design.reader import Reader, Response
from batten.design.rows import ModelRows
from batten.design.schema import Schema
from batten.design.serial import Serial
from batten.design.smooth import curved_margins, smooth_label
from batten.design.survey import Factor, Facts, Quantity, Survey, Variables, as_quantity
from batten.design.term import Placed, Term

__all__ = [
    "MOST_COEFFICIENTS",
    "SMALL_ROWS",
    "Block",
    "Bordered",
    "Curve",
    "Design",
    "Distinct",
    "Factor",
    "Facts",
    "Frame",
    "Inputs",
    "Inverse",
    "Layout",
    "LoneSmooth",
    "ModelRows",
    "NewData",
    "Placed",
    "Plan",
    "Quantity",
    "Reader",
    "Response",
    "RowWise",
    "Schema",
    "Serial",
    "SmoothOptions",
    "Survey",
    "Term",
    "Variables",
    "apart",
    "as_quantity",
    "concatenate",
    "curved_margins",
    "identified",
    "is_apart",
    "narrowed",
    "smooth_label",
    "spread",
    "wanted",
    "weights_apart",
    "widened",
    "with_defaults",
]
