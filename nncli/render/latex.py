"""Documents as LaTeX: a fragment that needs only the AMS packages, or a file to compile."""

import re
from collections.abc import Iterator, Sequence

from nncli.document.diagram import Diagram, Document
from nncli.document.expression import Equation
from nncli.document.report import (
    GAP,
    Bar,
    Block,
    Cell,
    Command,
    Heading,
    Inline,
    Line,
    Paragraph,
    Pictures,
    SideBySide,
    Table,
    Title,
    Tone,
    Toned,
    Working,
)
from nncli.render.equation import BREAK
from nncli.render.latex_text import escaped
from nncli.render.tex import TeX, abreast, ems, is_aligned

_PREAMBLE = r"""\documentclass[fleqn]{article}
\usepackage[a4paper, margin=2cm]{geometry}
\usepackage{amsmath, amssymb, tikz}
\setlength{\parindent}{0pt}
\setlength{\parskip}{0.6em}
\setlength{\mathindent}{0pt}
\allowdisplaybreaks
\raggedbottom
\begin{document}
"""
_RAGGED = r"\raggedright \medmuskip=4mu"  # a sum that does not fit wraps, and is not squeezed
_PAGE_WIDTH, _ARTICLE_WIDTH = 48, 34  # ems: of this preamble, and of a plain article
_FONTS: dict[Tone, str] = {"strong": r"\bfseries", "good": r"\bfseries", "bad": r"\bfseries"}
_BAR_WIDTH = 8  # ems
_SHORT = 12  # ems; an equation that will not have to wrap
_GUTTER = 1.2  # ems between two columns
_LINES_AT_ONCE = 24  # of a table, since a page cannot end inside one


def latex(document: Document, standalone: bool) -> str:
    writer = _Writer(standalone)
    body = "\n\n".join(filter(None, map(writer.block, document)))
    if standalone:
        return f"{_PREAMBLE}{_RAGGED}\n\n{body}\n\n\\end{{document}}\n"
    return f"% Needs \\usepackage{{amsmath, amssymb}}\n{{{_RAGGED}\n\n{body}\n\n}}\n"


class _Writer:
    def __init__(self, standalone: bool) -> None:
        self.standalone = standalone
        self.width = _PAGE_WIDTH if standalone else _ARTICLE_WIDTH
        self.inline, self.display = TeX(self.width * 0.6), TeX(self.width, columns=True)

    def block(self, block: Block | Diagram) -> str:
        match block:
            case Title(line, name):
                return f"{{\\small {self.line(line)}}}\n\\section*{{{escaped(name)}}}"
            case Heading(text, detail):
                beside = rf"\qquad\normalfont\normalsize {self.line(detail)}" if detail else ""
                return rf"\subsection*{{{escaped(text)}{beside}}}"
            case Paragraph(line, tone):
                font = {"quiet": r"\small", "notice": r"\itshape", **_FONTS}.get(tone)
                return f"{{{font} {self.line(line)}\\par}}" if font else self.line(line)
            case Command(text):
                return f"{{\\small\\ttfamily {escaped(text)}\\par}}"
            case Working(equation, stacked):
                return _displayed(self.display.lines(equation, stacked))
            case SideBySide(equations):
                return "\n".join(map(_displayed, abreast(self.display, equations)))
            case Table():
                return "\n\n".join(self.table(block))
            case Diagram() | Pictures() if self.standalone:
                return self.picture(block)
        return ""

    def picture(self, block: Diagram | Pictures) -> str:
        from nncli.render.layout import lay_out
        from nncli.render.tikz import heat_map, tikz

        if isinstance(block, Diagram):
            return f"\\begin{{center}}\n{tikz(lay_out(block))}\n\\end{{center}}"
        return "\\qquad\n".join(
            f"\\parbox[t]{{12em}}{{\\raggedright{heat_map(each)}\\\\\n"
            f"\\small {self.line(each.caption)}}}"
            for each in block.maps
        ) + "\n\n{\\small Blue is positive, red negative.}" * any(m.signed for m in block.maps)

    def line(self, line: Line) -> str:
        return "".join(map(self.part, line))

    def part(self, part: Inline) -> str:
        match part:
            case Toned(str(text), tone) if text and tone in _FONTS:
                return f"{{{_FONTS[tone]} {escaped(text)}}}"
            case Toned(content):
                return self.part(content)
            case Equation():
                math = "".join(self.inline.steps(part))
                if ems(math) > _SHORT:  # TeX wraps after any operator, but never after a comma
                    math = math.replace(r"\cdot ", r"\cdot\nobreak ")
                    math = re.sub(f"([,;]){BREAK}", r"\1\\allowbreak ", math)
                return f"${math.replace(BREAK, ' ').strip()}$"
        return r"\qquad " if part == GAP else escaped(str(part))

    def cell(self, cell: Cell) -> str:
        if not isinstance(cell, Bar):
            return self.line(cell)
        reach = _BAR_WIDTH / (1 + cell.signed)
        bar = rf"\rule{{{min(abs(cell.length), 1) * reach:.2f}em}}{{1.3ex}}"
        if not cell.signed:
            return bar
        left, right = (bar, "") if cell.length < 0 else ("", bar)
        return rf"\makebox[{reach}em][r]{{{left}}}\rule[-0.6ex]{{0.4pt}}{{2.5ex}}{right}"

    def measure(self, cell: Cell) -> float:
        """In ems, on one line."""
        if isinstance(cell, Bar):
            return _BAR_WIDTH + 0.1
        parts = [part.content if isinstance(part, Toned) else part for part in cell]
        return sum(
            ems("".join(self.inline.steps(part))) if isinstance(part, Equation) else _ems(part)
            for part in parts
        )

    def table(self, table: Table) -> Iterator[str]:
        header: list[Cell] = [[column.header] for column in table.columns]
        sizes = [list(map(self.measure, row)) for row in [header, *table.rows]]
        needs = [max(column) + 0.1 for column in zip(*sizes, strict=True)]
        widths = _share(needs, self.width - _GUTTER * (len(needs) - 1))
        heights = [max(-(-s // w) for s, w in zip(row, widths, strict=True)) for row in sizes[1:]]
        if max(heights, default=0) > _LINES_AT_ONCE / 3:
            for row in table.rows:  # as paragraphs, which a page can end in
                yield r"\qquad ".join(filter(None, map(self.cell, row)))
            return
        columns = " ".join(
            column.align[0] if width == need else f"p{{{width:.1f}em}}"
            for column, width, need in zip(table.columns, widths, needs, strict=True)
        )

        def written(row: Sequence[Cell]) -> str:
            cells = [
                r"\raggedright " * (width < need) + self.cell(cell)
                for cell, width, need in zip(row, widths, needs, strict=True)
            ]
            line = " & ".join(cells)
            skip = r"\medskip" if r"\dfrac" in line else r"\smallskip"
            return rf"{line} \tabularnewline \noalign{{{skip}}}"

        top = [written(header), r"\hline \noalign{\smallskip}"] * any(sizes[0])
        for rows in _runs(table.rows, heights):
            lines = [rf"\begin{{tabular}}{{@{{}} {columns} @{{}}}}", *top, *map(written, rows)]
            yield "\n".join([r"\smallskip\noindent", *lines, r"\end{tabular}"])


def _ems(text: str) -> float:
    """Wide enough for bold. A code point takes the room of a word."""
    narrow = len(re.findall(r"[a-ln-vx-z\d\s.,:()_-]", text, re.ASCII))
    return 0.56 * narrow + (len(text) - narrow) + 3.2 * escaped(text).count("[U+")


def _displayed(lines: list[str]) -> str:
    if not is_aligned(lines):
        return "\\[ " + lines[0].replace(r"\cr", r"\\") + " \\]"
    body = " \\\\\n".join(lines).replace(r"\cr", r"\\")
    return f"\\begin{{align*}}\n{body}\n\\end{{align*}}"


def _share(needs: list[float], room: float) -> list[float]:
    """Column widths that fit in `room`. The widest gives way first."""
    widths = [min(need, room) for need in needs]
    longest = needs.index(max(needs))  # as a rule the sums, which wrap best
    while sum(widths) > room:
        widths[max(range(len(widths)), key=lambda i: widths[i] + 5 * (i == longest))] -= 0.25
    return widths


def _runs(rows: Sequence[Sequence[Cell]], heights: list[float]) -> Iterator[list[Sequence[Cell]]]:
    run: list[Sequence[Cell]] = []
    used = 0.0
    for row, height in zip(rows, heights, strict=True):
        if used + height > _LINES_AT_ONCE:
            yield run
            run, used = [], 0
        run.append(row)
        used += height
    yield run
