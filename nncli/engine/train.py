"""Mini-batch training, on the one forward and the one backward pass."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from nncli.engine import Array
from nncli.engine.activations import LINEAR, Activation
from nncli.engine.backward import backward
from nncli.engine.bulk import rows_at_once
from nncli.engine.costs import Cost
from nncli.engine.forward import Product, forward
from nncli.engine.network import Network
from nncli.engine.optimizers import OPTIMIZERS
from nncli.engine.scaling import scale
from nncli.engine.score import Score

_PORTION_VALUES = 2**17


class Examples(NamedTuple):
    """Some rows of a data set. They are copied out of it only a few at a time."""

    inputs: Array  # of any dtype, before the input scaling
    targets: Array
    classes: bool  # the targets stand for classes
    rows: Array  # positions in both

    def batches(
        self, network: Network, size: int, dtype: DTypeLike
    ) -> Iterator[tuple[Array, Array]]:
        """Scaled inputs and their targets. Small batches are prepared several at once."""
        exact = np.result_type(self.inputs, dtype)  # scaling a timestamp needs all its digits
        portion = size * max(1, _PORTION_VALUES // network.inputs // size)
        for start in range(0, len(self.rows), portion):
            rows = self.rows[start : start + portion]
            x = scale(network.input_scaling, self.inputs.take(rows, 0).astype(exact, copy=False))
            x, y = np.asarray(x, dtype), np.asarray(self.targets[rows], dtype)
            for first in range(0, len(rows), size):
                yield x[first : first + size], y[first : first + size]


class Schedule(NamedTuple):
    optimizer: str
    lr: float
    batch_size: int
    epochs: int
    decays: bool = False  # the rate falls in a straight line, to reach 0 at the end
    unit: float = 1  # the size of an ordinary cost
    dtype: DTypeLike = np.float64

    def rate(self, step: int, steps: int) -> float:
        if not self.decays:
            return self.lr
        # Adam's first steps move all of a neuron's weights one way, which can kill a ReLU.
        warm_up = min(steps // 10, 500) if self.optimizer == "adam" else 0
        return self.lr * min((step + 1) / (warm_up + 1), 1) * (1 - step / steps)


def train(
    network: Network,
    examples: Examples,
    cost: Cost,
    schedule: Schedule,
    rng: np.random.Generator,
    matmul: Product = np.matmul,
    progress: Callable[[float], None] = lambda done: None,
) -> Iterator[tuple[Network, Score]]:
    """After each epoch: the network, and its running score over the epoch's batches."""
    arrays = [array for layer in network.layers for array in (layer.weights, layer.biases)]
    parameters: Array = _joined(arrays).astype(schedule.dtype)
    gradient = np.empty_like(parameters)
    optimizer = OPTIMIZERS[schedule.optimizer](parameters, schedule.unit)
    learner, finish = _up_to_cost(_on(parameters, network), cost)
    size = schedule.batch_size
    step, steps = 0, schedule.epochs * math.ceil(len(examples.rows) / size)
    # Scoring a batch would take as long as learning from it, so it is done a stretch at a time.
    stretch = size * max(1, min(2**12, 2**31 // network.parameters) // size)

    for _ in range(schedule.epochs):
        score, order = Score(examples.classes), rng.permutation(examples.rows)
        for start in range(0, len(order), stretch):
            part, outputs = examples._replace(rows=order[start : start + stretch]), []
            with np.errstate(all="ignore"):  # callers look at the score
                for x, y in part.batches(network, size, schedule.dtype):
                    trace = forward(learner, x, careful=False, matmul=matmul)
                    layers = backward(learner, trace, y, cost, careful=False, matmul=matmul)
                    _joined([d for g in layers for d in (g.d_weights, g.d_biases)], gradient)
                    optimizer.step(gradient, schedule.rate(step, steps))
                    step += 1
                    outputs.append(trace.output)
                values = np.concatenate(outputs)
                targets = part.targets[part.rows].astype(values.dtype, copy=False)
                score.add(finish(values), targets, cost.term(values, targets).sum(axis=1))
            progress(step / steps)
            if not math.isfinite(score.cost):
                break
        yield _on(parameters.astype(np.float64), network), score


def _up_to_cost(network: Network, cost: Cost) -> tuple[Network, Activation]:
    """The network from scaled inputs to what the cost reads, and the activation that is left."""
    *hidden, last = network.layers
    if cost.reads == "output":
        return replace(network, input_scaling=()), LINEAR
    layers = (*hidden, replace(last, activation=LINEAR))
    return replace(network, layers=layers, input_scaling=()), last.activation


@np.errstate(all="ignore")
def evaluate(network: Network, examples: Examples, cost: Cost) -> Score:
    score, unscaled = Score(examples.classes), replace(network, input_scaling=())
    for x, y in examples.batches(network, rows_at_once(network), np.float64):
        trace = forward(unscaled, x, careful=False)
        score.add(trace.output, y, cost.terms(trace, y).sum(axis=1))
    return score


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
