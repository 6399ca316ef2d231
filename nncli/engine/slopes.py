"""How the last layer's z moves with the inputs."""

from dataclasses import replace

import numpy as np

from nncli.engine import Array
from nncli.engine.backward import backward
from nncli.engine.costs import Cost
from nncli.engine.forward import Trace
from nncli.engine.network import Network
from nncli.engine.noise import settle_product

_MIX = Cost("mix", lambda z, shares: shares * z, lambda z, shares: shares, reads="z")


@np.errstate(all="ignore")
def input_slopes(network: Network, trace: Trace, neuron: int, rival: int | None) -> Array:
    """∂(z[neuron] − z[rival]) by each scaled input, for a trace of one row."""
    shares = np.zeros((1, network.outputs))
    shares[0, neuron] = 1
    if rival is not None:
        shares[0, rival] = -1
    first = backward(replace(network, output_scaling=()), trace, shares, _MIX)[0]
    slopes: Array = settle_product(first.delta, network.layers[0].weights)[0]
    return slopes
