"""What a saved stream is made of, beside the parts of a model."""

from contextlib import suppress

from batten import storage
from batten.streaming.grids import Line
from batten.streaming.memory import Folded, Memory
from batten.streaming.quadratic import Quadratic
from batten.streaming.rows import Rows
from batten.streaming.samples import Ranks
from batten.streaming.solving import Problem
from batten.streaming.space import Space, Translation
from batten.streaming.state import Choice, Settings, StreamingSnapshot, StreamState

storage.register(
    StreamState=StreamState,
    Settings=Settings,
    Choice=Choice,
    Snapshot=StreamingSnapshot,
    Memory=Memory,
    Rows=Rows,
    Folded=Folded,
    Ranks=Ranks,
    Quadratic=Quadratic,
    Space=Space,
    Line=Line,
)


@storage.is_sound.register
def _(state: StreamState) -> bool:
    """Its rows and sums must be those of its formula, or else reading them raises an error."""
    specification, memory = state.settings.specification, state.memory
    if memory.count:
        with suppress(ValueError):  # the rows may give no model yet
            space = Space.of(Problem.of(specification, memory).plan)
            for part in memory.folded:
                Translation.of(part.quadratic.space, space)
    return True


@storage.is_sound.register
def _(rows: Rows) -> bool:
    return rows.shares.shape == (rows.frame.size,) and rows.frame.y is not None


@storage.is_sound.register
def _(quadratic: Quadratic) -> bool:
    layout, levels = quadratic.space.layout, quadratic.space.levels
    vectors = quadratic.coefficients, quadratic.columns, *quadratic.gradients
    return (
        all(n == len(levels[variable]) for block in layout.blocks for variable, n in block.factors)
        and sorted(quadratic.space.order) == list(range(len(layout.blocks)))
        and {vector.shape for vector in vectors} == {layout.vector().shape}
        and quadratic.loss.shape == quadratic.normaliser.shape == (len(quadratic.gradients),) * 2
        and quadratic.hessian.border.shape == (layout.tail, layout.size - layout.tail)
        and quadratic.family.predictors == len(layout.offsets)
    )
