"""The cost, each δ, each gradient and one update."""

from functools import partial

import numpy as np

from nncli.document.expression import Partial, Symbol, call, formula, multiply, subtract
from nncli.document.report import (
    GAP,
    Anchor,
    Block,
    Cell,
    Column,
    Heading,
    Line,
    Paragraph,
    Toned,
    Working,
    remark,
    spaced,
    table,
)
from nncli.errors import counted
from nncli.worked.chain_rule import PROBABILITIES
from nncli.worked.costs import COST
from nncli.worked.forward import skipped_layers
from nncli.worked.gradients import BIAS, Gradients
from nncli.worked.view import WHOLE_SUM, hidden

_ROWS_PER_LAYER = 12
_FEW_ROWS = 4  # of the input; of more than these, one stands for all


def backward_report(page: Gradients, layers: list[int], neuron: int | None) -> list[Block]:
    """`layers` and `neuron` narrow it."""
    shown = [layers[position] for position in page.view.ends(len(layers), _ROWS_PER_LAYER)]
    rows = page.view.largest(page.row_costs, _FEW_ROWS if page.rows <= _FEW_ROWS else 1)
    blocks = [*_forward_pass(page, shown, rows), *_cost(page)]
    shown.reverse()
    for position, layer in enumerate(shown):
        if len(shown) < len(layers):
            blocks += skipped_layers(page, shown, position)
        blocks += _layer(page, layer, neuron, rows, len(shown))
    return blocks + _after_the_step(page)


def _row_label(page: Gradients, row: int) -> Cell:
    return [str(row + 1) if page.rows > 1 else ""]


def _forward_pass(page: Gradients, layers: list[int], rows: list[int]) -> list[Block]:
    n = page.notation
    cells: list[list[Cell]] = []
    for row in rows:
        sheet = page.row(row)
        lines = []
        if page.rows > 1 or page.network.input_scaling:
            feed = page.vector(page.network.inputs, partial(sheet.feed, 0))
            lines.append([page.equate(n.feed(0), feed)])
        for layer in layers:
            size = page.network.layers[layer].size
            z = page.equate(n.z(layer), page.vector(size, partial(sheet.z, layer)))
            lines.append([z, page.equate(n.a(layer), page.vector(size, partial(sheet.a, layer)))])
        outputs = page.network.outputs
        if page.network.output_scaling:
            lines.append([page.equate(n.output(), page.vector(outputs, sheet.output))])
        if sheet.on_logits:
            logits = call("softmax", n.output())
            lines.append([page.equate(PROBABILITIES, logits, page.vector(outputs, sheet.judged))])
        lines.append(
            [page.equate(n.target(), page.rounding.given(page.vector(outputs, sheet.target)))]
        )
        for number, equations in enumerate(lines):
            both: list[Cell] = [[equation] for equation in equations]
            cells.append([[] if number else _row_label(page, row), *[*both, []][:2]])
    advice = Toned("nncli forward shows these sums", "quiet")
    columns = [Column("row" if page.rows > 1 else "", "right"), Column(""), Column("")]
    return [
        Heading("Forward pass", [advice]),
        table(columns, cells),
        *hidden(page.rows, len(rows), "row", "highest cost"),
    ]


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
            label = _row_label(page, row) if j == shown[0] else []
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
    page: Gradients, layer: int, neuron: int | None, rows: list[int], layers_shown: int
) -> list[Block]:
    dense, gradient = page.network.layers[layer], page.work.gradients[layer]
    rows_each = 3 * len(rows) + (dense.inputs if dense.inputs <= WHOLE_SUM else 3) + 1
    neurons = [neuron] if neuron is not None else []
    neurons = neurons or page.view.neurons(np.abs(gradient.delta).sum(0), layers_shown, rows_each)
    delta = page.equate(page.notation.delta(layer), page.row(0).delta_formula(layer))
    blocks: list[Block] = [Heading(page.layer_title(layer), [delta], Anchor(layer))]
    if page.notation.is_theta and layer < page.last:
        blocks.append(remark("The bias unit has no δ, so Θ's first column takes no part."))
    blocks.append(_deltas(page, layer, neurons, rows))
    if neuron is None:
        blocks += hidden(dense.size, len(neurons), "neuron", "largest δ")
    return blocks + _gradients(page, layer, neurons)


def _deltas(page: Gradients, layer: int, neurons: list[int], rows: list[int]) -> Block:
    cells: list[list[Cell]] = []
    anchors: list[Anchor | None] = []
    for row in rows:
        for j in neurons:
            for number, (name, steps) in enumerate(page.row(row).delta_steps(layer, j)):
                label = _row_label(page, row) if j == neurons[0] else []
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
        bias = [BIAS] * (dense.biases is not None)
        for k in bias + inputs if page.notation.is_theta else inputs + bias:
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
