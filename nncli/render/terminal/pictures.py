"""Heat maps, two pixels to a character."""

from collections.abc import Iterator
from itertools import zip_longest
from typing import Any

import numpy as np
from rich.color import Color
from rich.style import Style
from rich.text import Text

from nncli.document.report import HeatMap, Pictures
from nncli.render.terminal.screen import Screen

_LARGEST = 40  # pixels a side; a larger picture is averaged down
_CAPTION_WIDTH = 28
_GUTTER = 4
# Red and blue about white, which colour-blind readers can tell apart.
_NEGATIVE, _NEUTRAL, _POSITIVE = np.array([(178, 24, 43), (247, 247, 247), (33, 102, 172)])

_Pixels = np.ndarray[Any, np.dtype[Any]]


def picture_lines(block: Pictures, screen: Screen) -> Iterator[Text]:
    panels = [_panel(heat_map, screen) for heat_map in block.maps]
    width = max(line.cell_len for panel in panels for line in panel) + _GUTTER
    across = max(1, (screen.width + _GUTTER) // width)
    for start in range(0, len(panels), across):
        for parts in zip_longest(*panels[start : start + across], fillvalue=Text()):
            line = Text()
            for part in parts:
                line.append_text(part).append(" " * (width - part.cell_len))
            line.rstrip()
            yield line
    if any(heat_map.signed for heat_map in block.maps):
        key = "Blue is positive, red negative." if screen.colour else "+ # positive, - @ negative."
        yield from screen.statements([key], "quiet")


def _panel(heat_map: HeatMap, screen: Screen) -> list[Text]:
    values = _shrunk(heat_map.values, min(_LARGEST, screen.width))
    values = np.pad(values, ((0, len(values) % 2), (0, 0)))
    draw = _in_colour if screen.colour and screen.glyphs("▀") == "▀" else _in_characters
    rows = zip(values[::2], values[1::2], strict=True)
    lines = [draw(upper, lower, heat_map.signed, screen) for upper, lower in rows]
    width = min(max(values.shape[1], _CAPTION_WIDTH), screen.width)
    return [*lines, *screen.wrap(screen.text(heat_map.caption, "quiet"), width, 0)]


def _shrunk(values: _Pixels, most: int) -> _Pixels:
    step = -(-max(values.shape) // most)
    padded = np.pad(values, [(0, -side % step) for side in values.shape], mode="edge")
    blocks = padded.reshape(len(padded) // step, step, -1, step)
    shrunk: _Pixels = blocks.mean(axis=(1, 3))
    return shrunk


def _in_colour(upper: _Pixels, lower: _Pixels, signed: bool, screen: Screen) -> Text:
    def colour(value: float) -> Color:
        if not signed:
            return Color.from_rgb(*[255 * value] * 3)
        end = _POSITIVE if value > 0 else _NEGATIVE
        return Color.from_rgb(*(_NEUTRAL + (end - _NEUTRAL) * abs(value)))

    line = Text()
    for above, below in zip(upper, lower, strict=True):
        line.append("▀", Style(color=colour(above), bgcolor=colour(below)))
    return line


def _in_characters(upper: _Pixels, lower: _Pixels, signed: bool, screen: Screen) -> Text:
    if signed:
        levels = np.digitize((upper + lower) / 2, [-0.45, -0.12, 0.12, 0.45])
        return Text("".join("@-.+#"[level] for level in levels))
    shapes = (upper > 0.35) + 2 * (lower > 0.35)
    return Text(screen.glyphs("".join(" ▀▄█"[shape] for shape in shapes)))
