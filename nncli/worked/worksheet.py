"""The forward and backward passes with room for the results in place of them.

Nothing here reads a computed value, not even to choose the neurons, so none can show through.
"""

from nncli.document.expression import (
    Blank,
    Equation,
    Expression,
    call,
    multiply,
)
from nncli.document.report import (
    Anchor,
    Block,
    Cell,
    Column,
    Heading,
    Paragraph,
    SideBySide,
    Toned,
    Working,
    remark,
    spaced,
    table,
)
from nncli.worked.backward import (
    FEW_ROWS,
    delta_heading,
    gradient_columns,
    last_to_first,
    layers_shown,
    lines_by_row,
    subordinate,
    z_and_a,
)
from nncli.worked.chain_rule import PROBABILITIES
from nncli.worked.costs import COST
from nncli.worked.forward import layer_heading, skipped_layers
from nncli.worked.gradients import BIAS, Gradients
from nncli.worked.sheet import SOFTMAX_SUM, Page
from nncli.worked.view import WHOLE_SUM, hidden

_RESULT, _SUM = Blank(8), Blank(30)


def forward_worksheet(page: Page, vectorized: bool, only: int | None) -> list[Block]:
    n, network = page.notation, page.network
    layers = page.view.ends(page.last + 1) if only is None else [only]
    blocks: list[Block] = []
    if network.input_scaling:
        blocks += [Heading("Input scaling"), _asked(page, n.feed(0), network.inputs)]
    for position, layer in enumerate(layers):
        blocks += [*skipped_layers(page, layers, position), *layer_heading(page, layer)]
        blocks += _matrix_steps(page, layer) if vectorized else _neurons(page, layer)
        if not network.layers[layer].activation.elementwise:
            total = page.equate(SOFTMAX_SUM, _SUM, _RESULT)
            blocks.append(Paragraph(spaced("Sum over the layer:", total)))
    return [*blocks, Heading("Output"), _asked(page, n.output(), network.outputs)]


def _blanks(page: Page, name: Expression, size: int) -> Equation:
    return page.equate(name, page.vector(size, lambda _: _RESULT))


def _asked(page: Page, name: Expression, size: int) -> Block:
    return Paragraph([_blanks(page, name, size)])


def _neurons(page: Page, layer: int) -> list[Block]:
    n, size = page.notation, page.network.layers[layer].size
    shown = page.view.first(size)
    rows: list[list[Cell]] = [
        [
            [page.neuron_name(layer, j)],
            [page.equate(n.z(layer, j), _SUM, _RESULT)],
            [page.equate(n.a(layer, j), _RESULT)],
        ]
        for j in shown
    ]
    anchors = [Anchor(layer, j) for j in shown]
    return [table([Column("")] * 3, rows, anchors), *hidden(size, len(shown), "neuron")]


def _matrix_steps(page: Page, layer: int) -> list[Block]:
    n, dense = page.notation, page.network.layers[layer]
    names = [n.z(layer), n.a(layer)]
    product = [multiply(n.weight(layer), n.a(layer - 1))]
    biased = dense.biases is not None and not n.is_theta
    return [SideBySide([_blanks(page, name, dense.size) for name in product * biased + [*names]])]


def backward_worksheet(page: Gradients, layers: list[int], neuron: int | None) -> list[Block]:
    def layer_blocks(layer: int) -> list[Block]:
        size = page.network.layers[layer].size
        neurons = page.view.first(size) if neuron is None else [neuron]
        more = hidden(size, len(neurons), "neuron") if neuron is None else []
        return [*_deltas(page, layer, neurons), *_gradients(page, layer, neurons), *more]

    blocks = [*_forward_pass(page, layers_shown(page, layers)), *_cost(page)]
    blocks += last_to_first(page, layers, layer_blocks)
    if page.work.after:
        blocks += [Heading("After the step"), Working(page.equate(COST, _SUM, _RESULT))]
    return blocks


def _rows(page: Gradients) -> list[int]:
    """Those that get blanks of their own."""
    return page.view.first(page.rows, FEW_ROWS, few=1)


def _other_rows(page: Gradients) -> list[Block]:
    if len(_rows(page)) == page.rows:
        return []
    return [remark(f"Likewise for each of the {page.rows:,} rows; --all gives them blanks.")]


def _forward_pass(page: Gradients, layers: list[int]) -> list[Block]:
    n, network = page.notation, page.network
    blocks: list[Block] = [Heading("Forward pass"), *_other_rows(page)]
    lines = [[_blanks(page, n.feed(0), network.inputs)]] * bool(network.input_scaling)
    for layer in layers:
        blocks += map(subordinate, layer_heading(page, layer))
        lines += z_and_a(page, layer, lambda _: _RESULT, lambda _: _RESULT)
    if network.output_scaling:
        lines.append([_blanks(page, n.output(), network.outputs)])
    if page.row(0).on_logits:
        room = page.vector(network.outputs, lambda _: _RESULT)
        lines.append([page.equate(PROBABILITIES, call("softmax", n.output()), room)])
    return [*blocks, lines_by_row(page, dict.fromkeys(_rows(page), lines))]


def _cost(page: Gradients) -> list[Block]:
    mean = "the mean over the rows" * (page.rows > 1)
    heading = Heading("Cost", spaced(page.equate(COST, page.row(0).cost_formula()), mean))
    each = {
        row: [[page.equate(COST._replace(indices=(row + 1,)), _SUM, _RESULT)]]
        for row in _rows(page)
    }
    rows = [*_other_rows(page), lines_by_row(page, each)] if page.rows > 1 else []
    return [heading, *rows, Working(page.equate(COST, _SUM, _RESULT))]


def _deltas(page: Gradients, layer: int, neurons: list[int]) -> list[Block]:
    lines = [[page.equate(page.notation.delta(layer, j), _SUM, _RESULT)] for j in neurons]
    blanks = lines_by_row(page, dict.fromkeys(_rows(page), lines))
    anchors: list[Anchor | None] = [Anchor(layer, j) for j in neurons]
    anchors += [None] * (len(blanks.rows) - len(anchors))
    return [*delta_heading(page, layer), *_other_rows(page), blanks._replace(anchors=anchors)]


def _gradients(page: Gradients, layer: int, neurons: list[int]) -> list[Block]:
    dense, lesson = page.network.layers[layer], page.work.lesson
    inputs = page.view.first(dense.inputs, WHOLE_SUM, few=3)
    # The working of a gradient and of its update share what a line has left.
    working, step = (Blank(32), Blank(20)) if page.view.paged else (Blank(24), Blank(16))
    room: Cell = [page.equate(Blank(46) if lesson.lr is None else working, _RESULT)]
    rows: list[list[Cell]] = []
    for j in neurons:
        for k in page.with_bias_position(layer, inputs):
            frozen: Cell = [Toned("frozen", "quiet")] if k == BIAS and lesson.freeze_biases else []
            update = [] if lesson.lr is None else frozen or [page.equate(step, _RESULT)]
            rows.append([[page.show(page.parameter_name(layer, j, k))], room, update])
    return [
        table(gradient_columns(page), rows),
        *hidden(dense.inputs * len(neurons), len(inputs) * len(neurons), "weight"),
    ]
