"""From chunks of columns to checked frames of variables."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import cast

import numpy as np

from batten.common import Array, Mask
from batten.data import Chunk, Column, Labels, Numbers, Want, as_labels
from batten.design.frame import Frame
from batten.families import Family
from batten.formula import Variable


@dataclass(frozen=True)
class Response:
    variables: tuple[Variable, ...]  # two for successes and failures
    family: Family

    @property
    def name(self) -> str:
        texts = ", ".join(variable.text for variable in self.variables)
        return texts if len(self.variables) == 1 else f"cbind({texts})"

    @property
    def want(self) -> Want:
        if len(self.variables) > 1:
            return "number"
        return "label" if self.family.labelled else "any"


@dataclass(frozen=True)
class Reader:
    """Evaluates variables, and leaves out the rows that have a missing value or no weight."""

    variables: Mapping[Variable, Want]
    response: Response | None = None
    weights: Variable | None = None

    @cached_property
    def wants(self) -> dict[str, Want]:
        """What to read each column as. A column with several uses is read as the strictest."""
        wants: dict[str, Want] = {}
        for variable, want in self._uses():
            expression = variable.expression
            for name in expression.columns:
                if expression.column is None:
                    want = "label" if name in expression.text_columns else "quantity"
                wants[name] = max(want, wants.get(name, want), key=_STRICTNESS.index)
        return wants

    def frame(self, chunk: Chunk) -> tuple[Frame, int]:
        """The usable rows, and the number of others that had a missing value."""
        source = Chunk({}, chunk.size, chunk.first_row, chunk.origin)
        columns = {name: chunk.columns[name] for name in self.wants}
        gaps = [gap for column in columns.values() if np.count_nonzero(gap := column.missing())]
        missing: Mask | None = reduce(np.logical_or, gaps) if gaps else None
        weights = self._weights(columns, source)
        if weights is not None and not (weighty := weights != 0).all():
            gaps, missing = [*gaps, ~weighty], None if missing is None else missing & weighty
        frame = Frame({}, chunk.size, source, weights=weights)
        if gaps:
            frame = frame.where(~reduce(np.logical_or, gaps))
            assert frame.positions is not None
            columns = {name: column.take(frame.positions) for name, column in columns.items()}

        for variable, want in self.variables.items():
            column = _evaluate(variable, want, columns, frame)
            is_flag = want == "any" and isinstance(column, Numbers) and column.boolean
            frame.columns[variable] = as_labels(column) if is_flag else column
        if self.response is not None and frame.size:
            frame = _with_response(self.response, columns, frame)
        elif self.response is not None:
            frame = replace(frame, y=Numbers(np.empty(0)))
        return frame, 0 if missing is None else int(missing.sum())

    def _uses(self) -> Iterable[tuple[Variable, Want]]:
        yield from self.variables.items()
        if self.response is not None:
            yield from ((variable, self.response.want) for variable in self.response.variables)
        if self.weights is not None:
            yield self.weights, "number"

    def _weights(self, columns: Mapping[str, Column], chunk: Chunk) -> Array | None:
        if self.weights is None:
            return None
        weights = cast(Numbers, columns[self.weights.expression.columns[0]]).values
        if (bad := (weights < 0) | np.isinf(weights)).any():
            row = int(bad.argmax())
            raise ValueError(
                f"{self.weights.text!r} gives {chunk.locate(row)} a weight of {weights[row]:g}. "
                "Weights must be finite and not negative; a weight of 0 leaves a row out."
            )
        return weights


_STRICTNESS = ("label", "any", "quantity", "number", "time")


def _evaluate(
    variable: Variable, want: Want, columns: Mapping[str, Column], frame: Frame
) -> Column:
    expression = variable.expression
    if expression.column is not None:
        column = columns[expression.column]
    else:
        texts = expression.text_columns
        values = expression.evaluate(
            {name: _operand(columns[name], name in texts) for name in expression.columns}
        )
        column = Numbers(values.astype(float, copy=False), boolean=values.dtype == bool)
    if isinstance(column, Numbers) and np.count_nonzero(np.isfinite(column.values)) < frame.size:
        row = int(np.isfinite(column.values).argmin())
        inputs = [
            f"{name} is {given.values[row]:g}"
            for name in expression.columns
            if expression.column is None and isinstance(given := columns[name], Numbers)
        ]
        where = f", where {' and '.join(inputs)}" if inputs else ""
        raise ValueError(
            f"{variable.text!r} is {column.values[row]} at {frame.locate(row)}{where}, and only "
            "finite values can be used. Correct that row, or make it missing to leave it out."
        )
    return as_labels(column) if want == "label" or variable.role == "factor" else column


def _operand(column: Column, as_text: bool) -> Array:
    if isinstance(column, Numbers) and not as_text:
        return column.values
    labels = as_labels(column)
    return np.array(labels.levels, dtype=str)[labels.codes]


def _with_response(response: Response, columns: Mapping[str, Column], frame: Frame) -> Frame:
    parts = [_evaluate(v, response.want, columns, frame) for v in response.variables]
    if isinstance(parts[0], Labels) and len(parts) == 1:
        return replace(frame, y=parts[0])
    numbers = [cast(Numbers, part).values for part in parts]
    given = numbers[0] if len(numbers) == 1 else np.column_stack(numbers)
    if (bad := response.family.rejects(given)).any():
        row = int(bad.argmax())
        shown = ", ".join(f"{part[row]:g}" for part in numbers)
        raise ValueError(
            f"The response {response.name!r} is {shown} at {frame.locate(row)}. "
            + response.family.advice(given[row])
        )
    ones = np.broadcast_to(1.0, frame.size)
    y, weights = response.family.encode(given, ones if frame.weights is None else frame.weights)
    return replace(frame, y=Numbers(y), weights=None if weights is ones else weights)
