"""Terms and facts about columns become a frozen recipe that turns any rows into rows of X."""

from batten.design.bordered import Bordered, Inverse
from batten.design.design import Design, Placed
from batten.design.distinct import Distinct
from batten.design.frame import Frame, concatenate
from batten.design.identify import identified
from batten.design.inputs import Inputs, NewData, RowWise, apart, is_apart, weights_apart
from batten.design.layout import Block, Curve, Layout
from batten.design.lone import lone_smooth
from batten.design.plan import MOST_COEFFICIENTS, Plan
from batten.design.reader import Reader, Response
from batten.design.resolve import SmoothOptions, spread, wanted, with_defaults
from batten.design.rows import ModelRows
from batten.design.schema import Schema
from batten.design.serial import Serial
from batten.design.smooth import curved_margins, smooth_label
from batten.design.survey import Factor, Facts, Quantity, Survey, Variables
from batten.design.term import Term

__all__ = [
    "MOST_COEFFICIENTS",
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
    "concatenate",
    "curved_margins",
    "identified",
    "is_apart",
    "lone_smooth",
    "smooth_label",
    "spread",
    "wanted",
    "weights_apart",
    "with_defaults",
]
