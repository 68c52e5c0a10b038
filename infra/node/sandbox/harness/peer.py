"""One end of the conversation between the tests and the solution: a line of JSON each way."""

from __future__ import annotations

import collections
import json
import operator
import os
import resource

from remote import OPERATIONS, Remote, awaited
from wire import decode, encode, is_error_class

# Importing typing would slow every start.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any, NoReturn

CHANNEL = 3
MAX_MESSAGE_BYTES = 32 * 2**20
MAPPINGS = {dict, collections.Counter, collections.OrderedDict, collections.defaultdict}
SEQUENCES = {list, tuple, collections.deque}
CONTAINERS = {*MAPPINGS, *SEQUENCES, set, bytearray}


def confine(cpu_seconds: int, memory_bytes: int) -> None:
    """Sets limits that the process cannot raise again, and discards what it prints."""
    limits = {
        resource.RLIMIT_CPU: cpu_seconds,
        resource.RLIMIT_AS: memory_bytes,
        resource.RLIMIT_NPROC: 64,
        resource.RLIMIT_NOFILE: 64,
        resource.RLIMIT_CORE: 0,
    }
    for kind, limit in limits.items():
        resource.setrlimit(kind, (limit, limit))
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1, 2):
        os.dup2(nowhere, descriptor)


def mutables_in(values: Iterable[Any]) -> list[Any]:
    """The containers that are copied and can change, in the same order on both sides."""
    found = []
    for value in values:
        kind = type(value)
        if kind not in CONTAINERS:
            continue
        if kind is not tuple:
            found.append(value)
        if kind in MAPPINGS:
            found += mutables_in(value.values())
        elif kind in SEQUENCES:
            found += mutables_in(value)
    return found


def items_of(container: Any) -> list[Any]:
    return [*container, *container.values()] if type(container) in MAPPINGS else [*container]


def has_changed(container: Any, before: list[Any]) -> bool:
    items = items_of(container)
    return len(items) != len(before) or not all(map(operator.is_, items, before))


def refill(container: Any, contents: Any) -> None:
    container.clear()
    if isinstance(container, (set, dict)):
        container.update(contents)
    else:
        container.extend(contents)


class Peer:
    def __init__(self) -> None:
        os.set_blocking(CHANNEL, True)
        self.reader = os.fdopen(CHANNEL, "rb")
        self.writer = os.fdopen(os.dup(CHANNEL), "wb")
        self.operations: dict[str, Any] = {**OPERATIONS, "call": self.serve_call}
        self.lent: dict[int, Any] = {}
        self.borrowed: dict[int, Any] = {}

    def lost(self, is_garbled: bool) -> NoReturn:
        """Ends the process: the other side has gone, or has sent what is not a message."""
        os._exit(0)

    def refer(self, value: Any) -> list[Any]:
        if type(value) is Remote:
            return ["yours", value._number]
        if is_error_class(value) and "_number" in vars(value):
            return ["yours", value._number]
        self.lent[id(value)] = value
        if is_error_class(value):
            base = next(base for base in value.__bases__ if is_error_class(base))
            return ["error", id(value), value.__name__, self.encode(base)]
        kind = type(value).__name__
        return ["mine", id(value), getattr(value, "__name__", kind), kind]

    def resolve(self, tag: str, number: int, name: str = "", kind: Any = None) -> Any:
        if tag == "yours":
            return self.lent[number]
        if kind == "coroutine":
            return awaited(Remote(self, number, str(name), kind))
        if number not in self.borrowed:
            if tag == "mine":
                self.borrowed[number] = Remote(self, number, str(name), str(kind))
            elif is_error_class(base := self.decode(kind)):
                # `except` takes only real classes.
                self.borrowed[number] = type(name, (base,), {"_number": number})
        return self.borrowed[number]

    def encode(self, value: Any) -> Any:
        return encode(value, self.refer, {})

    def decode(self, encoded: Any) -> Any:
        return decode(encoded, self.resolve)

    def send(self, line: str) -> None:
        try:
            self.writer.write(line.encode() + b"\n")
            self.writer.flush()
        except OSError:
            self.lost(is_garbled=False)

    def line_of(self, verb: str, *values: Any) -> str:
        return json.dumps([verb, *map(self.encode, values)], separators=(",", ":"))

    def receive(self) -> tuple[Any, list[Any]]:
        try:
            line = self.reader.readline(MAX_MESSAGE_BYTES)
            if not line:
                self.lost(is_garbled=False)
            verb, *values = json.loads(line)
            return verb, [self.decode(value) for value in values]
        except Exception as error:
            self.lost(is_garbled=not isinstance(error, ConnectionError))

    def ask(self, operation: str, *operands: Any) -> Any:
        self.send(self.line_of(operation, *operands))
        return self.await_answer(operation)

    def await_answer(self, operation: str | None) -> Any:
        """Serves the other side's requests until it answers."""
        while True:
            match self.receive():
                case "returned", [value]:
                    return value
                case "raised", [kind, str(message), dict(fields)] if is_error_class(kind):
                    raise self.error_of(kind, message, fields, operation)
                case str(verb), operands if verb in self.operations:
                    self.send(self.answer(verb, operands))
                case _:
                    self.lost(is_garbled=True)

    def error_of(
        self, kind: type[Exception], message: str, fields: dict[str, Any], operation: str | None
    ) -> Exception:
        # From a function it would quietly end a loop such as all(map(function, cases)).
        if issubclass(kind, StopIteration) and operation != "next":
            return RuntimeError("StopIteration was raised")
        error = kind.__new__(kind)
        error.args = (message,)
        for name, value in fields.items():
            if type(name) is str and not name.startswith("__") and not hasattr(error, name):
                setattr(error, name, value)
        return error

    def answer(self, operation: str, operands: list[Any]) -> str:
        try:
            return self.line_of("returned", self.perform(operation, operands))
        except Exception as error:
            # Its frames may hold all the memory there is.
            error.__traceback__ = None
            try:
                return self.line_of("raised", type(error), str(error), vars(error))
            except RecursionError:
                return self.line_of("raised", type(error), str(error), {})

    def perform(self, operation: str, operands: list[Any]) -> Any:
        return self.operations[operation](*operands)

    def call(self, function: Remote, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        given = mutables_in([arguments, *keywords.values()])

        def resolve(tag: str, number: int, *details: Any) -> Any:
            return given[number] if tag == "given" else self.resolve(tag, number, *details)

        outcome = self.ask("call", function, arguments, keywords)
        try:
            result, changes = decode(json.loads(outcome), resolve)
            for index, contents in changes:
                is_counter = type(given[index]) is collections.Counter
                refill(given[index], dict(contents) if is_counter else contents)
        except Exception:
            self.lost(is_garbled=True)
        return result

    def serve_call(
        self, function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]
    ) -> str:
        """The result and the changed containers, in which a part of an argument is not a copy."""
        given = mutables_in([arguments, *keywords.values()])
        before = [items_of(container) for container in given]
        result = function(*arguments, **keywords)
        changes = [
            (index, container.copy())
            for index, container in enumerate(given)
            if has_changed(container, before[index])
        ]
        places = {id(container): index for index, container in enumerate(given)}
        return json.dumps(encode((result, changes), self.refer, places), separators=(",", ":"))
