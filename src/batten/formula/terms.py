"""What a formula says, as plain frozen data. Nothing here has seen the data's values."""

from dataclasses import dataclass
from typing import Literal

from batten.formula.expression import Expression


@dataclass(frozen=True)
class Variable:
    """A column, or arithmetic on columns. Variables with the same `text` are the same."""

    text: str  # as R would print it: "x", "0", "log(x)", "I(2 * x^2)", "factor(g)"
    expression: Expression  # with any `factor`, `f` or `l` around it taken off
    role: Literal["any", "factor", "line"] = "any"

    def __hash__(self) -> int:
        return hash(self.text)  # far quicker than walking the expression


@dataclass(frozen=True)
class Parametric:
    """One variable, or the interaction of several."""

    variables: tuple[Variable, ...]

    @property
    def label(self) -> str:
        return ":".join(variable.text for variable in self.variables)


@dataclass(frozen=True)
class Margin:
    """The variables that one basis covers, and that basis's options. None is the default."""

    variables: tuple[Variable, ...]
    bs: str | None = None
    k: int | Literal["auto"] | None = None
    m: tuple[int | None, ...] = ()
    period: float | None = None
    centred: bool = False  # the margins of `ti`, unless `mc` says otherwise
    quantile_knots: bool = False  # only term objects ask for this


@dataclass(frozen=True)
class Smooth:
    """`s` has one margin; `te` and `ti` have one for each variable, or for each entry of `d`."""

    kind: Literal["s", "te", "ti"]
    margins: tuple[Margin, ...]
    by: Variable | None = None
    fx: bool = False
    sp: tuple[float, ...] = ()  # one for each penalty; a negative one is estimated
    id: str | None = None
    xt: str | None = None  # the basis under `fs` and `sz`
    shape: tuple[str, ...] = ()

    @property
    def variables(self) -> tuple[Variable, ...]:
        return tuple(variable for margin in self.margins for variable in margin.variables)


@dataclass(frozen=True)
class Predictor:
    """One right side. Parametric terms are in R's order: main effects, then pairs, and so on."""

    parametric: tuple[Parametric, ...] = ()
    smooths: tuple[Smooth, ...] = ()
    offsets: tuple[Variable, ...] = ()
    intercept: bool = True
    # The columns that `.` stands for, until their values decide what term each becomes.
    undecided: tuple[Variable, ...] = ()


@dataclass(frozen=True)
class Formula:
    response: tuple[Variable, ...]  # none when `y` is given apart; two for `cbind`
    predictors: tuple[Predictor, ...]
    text: str | tuple[str, ...]  # as the user wrote it
