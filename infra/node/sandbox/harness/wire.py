"""Values as JSON. Decoding builds only the standard types below, and runs no code of the sender."""

from __future__ import annotations

import builtins
import collections
import sys

# Importing typing would slow every start.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any

COLLECTIONS: dict[str, Any] = {
    kind.__name__: kind for kind in (list, tuple, set, frozenset, collections.deque)
}
MAPPINGS: dict[str, Any] = {
    kind.__name__: kind for kind in (dict, collections.Counter, collections.OrderedDict)
}
DATA_TYPES: dict[str, Any] = {
    **COLLECTIONS,
    **MAPPINGS,
    **{kind.__name__: kind for kind in (bool, int, float, complex, str, bytes, bytearray)},
}


def clock_of(value: Any) -> list[Any]:
    return [value.hour, value.minute, value.second, value.microsecond, value.tzinfo]


# The arguments that build a value again. Its module is imported only if such a value crosses.
ARGUMENTS: dict[str, Callable[[Any], list[Any]]] = {
    "builtins.complex": lambda value: [value.real, value.imag],
    "builtins.range": lambda value: [value.start, value.stop, value.step],
    "builtins.slice": lambda value: [value.start, value.stop, value.step],
    "builtins.bytearray": lambda value: [bytes(value)],
    "array.array": lambda value: [value.typecode, value.tolist()],
    "collections.defaultdict": lambda value: [value.default_factory, dict(value)],
    "datetime.date": lambda value: [value.year, value.month, value.day],
    "datetime.datetime": lambda value: [
        value.year,
        value.month,
        value.day,
        *clock_of(value),
    ],
    "datetime.time": clock_of,
    "datetime.timedelta": lambda value: [value.days, value.seconds, value.microseconds],
    "datetime.timezone": lambda value: [value.utcoffset(None)],
    "decimal.Decimal": lambda value: [str(value)],
    "fractions.Fraction": lambda value: [value.numerator, value.denominator],
}


def is_error_class(value: object) -> bool:
    return isinstance(value, type) and issubclass(value, Exception)


def encode(value: Any, refer: Callable[[Any], Any], places: dict[int, int]) -> Any:
    """`refer` encodes what is not data, and so stays on this side.

    `places` numbers, by their ids, the containers of which the other side has the original.
    """

    def each(items: Iterable[Any]) -> list[Any]:
        return [encode(item, refer, places) for item in items]

    kind: Any = type(value)
    if value is None or kind is bool:
        return value
    # A subclass of a scalar crosses as the scalar, without its methods.
    if isinstance(value, int):
        return value if int.bit_length(value) < 64 else ["int", hex(value)]
    if isinstance(value, (float, str)):
        return value
    if isinstance(value, bytes):
        return ["bytes", bytes.hex(value)]
    if id(value) in places:
        return ["given", places[id(value)]]
    if kind in COLLECTIONS.values():
        return [kind.__name__, *each(value)]
    if kind in MAPPINGS.values():
        return [kind.__name__, each(value.keys()), each(value.values())]
    if kind.__bases__ == (tuple,) and hasattr(kind, "_fields"):
        return ["namedtuple", kind.__name__, kind._fields, each(value)]
    if (name := f"{kind.__module__}.{kind.__name__}") in ARGUMENTS:
        return [name, *each(ARGUMENTS[name](value))]
    if kind is type and value in DATA_TYPES.values():
        return ["type", value.__name__]
    if is_error_class(value) and value.__module__ == "builtins":
        return ["builtin error", value.__name__]
    return refer(value)


def decode(encoded: Any, resolve: Callable[..., Any]) -> Any:
    """`resolve` decodes what the other side's `refer` made."""

    def each(items: Iterable[Any]) -> list[Any]:
        return [decode(item, resolve) for item in items]

    if isinstance(encoded, dict):
        raise TypeError("not a value")
    if not isinstance(encoded, list):
        return encoded
    tag, *parts = encoded
    if tag == "int":
        return int(parts[0], 16)
    if tag == "bytes":
        return bytes.fromhex(parts[0])
    if tag in COLLECTIONS:
        return COLLECTIONS[tag](each(parts))
    if tag in MAPPINGS:
        return MAPPINGS[tag](dict(zip(each(parts[0]), each(parts[1]), strict=True)))
    if tag == "namedtuple":
        return collections.namedtuple(parts[0], parts[1], rename=True)(*each(parts[2]))
    if tag in ARGUMENTS:
        module, name = tag.split(".")
        __import__(module)
        return getattr(sys.modules[module], name)(*each(parts))
    if tag == "type":
        return DATA_TYPES[parts[0]]
    if tag == "builtin error" and is_error_class(error := getattr(builtins, parts[0])):
        return error
    return resolve(tag, *parts)
