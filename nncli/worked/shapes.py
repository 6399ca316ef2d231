"""Layer sizes, matrix shapes and parameter counts."""

from nncli.document.report import Block, Cell, Column, Heading, Table, Toned, remark
from nncli.engine.activations import UNKNOWN
from nncli.engine.network import Layer
from nncli.errors import counted
from nncli.worked.sheet import Page
from nncli.worked.view import hidden


def shapes_report(page: Page) -> list[Block]:
    network = page.network
    shown = page.view.ends(len(network.layers), rows_each=3)
    totals = f"{counted(network.parameters, 'parameter')} in all"
    return [
        Heading("Shapes", [Toned("rows × columns", "quiet")]),
        _shapes(page, shown),
        *_theta_rule(page),
        Heading("Counts", [Toned(totals, "quiet")]),
        _counts(page, shown),
        *hidden(len(network.layers), len(shown), "layer"),
    ]


def _shapes(page: Page, shown: list[int]) -> Table:
    n = page.notation
    rows: list[list[Cell]] = [
        [
            [str(n.label(layer))],
            [page.equate(n.z(layer), n.affine(layer))],
            [_multiplication(page.network.layers[layer], n.is_theta)],
        ]
        for layer in shown
    ]
    return Table([Column("layer", "right"), Column("formula"), Column("how they multiply")], rows)


def _multiplication(layer: Layer, theta: bool) -> str:
    def shape(rows: int, columns: int) -> str:
        return f"({rows}\u00a0×\u00a0{columns})"  # a shape never wraps

    biased = layer.biases is not None
    columns = layer.inputs + (theta and biased)
    bias = f" +\u00a0{shape(layer.size, 1)}" if biased and not theta else ""
    return f"{shape(layer.size, columns)}·{shape(columns, 1)}{bias} →\u00a0{shape(layer.size, 1)}"


def _theta_rule(page: Page) -> list[Block]:
    if not page.notation.is_theta:
        return []
    rule = "From sⱼ units to sⱼ₊₁, Θ is sⱼ₊₁ × (sⱼ + 1): one more column, for the biases."
    bare = any(layer.biases is None for layer in page.network.layers)
    return [remark(rule + " A layer without biases lacks it." * bare)]


def _counts(page: Page, shown: list[int]) -> Table:
    def counts(layers: list[Layer]) -> list[str]:
        weights = sum(layer.weights.size for layer in layers)
        parameters = sum(layer.parameters for layer in layers)
        return [f"{n:,}" for n in (weights, parameters - weights, parameters, weights)]

    rows: list[list[Cell]] = []
    for index in shown:
        layer = page.network.layers[index]
        activation = "not stated" if layer.activation == UNKNOWN else str(layer.activation)
        cells = [str(page.notation.label(index)), f"{layer.inputs} → {layer.size}", activation]
        rows.append([[cell] for cell in (*cells, *counts([layer]))])
    total = ["total", "", "", *counts(list(page.network.layers))]
    rows.append([[Toned(cell, "strong")] for cell in total])
    numbers = [
        Column(name, "right") for name in ("weights", "biases", "parameters", "multiply-adds")
    ]
    return Table([Column("layer", "right"), Column("sizes"), Column("activation"), *numbers], rows)
