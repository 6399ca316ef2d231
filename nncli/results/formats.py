"""A result in each output format."""

import json
from typing import TYPE_CHECKING, Any

from nncli.results.result import Result

if TYPE_CHECKING:
    from rich.console import Console

MOST_LINES = 300  # on a screen, without --all


def as_terminal(result: Result, console: "Console") -> str:
    from rich.text import Text

    from nncli.render.terminal import Screen, lay_out

    screen, view = Screen.of(console), result.view
    # How many lines a row takes is known only once it is wrapped.
    while len(lines := lay_out(result.report(view), screen)) > MOST_LINES:
        if view.everything or view.room <= 1:
            break
        view = view._replace(room=int(view.room * 0.8 * MOST_LINES / len(lines)) or 1)
    if console.color_system is None:
        return "".join(f"{line.plain}\n" for line in lines)
    with console.capture() as captured:
        console.print(Text("\n").join(lines), soft_wrap=True)
    return captured.get()


def as_json(result: Result) -> str:
    """Strict JSON, with a line for each key and for each layer."""

    def written(value: Any) -> str:
        if isinstance(value, list) and value and isinstance(value[0], dict):
            return "[\n    " + ",\n    ".join(map(written, value)) + "\n  ]"
        return json.dumps(value, allow_nan=False)

    lines = [f'  "{key}": {written(value)}' for key, value in result.data().items()]
    return "{\n" + ",\n".join(lines) + "\n}\n"
