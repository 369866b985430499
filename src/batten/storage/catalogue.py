"""The only classes that a file can name, and the history of the format.

A stored name stays as it is when its class moves or is renamed. When the fields of a class change,
append a migration and run tests/storage/record.py.
"""

from collections.abc import Callable
from typing import Any

from batten import data, design, engine, formula
from batten.families import FAMILIES
from batten.smooths import BSplines, Combined, ThinPlates

Document = dict[str, Any]

# The first turns a document of version 1 into one of version 2, and so on.
MIGRATIONS: list[Callable[[Document], Document]] = []
VERSION = 1 + len(MIGRATIONS)

CLASSES: dict[str, type] = {
    "Expression": formula.Expression,
    "Variable": formula.Variable,
    "Margin": formula.Margin,
    "Smooth": formula.Smooth,
    "BSplines": BSplines,
    "Combined": Combined,
    "ThinPlates": ThinPlates,
    "Quantity": design.Quantity,
    "Factor": design.Factor,
    "Schema": design.Schema,
    "Curve": design.Curve,
    "Block": design.Block,
    "Layout": design.Layout,
    "Term": design.Term,
    "Design": design.Design,
    "Bordered": design.Bordered,
    "Serial": design.Serial,
    "Inputs": design.Inputs,
    "Totals": engine.Totals,
    "Fit": engine.Fit,
    # A stream also keeps its recent rows, and facts about them all.
    "Numbers": data.Numbers,
    "Times": data.Times,
    "Labels": data.Labels,
    "Frame": design.Frame,
    "Distinct": design.Distinct,
    "Survey": design.Survey,
    **{f"family.{family.name}": family for family in FAMILIES.values()},
}


def register(**classes: type) -> None:
    """Add the classes of a layer above this one, under their stored names."""
    CLASSES.update(classes)
