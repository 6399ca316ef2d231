"""Mini-batch training, epoch by epoch."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from nncli.engine.activations import LINEAR, Activation
from nncli.engine.costs import Cost
from nncli.engine.examples import Examples, in_parts
from nncli.engine.forward import forward, rows_at_once
from nncli.engine.learner import Learner
from nncli.engine.network import Network
from nncli.engine.schedule import Schedule
from nncli.engine.score import Score
from nncli.engine.strips import StripLearner
from nncli.engine.threads import BLAS_THREADS, Threads


def train(
    network: Network,
    examples: Examples,
    cost: Cost,
    schedule: Schedule,
    rng: np.random.Generator,
    threads: Threads = BLAS_THREADS,
    progress: Callable[[float], None] = lambda done: None,
) -> Iterator[tuple[Network, Score]]:
    """After each epoch: the network, and its running score over the epoch's batches."""
    trunk, finish = _up_to_cost(network, cost)
    size, count = schedule.batch_size, len(examples.rows)
    if threads.helper and StripLearner.suits(network, size):
        learner: Learner = StripLearner(trunk, cost, schedule, threads.helper)
    else:
        learner = Learner(trunk, cost, schedule, threads.matmul)
    rates = schedule.rates(count)
    # Scoring a batch would take as long as learning from it, so it is done a stretch at a time.
    stretch = size * max(1, min(2**12, 2**31 // network.parameters) // size)

    for epoch in range(schedule.epochs):
        score, order = Score(examples.classes), rng.permutation(examples.rows)
        for rows in in_parts(order, stretch):
            with np.errstate(all="ignore"):  # callers look at the score
                outputs = learner.learn(examples._replace(rows=rows), rates)
                # Sums along short rows are far quicker in this order.
                values = np.asfortranarray(np.concatenate(outputs))
                targets = np.asfortranarray(examples.targets.take(rows, 0), values.dtype)
                score.add(finish(values), targets, cost.term(values, targets).sum(axis=1))
            progress((epoch + score.rows / count) / schedule.epochs)
            if not math.isfinite(score.cost):
                break
        *hidden, last = learner.layers()
        last = replace(last, activation=network.layers[-1].activation)
        yield replace(network, layers=(*hidden, last)), score


def _up_to_cost(network: Network, cost: Cost) -> tuple[Network, Activation]:
    """The network as far as what the cost reads, and the activation that is left."""
    *hidden, last = network.layers
    if cost.reads == "output":
        return network, LINEAR
    return replace(network, layers=(*hidden, replace(last, activation=LINEAR))), last.activation


@np.errstate(all="ignore")
def evaluate(network: Network, examples: Examples, cost: Cost) -> Score:
    score, unscaled = Score(examples.classes), replace(network, input_scaling=())
    for x, y in examples.batches(network.input_scaling, rows_at_once(network), np.float64):
        trace = forward(unscaled, x, careful=False)
        score.add(trace.output, y, cost.terms(trace, y).sum(axis=1))
    return score
