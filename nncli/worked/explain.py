"""One neuron, step by step."""

import numpy as np

from nncli.document.expression import (
    DOTS,
    Expression,
    Others,
    Sum,
    Value,
    formula,
    multiply,
)
from nncli.document.report import (
    Anchor,
    Bar,
    Block,
    Cell,
    Column,
    Heading,
    HeatMap,
    Line,
    Paragraph,
    Pictures,
    Toned,
    Working,
    table,
)
from nncli.document.rounding import Rounding
from nncli.engine import Array
from nncli.worked.activations import state
from nncli.worked.forward import softmax_sum
from nncli.worked.scaling import input_scaling, output_scaling
from nncli.worked.sheet import Page, Sheet
from nncli.worked.view import WHOLE_SUM, hidden

_TERMS = 6  # of a long sum
_ROWS_PER_NEURON = 12


def explain_report(page: Page, j: int, layers: list[int]) -> list[Block]:
    """Neuron j of each of `layers`: worked out on a sheet, and as a formula on a bare page."""
    shown = [layers[position] for position in page.view.ends(len(layers), _ROWS_PER_NEURON)]
    blocks: list[Block] = []
    for layer in shown:
        blocks += _worked(page, layer, j) if isinstance(page, Sheet) else _symbolic(page, layer, j)
    return blocks + hidden(len(layers), len(shown), "layer")


def _heading(page: Page, layer: int, j: int) -> Heading:
    name = page.neuron_name(layer, j)
    title = f"{page.layer_title(layer)}, neuron {j + 1}" + (f" “{name}”" if name else "")
    matrix = page.show(page.notation.weight(layer))
    row: Line = [Toned(f"row {j + 1} of ", "quiet"), Toned(matrix, "quiet")]
    return Heading(title, row, Anchor(layer, j))


def _worked(sheet: Sheet, layer: int, j: int) -> list[Block]:
    products = sheet.products(layer, j)
    shown = sheet.view.terms(products, _TERMS)
    substituted = sheet.weighted_sum(layer, j, _TERMS)
    terms = sheet.long_sum(products, lambda k: Value(products[k]), _TERMS)
    multiplied = sheet.with_bias(layer, j, terms, unit=False)
    steps = [formula(substituted), substituted, *[multiplied] * isinstance(multiplied, Sum)]
    z = sheet.equate(sheet.notation.z(layer, j), *steps, sheet.z(layer, j))
    return [
        *(input_scaling(sheet, shown) if layer == 0 else []),
        _heading(sheet, layer, j),
        Working(z, stacked=True),
        *_activation(sheet, layer, j),
        _contributions(sheet, layer, j, shown, terms),
        *_heat_maps(sheet, layer, j, products),
        *(output_scaling(sheet, [j]) if layer == sheet.last else []),
    ]


def _activation(sheet: Sheet, layer: int, j: int) -> list[Block]:
    n, activation = sheet.notation, sheet.network.layers[layer].activation
    steps = [] if activation.name == "linear" else sheet.activation_steps(layer, j)
    symbolic = formula(steps[0]) if steps else n.z(layer, j)
    equation = sheet.equate(n.a(layer, j), symbolic, *steps, sheet.a(layer, j))
    blocks: list[Block] = [*softmax_sum(sheet, layer), Working(equation, stacked=len(steps) > 1)]
    z = sheet.zs[layer][j]
    if state(activation, z) == "off":
        text = "This ReLU is off: z is not above 0, so it passes on 0 and no gradient flows back."
        blocks.append(Paragraph([text], "notice"))
    elif state(activation, z) == "saturated":
        text = f"This {activation.name} is saturated: a change in z hardly moves a."
        line: Line = [text]
        if abs(z) < 300:  # further out, the slope is below float64's range
            slope = activation.slope(z, sheet.feeds[layer + 1][j])
            line += [" Its slope here is about ", sheet.show(float(slope)), "."]
        blocks.append(Paragraph(line, "notice"))
    return blocks


def _contributions(
    sheet: Sheet, layer: int, j: int, shown: list[int], terms: list[Expression]
) -> Block:
    """Each term of z as a signed bar."""
    products = sheet.products(layer, j)
    rows: list[tuple[Cell, str, list[Expression], Value]] = [
        (
            [sheet.show(sheet.notation.feed(layer, k))],
            sheet.input_name(layer, k),
            [sheet.product(layer, j, k)],
            Value(products[k]),
        )
        for k in shown
    ]
    if isinstance(rest := terms[-1], Others) and isinstance(rest.total, Value):
        rows.append(([f"{rest.terms} others"], "", [], rest.total))
    if bias := sheet.bias(layer, j):
        rows.insert(0 if sheet.notation.is_theta else len(rows), (["bias"], "", [], bias))
    longest = max(abs(float(value.value)) for *_, value in rows) or 1
    return table(
        [Column("from"), Column(""), Column("contribution to z", "right"), Column("")],
        [
            [
                origin,
                [name],
                [sheet.equate(*working, value)],
                Bar(float(value.value) / longest, True),
            ]
            for origin, name, working, value in rows
        ],
    )


def _heat_maps(page: Page, layer: int, j: int, products: Array | None = None) -> list[Block]:
    image, dense = page.network.image, page.network.layers[layer]
    if layer or image is None or not dense.has_weights:
        return []
    maps = []
    for name, values in (("weights", dense.weights[j]), ("weight × pixel", products)):
        if values is not None:
            reach = float(np.abs(values).max())
            caption: Line = [f"{name}, up to ±", Rounding(2).show(reach)]
            maps.append(HeatMap(image.unflatten(values / (reach or 1)), caption, signed=True))
    return [Pictures(maps)]


def _symbolic(page: Page, layer: int, j: int) -> list[Block]:
    """The neuron's formula, with its weights filled in where the network has them."""
    n, dense = page.notation, page.network.layers[layer]
    whole = page.view.everything or dense.inputs <= WHOLE_SUM
    inputs = range(dense.inputs) if whole else [0, 1, 2, None, dense.inputs - 1]
    terms = [
        DOTS if k is None else multiply(page.weight(layer, j, k), n.feed(layer, k)) for k in inputs
    ]
    total = page.with_bias(layer, j, terms)
    steps = [formula(total), total] if dense.has_weights else [formula(total)]
    if dense.activation.elementwise:
        equation = page.equate(n.a(layer, j), *(page.activate(layer, step) for step in steps))
        after: list[Block] = []
    else:
        equation = page.equate(n.z(layer, j), *steps)
        whole_layer = page.equate(n.a(layer), page.activate(layer, n.z(layer)))
        after = [Paragraph(["Then, over the whole layer, ", whole_layer])]
    return [_heading(page, layer, j), Working(equation, True), *after, *_heat_maps(page, layer, j)]
