"""What a reader needs to work a document out: weights, biases, scalings, input and target."""

from collections.abc import Callable
from functools import partial

from nncli.document.expression import ZERO, Equation, Expression, Symbol, Value
from nncli.document.report import (
    Block,
    Cell,
    Column,
    Heading,
    Line,
    Paragraph,
    SideBySide,
    remark,
    spaced,
    table,
)
from nncli.engine import Array
from nncli.engine.lesson import Lesson
from nncli.engine.scaling import Scaling
from nncli.worked.definitions import definitions
from nncli.worked.scaling import scaled
from nncli.worked.sheet import Page
from nncli.worked.vectorized import fits_as_matrix, layer_matrix
from nncli.worked.view import hidden


def givens(page: Page, inputs: Array | None, lesson: Lesson | None) -> list[Block]:
    n, network = page.notation, page.network
    rows = [(n.x(), inputs), (n.target(), lesson.targets if lesson else None)]
    feed, last = partial(n.feed, 0), partial(n.a, page.last)
    blocks = [
        *_rows(page, [(name, values) for name, values in rows if values is not None]),
        *_scaling(page, "Input", network.input_scaling, network.inputs, n.x, feed),
        *_layers(page),
        *_scaling(page, "Output", network.output_scaling, network.outputs, last, n.output),
        *(definitions(page, with_derivatives=lesson is not None) if page.view.blank else []),
        *(_learning(page, lesson) if lesson else []),
    ]
    return [Heading("Given"), *blocks] if blocks else []


def _given(page: Page, name: Expression, value: Expression) -> Equation:
    return page.equate(name, page.rounding.given(value))


def _vector(page: Page, values: Array) -> Expression:
    return page.rounding.given(page.vector(len(values), lambda k: Value(values[k])))


def _rows(page: Page, named: list[tuple[Symbol, Array]]) -> list[Block]:
    """The input and the target: as vectors, or as a table where they have several rows."""
    if not named:
        return []
    count = len(named[0][1])
    if count == 1:
        equations = [page.equate(name, _vector(page, values[0])) for name, values in named]
        return [Paragraph(spaced(*equations))]
    shown = page.view.first(count)
    cells: list[list[Cell]] = [[[str(row + 1)]] for row in shown]
    for _, values in named:
        for row in shown:
            cells[row].append([page.show(_vector(page, values[row]))])
    columns = [Column("row", "right"), *(Column(page.show(name)) for name, _ in named)]
    return [table(columns, cells), *hidden(count, len(shown), "row")]


def _layers(page: Page) -> list[Block]:
    layers = [layer for layer, dense in enumerate(page.network.layers) if dense.has_weights]
    shown = [layers[position] for position in page.view.ends(len(layers))]
    large = [layer for layer in shown if not fits_as_matrix(page, layer)]
    equations = [e for layer in shown if layer not in large for e in _parameters(page, layer)]
    blocks: list[Block] = [SideBySide(equations)] if equations else []
    if large:
        sizes = [part for layer in large for part in (", ", *_shape(page, layer))][1:]
        blocks.append(remark("Left out for their size: ", *sizes, "; --all shows them."))
    return blocks + hidden(len(layers), len(shown), "layer")


def _parameters(page: Page, layer: int) -> list[Equation]:
    n, dense = page.notation, page.network.layers[layer]
    weights = _given(page, n.weight(layer), layer_matrix(page, layer))
    if dense.biases is None or n.is_theta:
        return [weights]
    biases = page.vector(dense.size, lambda j: page.bias(layer, j) or ZERO)
    return [weights, _given(page, n.bias(layer), biases)]


def _shape(page: Page, layer: int) -> Line:
    n, dense = page.notation, page.network.layers[layer]
    biased = dense.biases is not None
    shape = f" ({dense.size}\u00a0×\u00a0{dense.inputs + (biased and n.is_theta)})"
    biases: Line = [" with ", page.show(n.bias(layer))] if biased and not n.is_theta else []
    return [page.show(n.weight(layer)), shape, *biases]


def _scaling(
    page: Page,
    side: str,
    scaling: Scaling,
    size: int,
    before: Callable[[int | None], Symbol],
    after: Callable[[int | None], Symbol],
) -> list[Block]:
    """One formula where every value is scaled alike, and else one for each."""
    if not scaling:
        return []
    alike = all(step.operand.ndim == 0 for step in scaling)
    shown: list[int | None] = [None] if alike else [*page.view.first(size)]
    formulas = [_given(page, after(k), scaled(scaling, before(k), k or 0)) for k in shown]
    more = [] if alike else hidden(size, len(shown), side.lower())
    return [Paragraph(spaced(f"{side} scaling:", *formulas)), *more]


def _learning(page: Page, lesson: Lesson) -> list[Block]:
    if lesson.cost is None:
        return []
    parts: Line = [f"Cost: {lesson.cost.name}"]
    if lesson.lr is not None:
        parts.append(_given(page, page.notation.rate, Value(lesson.lr)))
        parts.append("The biases are frozen." * lesson.freeze_biases)
    return [Paragraph(spaced(*parts))]
