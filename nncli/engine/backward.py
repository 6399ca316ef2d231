"""Backpropagation and one step of gradient descent."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nncli.engine import Array
from nncli.engine.costs import Cost
from nncli.engine.forward import Product, Tap, Trace, untouched
from nncli.engine.network import Network
from nncli.engine.noise import settle_difference, settle_product
from nncli.engine.scaling import scaling_slope

_MOST_SETTLED = 100_000  # parameters; nobody types more, so their gradients are no short decimals


class LayerGradient(NamedTuple):
    """Per row, for that row's own cost: `d_a` and `delta`. For the mean cost: the other two."""

    d_a: Array | None  # ∂C/∂a; None where the cost reads z itself
    delta: Array  # ∂C/∂z
    d_weights: Array
    d_biases: Array | None


@np.errstate(all="ignore")
def backward(
    network: Network,
    trace: Trace,
    targets: Array,
    cost: Cost,
    tap: Tap = untouched,
    careful: bool = True,
    matmul: Product = np.matmul,
) -> list[LayerGradient]:
    """The gradients of each layer, first to last. `careful` and `matmul` are as for `forward`."""
    product = settle_product if careful and network.parameters <= _MOST_SETTLED else matmul
    share = 1 / len(targets)  # of each row in a mean
    shares = np.full((1, len(targets)), share, targets.dtype)
    slope = cost.slope(cost.values(trace), targets)
    if network.output_scaling:
        slope = slope * scaling_slope(network.output_scaling, trace.a[-1])

    gradients = []
    d_a = None if cost.reads == "z" else slope
    for index in reversed(range(len(network.layers))):
        layer = network.layers[index]
        if d_a is None:
            delta = slope
        else:
            d_a = tap("d_a", index, d_a)
            delta = layer.activation.backward(trace.z[index], trace.a[index + 1], d_a)
        delta = tap("delta", index, delta)
        d_weights = tap("d_weights", index, product(delta.T * share, trace.a[index]))
        d_biases = None
        if layer.biases is not None:
            d_biases = tap("d_biases", index, product(shares, delta)[0])
        gradients.append(LayerGradient(d_a, delta, d_weights, d_biases))
        if index:
            d_a = product(delta, layer.weights)
    return gradients[::-1]


@np.errstate(all="ignore")
def descend(
    network: Network,
    gradients: list[LayerGradient],
    lr: float,
    freeze_biases: bool = False,
    tap: Tap = untouched,
    careful: bool = True,
) -> Network:
    """The network after one step against its gradients."""
    difference = (
        settle_difference if careful and network.parameters <= _MOST_SETTLED else np.subtract
    )
    layers = []
    for index, (layer, gradient) in enumerate(zip(network.layers, gradients, strict=True)):
        weights = difference(layer.weights, lr * gradient.d_weights)
        weights = tap("new_weights", index, weights)
        biases = layer.biases
        if biases is not None and gradient.d_biases is not None:
            if not freeze_biases:
                biases = difference(biases, lr * gradient.d_biases)
            biases = tap("new_biases", index, biases)
        layers.append(replace(layer, weights=weights, biases=biases))
    return replace(network, layers=tuple(layers))
