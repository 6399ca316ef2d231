"""The forward pass: the only one in the project."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from nncli.engine import Array
from nncli.engine.network import Network
from nncli.engine.noise import settle_product
from nncli.engine.scaling import scale

# (name, index of the layer, value) → the value to go on with. A mistake, a rounded
# intermediate or a fixed-point format is a tap.
Tap = Callable[[str, int, Array], Array]
Product = Callable[[Array, Array], Array]

_CACHED_VALUES = 2**19


def untouched(name: str, layer: int, value: Array) -> Array:
    return value


class Trace(NamedTuple):
    """Every value of a forward pass. Each array has one row per input row."""

    input: Array
    z: list[Array]  # z[i] belongs to layers[i]
    a: list[Array]  # a[i] feeds layers[i], so a[0] is the scaled input
    output: Array  # a[-1] after the output scaling


def rows_at_once(network: Network) -> int:
    """Few enough for a trace to stay in the cache, and enough for products to run at speed."""
    return max(128, _CACHED_VALUES // sum(network.sizes))


@np.errstate(all="ignore")  # callers look for overflow where they can name its place
def forward(
    network: Network,
    x: Array,
    tap: Tap = untouched,
    careful: bool = True,
    matmul: Product = np.matmul,
) -> Trace:
    """Run the rows of x, (rows, inputs), through the network.

    `careful` takes the binary noise out of each sum, which triples the work. Bulk runs go
    without, but for step layers, where noise decides between 0 and 1, and may bring
    a faster `matmul`.
    """
    a = tap("scaled", 0, scale(network.input_scaling, x, careful))
    zs, activations = [], [a]
    for index, layer in enumerate(network.layers):
        if careful or layer.activation.name == "step":
            z = settle_product(a, layer.weights.T, layer.biases)
        else:
            z = matmul(a, layer.weights.T)
            if layer.biases is not None:
                z += layer.biases
        z = tap("z", index, z)
        a = tap("a", index, layer.activation(z))
        zs.append(z)
        activations.append(a)
    output = tap("output", len(zs) - 1, scale(network.output_scaling, a, careful))
    return Trace(x, zs, activations, output)
