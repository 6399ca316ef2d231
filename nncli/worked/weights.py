"""Each layer's weights as a heat map or, for an image network, each neuron as a picture."""

import numpy as np

from nncli.document.charts import Axis, Gallery, Grid, Maps
from nncli.engine import Array
from nncli.engine.activations import log_softmax
from nncli.engine.examples import in_parts
from nncli.engine.forward import forward, rows_at_once
from nncli.worked.data import short
from nncli.worked.sheet import Page

_PICTURES, _MOST_PICTURES = 32, 512  # of a layer, and with --all
_MOST_NAMED = 32  # rows or columns
_MOST_WRITTEN = 10
_MOST_AVERAGED = 100  # inputs, and never more than a twentieth of them


def weight_maps(page: Page, layers: list[int], data: Array | None) -> Maps:
    """`data` holds inputs, before any scaling."""
    if page.network.image is None:
        return Maps([_grid(page, layer) for layer in layers])
    later = [layer for layer in layers if layer]
    panels: list[Grid | Gallery] = [_first_layer(page)] if 0 in layers else []
    if data is None:
        return Maps([*panels, *(_grid(page, layer) for layer in later)])
    return Maps([*panels, *_favourites(page, later, data)])


def _grid(page: Page, layer: int) -> Grid:
    dense, n = page.network.layers[layer], page.notation
    rows = [_name(page, layer, j) for j in range(min(dense.size, _MOST_NAMED + 1))]
    columns = [str(k + 1) for k in range(min(dense.inputs, _MOST_NAMED + 1))]
    if layer == 0 and page.network.input_names:
        columns = list(map(short, page.network.input_names))
    source = f"neuron of layer {n.label(layer - 1)}" if layer else "input"
    return Grid(
        f"{page.layer_title(layer)}: {dense.size:,} × {dense.inputs:,} weights",
        dense.weights,
        Axis("to neuron", rows if dense.size <= _MOST_NAMED else ()),
        Axis(f"from {source}", columns if dense.inputs <= _MOST_NAMED else ()),
        "weight",
        biases=dense.biases,
        biases_first=n.is_theta,
        rounding=page.rounding if max(dense.weights.shape) <= _MOST_WRITTEN else None,
    )


def _name(page: Page, layer: int, j: int) -> str:
    name = page.neuron_name(layer, j)
    return f"{j + 1} “{short(name, 12)}”" if name else str(j + 1)


def _count(page: Page, layer: int) -> int:
    most = _MOST_PICTURES if page.view.everything else _PICTURES
    return min(page.network.layers[layer].size, most)


def _gallery(page: Page, layer: int, values: Array, about: str, key: str) -> Gallery:
    assert page.network.image
    size, count = page.network.layers[layer].size, len(values)
    title = f"{page.layer_title(layer)}: {about}" + f" (the first {count} of {size:,})" * (
        count < size
    )
    names = [_name(page, layer, j) for j in range(count)]
    return Gallery(title, page.network.image.unflatten(values), names, key, signed=layer == 0)


def _first_layer(page: Page) -> Gallery:
    weights = page.network.layers[0].weights[: _count(page, 0)]
    return _gallery(page, 0, weights, "each neuron's weight for each pixel", "weight")


def _favourites(page: Page, layers: list[int], data: Array) -> list[Gallery]:
    """The mean of the inputs that excite each neuron most."""
    network, size = page.network, rows_at_once(page.network)
    scores: dict[int, list[Array]] = {layer: [] for layer in layers}
    for rows in in_parts(data, size):
        trace = forward(network, rows.astype(np.float64), careful=False)
        for layer, parts in scores.items():
            # z still tells inputs apart where a has saturated, but a softmax's z is only relative.
            z = trace.z[layer]
            ranked = z if network.layers[layer].activation.elementwise else log_softmax(z)
            parts.append(ranked[:, : _count(page, layer)].copy())
    most = max(1, min(_MOST_AVERAGED, len(data) // 20))
    about = f"the mean of the {most} inputs that excite each neuron most"
    if most == 1:
        about = "the input that excites each neuron most"
    galleries = []
    for layer, parts in scores.items():
        best = np.argpartition(-np.concatenate(parts), most - 1, axis=0)[:most]
        galleries.append(_gallery(page, layer, data[best].mean(axis=0), about, "pixel"))
    return galleries
