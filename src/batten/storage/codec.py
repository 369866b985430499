"""Between frozen objects and plain values. Objects and arrays are stored once, and referred to."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from functools import cache
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import numpy as np

from batten.storage.catalogue import CLASSES
from batten.storage.soundness import is_sound

# Counting a shared object once for each use, since hashing and comparing will.
_MOST_VALUES = 50_000_000


@cache
def stored_fields(kind: Any) -> dict[str, Any]:
    """The name and annotation of each field of a dataclass or a named tuple."""
    hints = get_type_hints(kind)
    if dataclasses.is_dataclass(kind):
        return {field.name: hints[field.name] for field in dataclasses.fields(kind) if field.init}
    return hints


class Encoder:
    def __init__(self) -> None:
        self.objects: list[dict[str, Any]] = []
        self.arrays: list[np.ndarray] = []
        self._names = {kind: name for name, kind in CLASSES.items()}
        self._references: dict[int, dict[str, int]] = {}

    def encode(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, float) and not math.isfinite(value):
            return {"float": str(value)}
        if value is None or isinstance(value, str | int | float):
            return value
        if type(value) is tuple:
            return list(map(self.encode, value))
        if isinstance(value, Mapping):
            return {"keys": self.encode((*value,)), "values": self.encode((*value.values(),))}
        if id(value) not in self._references:
            self._references[id(value)] = self._stored(value)
        return self._references[id(value)]

    def _stored(self, value: Any) -> dict[str, int]:
        if isinstance(value, np.ndarray):
            self.arrays.append(value)
            return {"array": len(self.arrays) - 1}
        kind: Any = type(value)
        if kind not in self._names:
            raise ValueError(
                f"{kind.__name__} is not batten's own, so it cannot be saved. Pickle it."
            )
        fields = {name: self.encode(getattr(value, name)) for name in stored_fields(kind)}
        self.objects.append({"class": self._names[kind], "fields": fields})
        return {"object": len(self.objects) - 1}


class Decoder:
    def __init__(self, objects: Sequence[Any], arrays: Sequence[np.ndarray]) -> None:
        self._objects, self._arrays = objects, arrays
        self._built: dict[int, tuple[Any, int]] = {}  # each with the number of values in it
        self._values = 0

    def decode(self, plain: Any) -> Any:
        self._values += 1
        if self._values > _MOST_VALUES:
            raise ValueError(f"it stands for more than {_MOST_VALUES:,} values")
        match plain:
            case str() | int() | float() | None:
                return plain
            case list():
                return tuple([self.decode(item) for item in plain])
            case {"float": "nan" | "inf" | "-inf" as text}:
                return float(text)
            case {"keys": list(keys), "values": list(values)}:
                return dict(zip(self.decode(keys), self.decode(values), strict=True))
            case {"array": int(index)} if 0 <= index < len(self._arrays):
                return self._arrays[index]
            case {"object": int(index)} if 0 <= index < len(self._objects):
                return self._object(index)
        raise ValueError(f"{plain!r:.60} stands for nothing")

    def _object(self, index: int) -> Any:
        if index in self._built:
            self._values += self._built[index][1]
            return self._built[index][0]
        before, name, fields = self._values, *map(self._objects[index].get, ("class", "fields"))
        if name not in CLASSES:
            raise ValueError(f"it names an unknown class, {name!r:.60}")
        hints = stored_fields(CLASSES[name])
        if set(fields) != set(hints):
            raise ValueError(f"a {name} has the wrong fields")
        values = {field: self.decode(plain) for field, plain in fields.items()}
        for field, value in values.items():
            if not _conforms(value, hints[field]):
                raise ValueError(f"{name}.{field} has the wrong type")
        built = CLASSES[name](**values)
        if not is_sound(built):
            raise ValueError(f"the parts of a {name} do not fit together")
        self._built[index] = built, self._values - before
        return built


def _conforms(value: Any, hint: Any) -> bool:
    if type(value) is hint or hint is Any or getattr(hint, "_is_protocol", False):
        return True
    origin, parts = get_origin(hint) or hint, get_args(hint)
    if origin in (Union, UnionType):
        return any(_conforms(value, part) for part in parts)
    if origin is Literal:
        return isinstance(value, str) and value in parts
    accepted: Any = (int, float) if origin is float else origin
    if not isinstance(value, accepted):
        return False
    if isinstance(value, dict):
        return all(_conforms(k, parts[0]) and _conforms(v, parts[1]) for k, v in value.items())
    if origin is tuple and parts[-1] is not ...:
        return len(value) == len(parts) and all(map(_conforms, value, parts))
    return type(value) is not tuple or all(_conforms(item, parts[0]) for item in value)
