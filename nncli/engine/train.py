"""Mini-batch training, on the one forward and the one backward pass."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nncli.engine import Array
from nncli.engine.backward import backward
from nncli.engine.bulk import rows_at_once
from nncli.engine.costs import Cost
from nncli.engine.forward import forward
from nncli.engine.network import Network
from nncli.engine.optimizers import OPTIMIZERS
from nncli.engine.scaling import scale
from nncli.engine.score import Score


class Examples(NamedTuple):
    """Some rows of a data set. They are copied out of it only a few at a time."""

    inputs: Array  # of any dtype, before the input scaling
    targets: Array
    classes: bool  # the targets stand for classes
    rows: Array  # positions in both

    def portions(self, network: Network, size: int, dtype: type) -> Iterator[tuple[Array, Array]]:
        """Scaled inputs and their targets."""
        exact = np.result_type(self.inputs, dtype)  # scaling a timestamp needs all its digits
        for start in range(0, len(self.rows), size):
            rows = self.rows[start : start + size]
            with np.errstate(all="ignore"):
                x = scale(network.input_scaling, self.inputs[rows].astype(exact, copy=False))
                x = x.astype(dtype, copy=False)
            yield x, self.targets[rows].astype(dtype, copy=False)


class Schedule(NamedTuple):
    optimizer: str
    lr: float
    batch_size: int
    epochs: int
    decays: bool = False  # the rate falls in a straight line, to reach 0 at the end
    unit: float = 1  # the size of an ordinary cost
    dtype: type = np.float64


def train(
    network: Network,
    examples: Examples,
    cost: Cost,
    schedule: Schedule,
    rng: np.random.Generator,
    progress: Callable[[float], None] = lambda done: None,
) -> Iterator[tuple[Network, Score]]:
    """After each epoch: the network, and its running score over the epoch's batches."""
    arrays = [array for layer in network.layers for array in (layer.weights, layer.biases)]
    parameters: Array = _joined(arrays).astype(schedule.dtype)
    gradient = np.empty_like(parameters)
    optimizer = OPTIMIZERS[schedule.optimizer](parameters, schedule.unit)
    learner = replace(_on(parameters, network), input_scaling=())
    size = schedule.batch_size
    portion = size * max(1, rows_at_once(network) // 4 // size)
    step, steps = 0, schedule.epochs * math.ceil(len(examples.rows) / size)

    for _ in range(schedule.epochs):
        score = Score(examples.classes)
        shuffled = examples._replace(rows=rng.permutation(examples.rows))
        for x, y in shuffled.portions(network, portion, schedule.dtype):
            outputs, values = [], []
            with np.errstate(all="ignore"):  # callers look at the score
                for start in range(0, len(x), size):
                    batch = slice(start, start + size)
                    trace = forward(learner, x[batch], careful=False)
                    layers = backward(learner, trace, y[batch], cost, careful=False)
                    _joined([d for g in layers for d in (g.d_weights, g.d_biases)], gradient)
                    optimizer.step(gradient, schedule.lr * (1 - schedule.decays * step / steps))
                    step += 1
                    outputs.append(trace.output)
                    values.append(cost.values(trace))
                costs = cost.term(np.concatenate(values), y).sum(axis=1)
            score.add(np.concatenate(outputs), y, costs)
            progress(step / steps)
            if not math.isfinite(score.cost):
                break
        yield _on(parameters.astype(np.float64), network), score


def evaluate(network: Network, examples: Examples, cost: Cost) -> Score:
    score, unscaled = Score(examples.classes), replace(network, input_scaling=())
    for x, y in examples.portions(network, rows_at_once(network), np.float64):
        trace = forward(unscaled, x, careful=False)
        with np.errstate(all="ignore"):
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
