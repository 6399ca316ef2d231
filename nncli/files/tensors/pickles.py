"""Pickles read as plain data. Nothing is imported or called: a call is only written down."""

import io
import pickletools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Call:
    """What the pickle would have called, and with what."""

    name: str
    arguments: Any


@dataclass(frozen=True)
class Stored:
    """A reference to data that is kept outside the pickle."""

    key: Any


@dataclass(frozen=True)
class _Global:
    name: str


_CONSTANTS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False}
_TUPLES = {"EMPTY_TUPLE": 0, "TUPLE1": 1, "TUPLE2": 2, "TUPLE3": 3}
_LITERALS = ("INT", "LONG", "FLOAT", "STRING", "UNICODE", "BYTES")


def unpickle(
    stream: io.BytesIO, vet: Callable[[str], None], references: list[Stored] | None = None
) -> Any:
    """The next pickle in `stream`, with lists in place of tuples and sets.

    `vet` sees each class or function named, and may refuse it. `references` collects those to
    data outside the pickle.
    """
    stack: list[Any] = []
    below_marks: list[list[Any]] = []
    memo: dict[Any, Any] = {}
    for opcode, argument, _ in pickletools.genops(stream):
        code = opcode.name
        if code in ("PROTO", "FRAME", "STOP"):
            continue
        if code == "MARK":
            below_marks.append(stack)
            stack = []
        elif code in ("PUT", "BINPUT", "LONG_BINPUT", "MEMOIZE"):
            memo[len(memo) if argument is None else argument] = stack[-1]
        elif code in ("GET", "BINGET", "LONG_BINGET"):
            stack.append(memo[argument])
        elif code in ("GLOBAL", "STACK_GLOBAL"):
            name = ".".join(str(argument).split() if argument else _pop(stack, 2))
            vet(name)
            stack.append(_Global(name))
        elif code == "BINPERSID":
            stack.append(Stored(stack.pop()))
            if references is not None:
                references.append(stack[-1])
        elif code in ("TUPLE", "APPENDS", "SETITEMS", "ADDITEMS"):
            items, stack = stack, below_marks.pop()
            _gather(code, items, stack)
        else:
            _step(code, argument, stack)
    return stack.pop()


def _gather(code: str, items: list[Any], stack: list[Any]) -> None:
    if code == "TUPLE":
        stack.append(items)
    elif code == "SETITEMS":
        _fill(stack[-1], items[::2], items[1::2])
    elif not isinstance(stack[-1], Call):
        stack[-1].extend(items)


def _step(code: str, argument: Any, stack: list[Any]) -> None:
    if code in _CONSTANTS:
        stack.append(_CONSTANTS[code])
    elif code in _TUPLES:
        stack.append(_pop(stack, _TUPLES[code]))
    elif code in ("EMPTY_LIST", "EMPTY_SET", "EMPTY_DICT"):
        stack.append({} if code == "EMPTY_DICT" else [])
    elif code == "APPEND":
        _gather("APPENDS", _pop(stack, 1), stack)
    elif code == "SETITEM":
        _gather("SETITEMS", _pop(stack, 2), stack)
    elif code in ("REDUCE", "NEWOBJ"):
        stack.append(_call(*_pop(stack, 2)))
    elif code == "BUILD":
        stack.pop()  # an object's attributes: a state dict's version numbers, for one
    elif any(word in code for word in _LITERALS):
        stack.append(argument)
    else:
        raise ValueError(f"the pickle instruction {code} has no place in it")


def _call(function: _Global, arguments: Any) -> Any:
    if function.name != "collections.OrderedDict":
        return Call(function.name, arguments)
    mapping: dict[Any, Any] = {}
    if arguments and arguments[0]:  # Python 2 passed the items, as pairs
        _fill(mapping, *zip(*arguments[0], strict=True))
        arguments[0].clear()  # so that a short file cannot have them copied without end
    return mapping


def _fill(mapping: Any, keys: Any, values: Any) -> None:
    if not isinstance(mapping, Call):
        for key, value in zip(keys, values, strict=True):
            mapping[str(key) if isinstance(key, str | int) else f"({len(mapping)})"] = value


def _pop(stack: list[Any], count: int) -> list[Any]:
    return [stack.pop() for _ in range(count)][::-1]
