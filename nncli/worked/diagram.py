"""Which neurons a picture of the network shows, and what it says of each."""

from collections.abc import Collection

import numpy as np

from nncli.document.diagram import Diagram, Rank, Unit
from nncli.document.expression import Value
from nncli.document.report import Anchor
from nncli.engine import Array
from nncli.engine.activations import UNKNOWN
from nncli.errors import counted
from nncli.worked.data import short
from nncli.worked.forward import input_map
from nncli.worked.sheet import Page, Sheet
from nncli.worked.view import WHOLE_LAYER

INPUT = -1  # in place of a layer's position
_MOST_UNITS = 64  # even with --all
_MOST_LAYERS = 8


def diagram(
    page: Page, inputs: Array | None, featured: Collection[Anchor] = (), whole: int = WHOLE_LAYER
) -> Diagram:
    """A sheet gives it values. A layer of more than `whole` is shortened, `featured` first."""
    if page.view.everything:
        whole = _MOST_UNITS
    layers = list(range(INPUT, page.last + 1))
    left_out = layers[4:-4] if page.last >= _MOST_LAYERS else []
    ranks: list[Rank] = []
    before: list[int] = []
    for layer in layers:
        if layer in left_out:
            ranks += [Rank("", counted(len(left_out), "more layer"))] * (layer == left_out[0])
            before = []
            continue
        shown = _shown(page, layer, featured, whole)
        ranks.append(_rank(page, layer, shown, before))
        before = shown
    if inputs is None or len(inputs) > 1:
        return Diagram(ranks, page.rounding)
    if not isinstance(page, Sheet) and not page.network.input_scaling:  # the input is a given
        units = [
            unit._replace(value=Value(inputs[0, unit.number - 1])) if unit.number else unit
            for unit in ranks[0].units
        ]
        ranks[0] = ranks[0]._replace(units=units)
    return Diagram(ranks, page.rounding, input_map(page, inputs[0]))


def _shown(page: Page, layer: int, featured: Collection[Anchor], whole: int) -> list[int]:
    size = page.network.sizes[layer + 1]
    if size <= whole:
        return list(range(size))
    few = whole * 2 // 3
    if not isinstance(page, Sheet):
        return list(range(few))
    a = page.feeds[layer + 1]
    order = np.argsort(-(a if layer == page.last else np.abs(a)), kind="stable").tolist()
    linked = [j for at, j in featured if at == layer and j is not None]
    # Where the page works several out, show just those, so that each leads to its arithmetic.
    chosen = linked if len(linked) > 2 else list(dict.fromkeys([*linked, *order]))
    return sorted(chosen[:few])


def _rank(page: Page, layer: int, shown: list[int], before: list[int]) -> Rank:
    size = page.network.sizes[layer + 1]
    units = [_unit(page, layer, j) for j in shown]
    if _has_bias_unit(page, layer + 1):
        units.insert(0, Unit(0, page.notation.feed(layer + 1, -1), Value(1)))
    if layer == INPUT:
        subtitle = counted(size, "value") + ", scaled" * bool(page.network.input_scaling)
        title = "Layer 1: input" if page.notation.is_theta else "Input"
        return Rank(title, subtitle, units, size - len(shown))
    dense = page.network.layers[layer]
    weights = dense.weights[np.ix_(shown, before)] if before else None
    if weights is not None and dense.biases is not None and _has_bias_unit(page, layer):
        weights = np.column_stack([dense.biases[shown], weights])
    subtitle = f"{size:,} × {dense.activation}"
    if dense.activation == UNKNOWN:
        subtitle = counted(size, "neuron")
    return Rank(page.layer_title(layer), subtitle, units, size - len(shown), weights)


def _has_bias_unit(page: Page, layer: int) -> bool:
    """Whether one feeds this layer."""
    layers = page.network.layers
    return page.notation.is_theta and layer <= page.last and layers[layer].biases is not None


def _unit(page: Page, layer: int, j: int) -> Unit:
    n, network = page.notation, page.network
    if layer == INPUT:
        unit = Unit(
            j + 1, n.feed(0, j), name=short(page.input_name(0, j)) * bool(network.input_names)
        )
    else:
        unit = Unit(
            j + 1, n.a(layer, j), name=short(page.neuron_name(layer, j)), anchor=Anchor(layer, j)
        )
        if network.layers[layer].has_weights and not n.is_theta:
            unit = unit._replace(bias=page.bias(layer, j))
    if not isinstance(page, Sheet):
        return unit
    a = page.feeds[layer + 1]
    level = a[j] / max(np.abs(a).max(), 1)
    if layer == page.last and network.output_scaling:
        unit = unit._replace(scaled=page.output(j))
    return unit._replace(value=page.feed(layer + 1, j), level=float(level))
