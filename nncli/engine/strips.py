"""A wide first layer, learning on two threads.

Nearly all the work is in two products with the inputs: x·Wᵀ and δᵀ·x. Each thread keeps a strip of
the inputs, with their weights and an optimizer, so only z and δ pass between the cores' caches.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from nncli.engine import Array
from nncli.engine.costs import Cost
from nncli.engine.examples import Examples, in_parts, scaled
from nncli.engine.learner import Learner
from nncli.engine.network import Layer, Network
from nncli.engine.optimizers import OPTIMIZERS, SGD
from nncli.engine.scaling import Scaling, Step, scale
from nncli.engine.schedule import Schedule
from nncli.engine.threads import WORTH_SHARING, Helper, our_share

_WIDE = 64  # inputs
_WORTH_SELECTING = 0.85  # the share of the inputs that are used


class Batch(NamedTuple):
    x: Array
    used: Array | None  # which of a strip's inputs the columns of x are, unless they are all


class Strip:
    """Neighbouring inputs, and their weights."""

    def __init__(self, network: Network, inputs: slice, schedule: Schedule) -> None:
        self.kernel = np.array(network.layers[0].weights.T[inputs], schedule.dtype, order="C")
        # δ ÷ rows, and the rate. A step waits for the next sums, so the threads meet once a batch.
        self.owed: tuple[Array, float] | None = None
        self._optimizer = OPTIMIZERS[schedule.optimizer](self.kernel, schedule.unit)
        self._inputs = inputs
        self._scaling = tuple(_narrowed(step, inputs) for step in network.input_scaling)
        # Adam moves a weight even while its input is 0.
        self._skips_zeros = schedule.optimizer == "sgd" and _keeps_zeros(self._scaling)

    def batch(self, inputs: Array, rows: Array) -> Batch:
        """An input that is 0 in every row, as a third of MNIST's pixels are, can be left out."""
        x, used = inputs[rows, self._inputs], None
        if self._skips_zeros:
            nonzero = np.logical_or.reduce(x).nonzero()[0]
            if len(nonzero) < _WORTH_SELECTING * x.shape[1]:
                x, used = x.take(nonzero, 1), nonzero
        return Batch(scaled(x, self._scaling, self.kernel.dtype), used)

    def sums(self, batch: Batch) -> Array:
        """These inputs' part of z."""
        self.catch_up()
        self._batch = batch
        self._weights = self.kernel if batch.used is None else self.kernel.take(batch.used, 0)
        sums: Array = batch.x @ self._weights
        return sums

    def catch_up(self) -> None:
        """Take the step that is owed for the batch that was last summed."""
        if not self.owed:
            return
        (deltas, rate), (x, used), self.owed = self.owed, self._batch, None
        gradient = x.T @ deltas
        if used is None:
            self._optimizer.step(gradient, rate)
        else:
            SGD(self._weights, unit=1).step(gradient, rate)
            self.kernel[used] = self._weights


@np.errstate(all="ignore")
def _narrowed(step: Step, inputs: slice) -> Step:
    """The step for these inputs alone, in its quickest form."""
    operand = step.operand[inputs] if step.operand.size > 1 else step.operand
    if step.operation == "divide":
        return Step("multiply", np.asarray(1 / operand))
    return Step(step.operation, operand)


@np.errstate(all="ignore")
def _keeps_zeros(scaling: Scaling) -> bool:
    """Whether it treats all inputs alike, and leaves a 0 as it is."""
    return all(step.operand.size == 1 for step in scaling) and not scale(scaling, np.zeros(1)).any()


class StripLearner(Learner):
    """The engine runs the network without its inputs, and strips supply the products with them."""

    def __init__(self, network: Network, cost: Cost, schedule: Schedule, helper: Helper) -> None:
        first, *rest = network.layers
        without_inputs = replace(first, weights=first.weights[:, :0]), *rest
        super().__init__(replace(network, layers=without_inputs), cost, schedule, helper.matmul)
        cut = our_share(network.inputs)
        self._ours = Strip(network, slice(cut), schedule)
        self._theirs = Strip(network, slice(cut, None), schedule)
        self._helper = helper

    @staticmethod
    def suits(network: Network, rows: int) -> bool:
        first = network.layers[0]
        return first.inputs >= _WIDE and rows * first.weights.size >= WORTH_SHARING

    def learn(self, examples: Examples, rates: Iterator[float]) -> list[Array]:
        outputs, size = [], self.schedule.batch_size
        targets = np.asarray(examples.targets.take(examples.rows, 0), self.schedule.dtype)
        for rows, y in zip(in_parts(examples.rows, size), in_parts(targets, size), strict=True):
            no_inputs, rate = y[:, :0], next(rates)
            matmul = partial(self._product, examples.inputs, rows, rate)
            outputs.append(self.step(no_inputs, y, rate, matmul))
        return outputs

    @np.errstate(all="ignore")
    def layers(self) -> tuple[Layer, ...]:
        self._ours.catch_up()
        self._theirs.catch_up()
        first, *rest = super().layers()
        kernel = np.concatenate([self._ours.kernel, self._theirs.kernel])
        return replace(first, weights=np.array(kernel.T, np.float64, order="C")), *rest

    def _product(self, inputs: Array, rows: Array, rate: float, left: Array, right: Array) -> Array:
        """An empty operand stands for these rows of the inputs."""
        if not left.size:  # x·Wᵀ
            return self._sums(inputs, rows)
        if not right.size:  # δᵀ·x
            self._ours.owed = self._theirs.owed = left.T, rate
            return left[:, :0]
        return self.matmul(left, right)

    def _sums(self, inputs: Array, rows: Array) -> Array:
        def ours() -> Array:
            self._ours.catch_up()  # early, so that one thread multiplies while the other copies
            return self._ours.sums(self._ours.batch(inputs, rows))

        def theirs() -> Array:
            return self._theirs.sums(self._theirs.batch(inputs, rows))

        z, rest = self._helper.together(ours, theirs)
        z += rest
        return z
