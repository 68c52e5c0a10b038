"""Stands for an object of the other process.

A comparison is decided on this side, from the object's data. The object is never shown the value
that it is compared with, so it can neither copy it nor claim to equal it.
"""

from __future__ import annotations

import collections.abc
import operator
import re
import types

# Importing typing would slow every start.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

CONTAINERS = (list, tuple, set, frozenset, collections.deque, dict)
UNARY: dict[str, Any] = {
    **{function.__name__: function for function in (abs, bool, float, int, iter, len, next, repr)},
    **{name: getattr(operator, name) for name in ("neg", "pos", "invert", "index")},
    "str": str,
    "reversed": reversed,
}
ORDERINGS = ("lt", "le", "gt", "ge")
ARITHMETIC = (
    "add",
    "sub",
    "mul",
    "truediv",
    "floordiv",
    "mod",
    "pow",
    "matmul",
    "and",
    "or",
    "xor",
)
# Tests multiply and divide by inputs, but subtract expected values.
SCALINGS = ("mul", "truediv")
# A test may check with isinstance that it got one of these.
LOOKALIKES = {kind.__name__: kind for kind in (re.Match, types.GeneratorType, types.FunctionType)}


def contents_of(value: Any) -> Any:
    """The plain container that `value` is a kind of, or None."""
    for kind in CONTAINERS:
        if isinstance(value, kind):
            return kind(value)
    if isinstance(value, collections.abc.Mapping):
        return dict(value)
    return set(value) if isinstance(value, collections.abc.Set) else None


def fields_of(value: object) -> dict[str, Any]:
    """Empty for an object that equals only itself."""
    if type(value).__eq__ is object.__eq__:
        return {}
    slots = [name for kind in type(value).__mro__ for name in getattr(kind, "__slots__", ())]
    fields = {name: getattr(value, name) for name in slots if hasattr(value, name)}
    return {**fields, **getattr(value, "__dict__", {})}


# What a stand-in may ask of its object.
OPERATIONS: dict[str, Any] = {
    **UNARY,
    **{name: getattr(operator, f"__{name}__") for name in (*ORDERINGS, *ARITHMETIC)},
    **{name: getattr(operator, name) for name in ("getitem", "setitem", "delitem")},
    "getattr": getattr,
    "setattr": setattr,
    "isinstance": isinstance,
    "issubclass": issubclass,
    "type": lambda value: type(value),
    "contents": contents_of,
    "fields": fields_of,
    "deepcopy": lambda value: __import__("copy").deepcopy(value),
    "await": lambda coroutine: __import__("asyncio").run(coroutine),
}


def ask(remote: Remote, operation: str, *operands: Any) -> Any:
    return remote._peer.ask(operation, *operands)


def contents(remote: Remote) -> Any:
    found = ask(remote, "contents", remote)
    return found if type(found) in CONTAINERS else None


async def awaited(remote: Remote) -> Any:
    return ask(remote, "await", remote)


class Remote:
    __slots__ = ("_kind", "_name", "_number", "_peer")

    def __init__(self, peer: Any, number: int, name: str, kind: str) -> None:
        for slot, value in zip(Remote.__slots__, (kind, name, number, peer), strict=True):
            object.__setattr__(self, slot, value)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return LOOKALIKES.get(self._kind, Remote)

    def __deepcopy__(self, _memo: object) -> Any:
        return ask(self, "deepcopy", self)

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        return self._peer.call(self, arguments, keywords)

    def __getattr__(self, name: str) -> Any:
        return ask(self, "getattr", self, name)

    def __eq__(self, other: object) -> bool:
        if self is other:
            return True
        if (own := contents(self)) is not None:
            return bool(own == other)
        if type(other) is not Remote:
            return NotImplemented
        fields = ask(self, "fields", self)
        if type(fields) is not dict or not fields:
            return False
        is_same_type = ask(self, "type", self) is ask(self, "type", other)
        return is_same_type and fields == ask(self, "fields", other)

    def __hash__(self) -> int:
        # Equal objects must hash alike, and equality is by their fields.
        return hash(self._name)

    def __instancecheck__(self, value: object) -> bool:
        # A named tuple crosses as a copy, which keeps its class's name and fields.
        if isinstance(value, tuple) and type(value).__name__ == self._name:
            return getattr(value, "_fields", ()) == getattr(self, "_fields", None)
        return type(value) is Remote and ask(self, "isinstance", value, self)

    def __subclasscheck__(self, value: object) -> bool:
        return type(value) is Remote and ask(self, "issubclass", value, self)

    def __enter__(self) -> Any:
        return ask(self, "getattr", self, "__enter__")()

    def __exit__(self, kind: object, error: object, _traceback: object) -> None:
        # It returns nothing, so the object cannot swallow a failed assertion.
        ask(self, "getattr", self, "__exit__")(kind, error and str(error), None)


def forwarded(operation: str) -> Callable[..., Any]:
    return lambda self, *operands: ask(self, operation, self, *operands)


def binary(operation: str, is_reflected: bool = False) -> Callable[[Remote, Any], Any]:
    def method(self: Remote, other: Any) -> Any:
        def operands(own: Any) -> tuple[Any, Any]:
            return (other, own) if is_reflected else (own, other)

        if type(other) is Remote:
            result = ask(self, operation, self, other)
            is_contradicted = operation in ("lt", "gt") and ask(self, operation, other, self)
            return False if is_contradicted else result
        if (own := contents(self)) is not None:
            return OPERATIONS[operation](*operands(own))
        if (
            operation in SCALINGS
            and type(result := ask(self, operation, *operands(self))) is Remote
        ):
            return result
        return NotImplemented

    return method


# There is no __contains__, so `in` iterates and compares on this side.
for name in (*UNARY, "getitem", "setitem", "delitem", "setattr"):
    setattr(Remote, f"__{name}__", forwarded(name))
for name in (*ORDERINGS, *ARITHMETIC):
    setattr(Remote, f"__{name}__", binary(name))
for name in ARITHMETIC:
    setattr(Remote, f"__r{name}__", binary(name, is_reflected=True))
