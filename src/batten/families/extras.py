"""Positive parameters of a family, which are estimated unless the user gives them."""

from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np

from batten.common import Array
from batten.families.family import Family


@dataclass(frozen=True)
class WithExtras(Family):
    """`extras` names the fields that hold such parameters; they are None until `prepared`."""

    extras: ClassVar[tuple[str, ...]]
    # The name, lowest value and highest value of each one that the user left open.
    estimated: tuple[tuple[str, float, float], ...] = field(default=(), kw_only=True, repr=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, value in self._known().items():
            if not (isinstance(value, Real) and 0 < float(value) < np.inf):
                raise ValueError(
                    f"The {self.name} family's {name} must be a positive number, not {value!r}. "
                    "Leave it out to have it estimated."
                )

    def _known(self) -> dict[str, Any]:
        return {name: value for name in self.extras if (value := getattr(self, name)) is not None}

    def _details(self) -> list[str]:
        return [f"{name} = {value:.4g}" for name, value in self._known().items()]

    def _extra(self, name: str) -> float:
        return float(getattr(self, name))

    def _starting(self, **ranges: tuple[float, float, float]) -> Self:
        """Set each open parameter from its (lowest, start, highest), also after an earlier fit."""
        given = self._known().keys() - {name for name, _, _ in self.estimated}
        starts: dict[str, Any] = {name: ranges[name][1] for name in ranges if name not in given}
        estimated = tuple((name, ranges[name][0], ranges[name][2]) for name in starts)
        return replace(self, estimated=estimated, **starts)

    def _to_search_scale(self, values: Array) -> Array:
        return np.log(values)

    def _from_search_scale(self, parameters: Array) -> Array:
        return np.exp(parameters)

    @property
    def parameters(self) -> Array:
        return self._to_search_scale(np.array([self._extra(name) for name, _, _ in self.estimated]))

    @property
    def bounds(self) -> Array:
        limits = np.array([limits for _, *limits in self.estimated])
        return self._to_search_scale(limits.reshape(-1, 2).T)

    def with_parameters(self, parameters: Array) -> Self:
        names = [name for name, _, _ in self.estimated]
        values = self._from_search_scale(parameters).tolist()
        return replace(self, **dict(zip(names, values, strict=True)))
