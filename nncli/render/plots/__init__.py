"""Charts as PNG, SVG or PDF. Only this package imports matplotlib, and never its pyplot."""

import io
import warnings

import matplotlib
from matplotlib.figure import Figure
from matplotlib.font_manager import get_font_names

from nncli.document.charts import Chart, History, Maps, Plane
from nncli.document.diagram import Diagram
from nncli.render.plots.history import draw_history
from nncli.render.plots.maps import draw_maps
from nncli.render.plots.network import draw_network
from nncli.render.plots.plane import draw_plane
from nncli.render.scene import INKS
from nncli.render.text import inert

_DOTS_PER_INCH = 160
_LINE = 0.24  # inches, of a note
# For names in the scripts that matplotlib's own font lacks.
_WIDER_FONTS = ("Noto Sans CJK JP", "Microsoft YaHei", "Hiragino Sans", "Arial Unicode MS")


def picture(chart: Chart, format: str) -> bytes:
    with matplotlib.rc_context(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        matplotlib.rcdefaults()
        matplotlib.rc(
            "font", family=["DejaVu Sans", *sorted({*_WIDER_FONTS} & {*get_font_names()})]
        )
        matplotlib.rc("text", parse_math=False, color=INKS["text"])  # `$` in a name is a dollar
        matplotlib.rc("mathtext", fontset="cm")
        matplotlib.rc("axes", edgecolor=INKS["quiet"], linewidth=0.6)
        matplotlib.rc("svg", fonttype="none", hashsalt="nncli")
        stream = io.BytesIO()
        undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(format)
        figure(chart).savefig(
            stream, format=format, dpi=_DOTS_PER_INCH, bbox_inches="tight", metadata=undated
        )
    return stream.getvalue()


def figure(chart: Chart) -> Figure:
    match chart.content:
        case Diagram() as diagram:
            drawn = draw_network(diagram)
        case Plane() as plane:
            drawn = draw_plane(plane)
        case Maps(panels):
            drawn = draw_maps(panels)
        case History(curves):
            drawn = draw_history(curves)
    # These lie outside the figure, which grows to hold them as it is saved.
    line = _LINE / drawn.get_figheight()
    drawn.text(
        0.5, 1 + line / 4, inert(chart.title), size=15, weight="bold", ha="center", va="bottom"
    )
    for number, note in enumerate(chart.notes):
        at = -line * (number + 0.2)
        drawn.text(0.5, at, inert(note), size=9, color=INKS["quiet"], ha="center", va="top")
    return drawn
