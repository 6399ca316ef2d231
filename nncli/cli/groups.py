"""Options that several commands share, declared once.

A parameter whose type is a named tuple stands for that tuple's fields, so an option
cannot be spelled one way in one command and another way in the next.
"""

import functools
import inspect
from collections.abc import Callable
from typing import Any


def expand_groups(command: Callable[..., None]) -> Callable[..., None]:
    groups: dict[str, Any] = {}
    parameters: list[inspect.Parameter] = []
    for parameter in inspect.signature(command).parameters.values():
        if isinstance(parameter.annotation, type) and hasattr(parameter.annotation, "_fields"):
            groups[parameter.name] = parameter.annotation
            parameters += inspect.signature(parameter.annotation).parameters.values()
        else:
            parameters.append(parameter)

    @functools.wraps(command)
    def expanded(**options: Any) -> None:
        grouped = {name: kind(*map(options.pop, kind._fields)) for name, kind in groups.items()}
        command(**grouped, **options)

    flat = [parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY) for parameter in parameters]
    vars(expanded)["__signature__"] = inspect.Signature(flat)
    expanded.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return expanded
