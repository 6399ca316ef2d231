"""One step of descent for each batch, on the one forward and the one backward pass."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from nncli.engine import Array
from nncli.engine.backward import backward
from nncli.engine.costs import Cost
from nncli.engine.examples import Examples
from nncli.engine.forward import Product, forward
from nncli.engine.network import Layer, Network
from nncli.engine.optimizers import OPTIMIZERS
from nncli.engine.schedule import Schedule


class Learner:
    """A copy of a network, which changes in place."""

    def __init__(self, network: Network, cost: Cost, schedule: Schedule, matmul: Product) -> None:
        self.cost, self.schedule, self.matmul = cost, schedule, matmul
        arrays = [array for layer in network.layers for array in (layer.weights, layer.biases)]
        self._parameters: Array = _joined(arrays).astype(schedule.dtype)
        self._gradient = np.empty_like(self._parameters)
        self._optimizer = OPTIMIZERS[schedule.optimizer](self._parameters, schedule.unit)
        self._scaling = network.input_scaling  # for several batches at once
        self._network = _on(self._parameters, replace(network, input_scaling=()))

    def learn(self, examples: Examples, rates: Iterator[float]) -> list[Array]:
        """Take a step for each batch, and give its outputs from before that step."""
        batches = examples.batches(self._scaling, self.schedule.batch_size, self.schedule.dtype)
        return [self.step(x, y, next(rates), self.matmul) for x, y in batches]

    def step(self, x: Array, y: Array, rate: float, matmul: Product) -> Array:
        trace = forward(self._network, x, careful=False, matmul=matmul)
        layers = backward(self._network, trace, y, self.cost, careful=False, matmul=matmul)
        _joined([d for g in layers for d in (g.d_weights, g.d_biases)], self._gradient)
        self._optimizer.step(self._gradient, rate)
        return trace.output

    def layers(self) -> tuple[Layer, ...]:
        """As they now stand, in float64."""
        return _on(self._parameters.astype(np.float64), self._network).layers


def _joined(arrays: list[Array | None], out: Array | None = None) -> Array:
    """As one vector, so that an optimizer's step is a few long operations."""
    return np.concatenate([array.ravel() for array in arrays if array is not None], out=out)


def _on(parameters: Array, network: Network) -> Network:
    """The network whose weights and biases are views of `parameters`."""
    layers = []
    for layer in network.layers:
        weights = parameters[: layer.weights.size].reshape(layer.weights.shape)
        biases = None if layer.biases is None else parameters[weights.size : layer.parameters]
        layers.append(replace(layer, weights=weights, biases=biases))
        parameters = parameters[layer.parameters :]
    return replace(network, layers=tuple(layers))
