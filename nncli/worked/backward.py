"""The cost, each δ, each gradient and one update."""

from collections.abc import Callable
from functools import partial

import numpy as np

from nncli.document.expression import (
    Equation,
    Expression,
    Partial,
    Symbol,
    call,
    formula,
    multiply,
    subtract,
)
from nncli.document.report import (
    GAP,
    Anchor,
    Block,
    Cell,
    Column,
    Heading,
    Line,
    Paragraph,
    Table,
    Toned,
    Working,
    remark,
    spaced,
    table,
)
from nncli.errors import counted
from nncli.worked.chain_rule import PROBABILITIES
from nncli.worked.costs import COST
from nncli.worked.forward import layer_heading, neuron_table, skipped_layers
from nncli.worked.gradients import BIAS, Gradients
from nncli.worked.scaling import input_scaling, output_scaling
from nncli.worked.view import WHOLE_SUM, hidden

_ROWS_PER_LAYER = 12
FEW_ROWS = 4  # of the input; of more than these, one stands for all
_FEW_LAYERS = 6  # of a network that anyone would work out by hand
_ABREAST = 3  # neurons whose z and a fit on one line


def backward_report(page: Gradients, layers: list[int], neuron: int | None) -> list[Block]:
    """`layers` and `neuron` narrow it."""
    shown = layers_shown(page, layers)
    rows = page.view.largest(page.row_costs, FEW_ROWS if page.rows <= FEW_ROWS else 1)
    return [
        *_forward_pass(page, shown, rows),
        *_cost(page),
        *last_to_first(page, layers, lambda layer: _layer(page, layer, neuron, rows, len(shown))),
        *_after_the_step(page),
    ]


def layers_shown(page: Gradients, layers: list[int]) -> list[int]:
    return [layers[position] for position in page.view.ends(len(layers), _ROWS_PER_LAYER)]


def last_to_first(
    page: Gradients, layers: list[int], layer_blocks: Callable[[int], list[Block]]
) -> list[Block]:
    """The blocks of each layer that is shown, with a heading for those left out."""
    shown = layers_shown(page, layers)[::-1]
    blocks: list[Block] = []
    for position, layer in enumerate(shown):
        if len(shown) < len(layers):
            blocks += skipped_layers(page, shown, position)
        blocks += layer_blocks(layer)
    return blocks


def row_label(page: Gradients, row: int) -> Cell:
    return [str(row + 1) if page.rows > 1 else ""]


def _forward_pass(page: Gradients, layers: list[int], rows: list[int]) -> list[Block]:
    hand_sized = max(page.network.sizes) <= WHOLE_SUM and len(layers) <= _FEW_LAYERS
    if page.view.paged and hand_sized:
        blocks = [block for row in rows for block in _forward_sums(page, layers, row)]
    else:
        advice = Toned("nncli forward shows these sums", "quiet")
        lines = {row: _forward_values(page, layers, row) for row in rows}
        blocks = [Heading("Forward pass", [advice]), lines_by_row(page, lines)]
    return blocks + hidden(page.rows, len(rows), "row", "highest cost")


def _forward_sums(page: Gradients, layers: list[int], row: int) -> list[Block]:
    sheet = page.row(row)
    given = page.rounding.given(page.vector(page.network.inputs, sheet.x))
    title = "Forward pass" + f", row {row + 1}" * (page.rows > 1)
    blocks = input_scaling(sheet)
    for layer in layers:
        blocks += [*layer_heading(page, layer)[:1], *neuron_table(sheet, layer, len(layers))]
    return [
        Heading(title, [page.equate(page.notation.x(), given)]),
        *map(subordinate, blocks + output_scaling(sheet)),
        Paragraph(spaced(*_compared(page, row))),
    ]


def subordinate(block: Block) -> Block:
    """A block of the forward pass as a part of one section. Links lead to the δs, not to it."""
    if isinstance(block, Heading):
        return Paragraph([Toned(block.text, "strong"), GAP, *(block.detail or [])])
    return block._replace(anchors=()) if isinstance(block, Table) else block


def _forward_values(page: Gradients, layers: list[int], row: int) -> list[list[Equation]]:
    n, sheet, lines = page.notation, page.row(row), []
    if page.rows > 1 or page.network.input_scaling:
        feed = page.vector(page.network.inputs, partial(sheet.feed, 0))
        lines.append([page.equate(n.feed(0), feed)])
    for layer in layers:
        lines += z_and_a(page, layer, partial(sheet.z, layer), partial(sheet.a, layer))
    if page.network.output_scaling:
        lines.append([page.equate(n.output(), page.vector(page.network.outputs, sheet.output))])
    return lines + [[equation] for equation in _compared(page, row)]


def z_and_a(
    page: Gradients, layer: int, z: Callable[[int], Expression], a: Callable[[int], Expression]
) -> list[list[Equation]]:
    """On one line, or on two where they would wrap into each other."""
    n, size = page.notation, page.network.layers[layer].size
    first = page.equate(n.z(layer), page.vector(size, z))
    second = page.equate(n.a(layer), page.vector(size, a))
    return [[first, second]] if size <= _ABREAST else [[first], [second]]


def lines_by_row(page: Gradients, lines: dict[int, list[list[Equation]]]) -> Table:
    """Each row's lines of equations, beside its number."""
    cells: list[list[Cell]] = [
        [[] if number else row_label(page, row), spaced(*equations)]
        for row in lines
        for number, equations in enumerate(lines[row])
    ]
    return table([Column("row", "right"), Column("")], cells)


def _compared(page: Gradients, row: int) -> list[Equation]:
    """The target, after the probabilities if the cost makes them of the outputs."""
    n, sheet, outputs = page.notation, page.row(row), page.network.outputs
    target = page.equate(n.target(), page.rounding.given(page.vector(outputs, sheet.target)))
    if not sheet.on_logits:
        return [target]
    logits = call("softmax", n.output())
    return [page.equate(PROBABILITIES, logits, page.vector(outputs, sheet.judged)), target]


def _cost(page: Gradients) -> list[Block]:
    first = page.row(0)
    mean = f"{first.cost.name}, the mean over {counted(page.rows, 'row')}"
    heading = spaced(
        page.equate(COST, first.cost_formula()),
        Toned(mean if page.rows > 1 else first.cost.name, "quiet"),
    )
    rows = page.view.neurons(page.row_costs, layers=4)
    cells: list[list[Cell]] = []
    notes = hidden(page.rows, len(rows), "row", "highest costs")
    for row in rows:
        sheet = page.row(row)
        # Where the target is 0, a cross-entropy has no term.
        live = np.flatnonzero((sheet.targets != 0) | (sheet.cost.name != "cross_entropy"))
        shown = live[page.view.neurons(np.abs(sheet.terms[live]), layers=4 * len(rows))]
        for j in shown:
            label = row_label(page, row) if j == shown[0] else []
            name = page.neuron_name(page.last, j)
            cells.append([label, [str(j + 1)], [name], [page.equate(*sheet.cost_term(j))]])
        if page.rows == 1:
            notes = hidden(len(live), len(shown), "term", "highest costs")
        elif len(total := page.row_cost(row)) > 1:
            cells.append([[], ["sum"], [], [page.equate(*total)]])
    columns = [Column("row", "right"), Column("output", "right"), Column("name"), Column("term")]
    total_cost = Working(page.equate(COST, *page.mean_cost()))
    return [Heading("Cost", heading), *[table(columns, cells)] * bool(cells), *notes, total_cost]


def _layer(
    page: Gradients, layer: int, neuron: int | None, rows: list[int], layers: int
) -> list[Block]:
    dense, gradient = page.network.layers[layer], page.work.gradients[layer]
    rows_each = 3 * len(rows) + (dense.inputs if dense.inputs <= WHOLE_SUM else 3) + 1
    neurons = [neuron] if neuron is not None else []
    neurons = neurons or page.view.neurons(np.abs(gradient.delta).sum(0), layers, rows_each)
    blocks = delta_heading(page, layer)
    blocks.append(_deltas(page, layer, neurons, rows))
    if neuron is None:
        blocks += hidden(dense.size, len(neurons), "neuron", "largest δ")
    return blocks + _gradients(page, layer, neurons)


def delta_heading(page: Gradients, layer: int) -> list[Block]:
    delta = page.equate(page.notation.delta(layer), page.row(0).delta_formula(layer))
    blocks: list[Block] = [Heading(page.layer_title(layer), [delta], Anchor(layer))]
    if page.notation.is_theta and layer < page.last:
        blocks.append(remark("The bias unit has no δ, so Θ's first column takes no part."))
    return blocks


def _deltas(page: Gradients, layer: int, neurons: list[int], rows: list[int]) -> Block:
    cells: list[list[Cell]] = []
    anchors: list[Anchor | None] = []
    for row in rows:
        for j in neurons:
            for number, (name, steps) in enumerate(page.row(row).delta_steps(layer, j)):
                label = row_label(page, row) if j == neurons[0] else []
                labels: list[Cell] = [label, [str(j + 1)], [page.neuron_name(layer, j)]]
                labels = [[], [], []] if number else labels
                cells.append([*labels, [page.show(name)], [page.equate(*steps)]])
                anchors.append(Anchor(layer, j) if row == rows[0] and not number else None)
    columns = [Column("row", "right"), Column("neuron", "right"), Column("name")]
    return table([*columns, Column(""), Column("chain rule")], cells, anchors)


def _gradients(page: Gradients, layer: int, neurons: list[int]) -> list[Block]:
    dense, lesson = page.network.layers[layer], page.work.lesson
    cells: list[list[Cell]] = []
    for j in neurons:
        inputs = page.view.terms(page.work.gradients[layer].d_weights[j])
        for k in page.with_bias_position(layer, inputs):
            update: Cell = []
            if page.work.after:
                frozen = k == BIAS and lesson.freeze_biases
                update = [
                    page.equate(*page.update(layer, j, k)),
                    Toned(" (frozen)" * frozen, "quiet"),
                ]
            name = page.show(page.parameter_name(layer, j, k))
            cells.append([[name], [page.equate(*page.gradient(layer, j, k))], update])
    return [
        table(gradient_columns(page), cells),
        *hidden(
            dense.inputs * len(neurons), len(inputs) * len(neurons), "weight", "largest gradients"
        ),
    ]


def gradient_columns(page: Gradients) -> list[Column]:
    w = Symbol("Θ" if page.notation.is_theta else "w")
    slope, product = Partial(COST, w), multiply(Symbol("δ"), Symbol("a"))
    gradient = page.equate(slope, product if page.rows == 1 else call("mean", product))
    step = page.show(subtract(w, multiply(formula(page.rate), slope)))
    return [Column(""), Column(gradient), Column(step)]


def _after_the_step(page: Gradients) -> list[Block]:
    after = page.work.after
    if after is None:
        return [Paragraph(["Add --lr to take a step with these gradients."])]
    rate = page.equate(formula(page.rate), page.rounding.given(page.rate))
    updated = Gradients(after, page.view)
    blocks: list[Block] = [Heading("After the step", [rate])]
    if page.rows == 1:
        outputs = page.vector(page.network.outputs, updated.row(0).output)
        blocks.append(Paragraph([page.equate(page.notation.output(), outputs)]))
    change = after.cost - page.work.cost
    line: Line = [page.equate(COST, *updated.mean_cost())]
    if change:
        line += [GAP, "down by " if change < 0 else "up by ", page.show(abs(change))]
    blocks.append(Paragraph(line))
    if change > 0:
        blocks.append(Paragraph(["The step overshot: try a smaller --lr."], "notice"))
    return blocks
