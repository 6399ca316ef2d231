"""One whole exercise: forward, the cost, backward, one update and the cost again."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from nncli.engine import Array
from nncli.engine.backward import LayerGradient, backward, descend
from nncli.engine.costs import Cost
from nncli.engine.forward import Tap, Trace, forward, untouched
from nncli.engine.network import Network


class Lesson(NamedTuple):
    """What is to be worked out. It stops after the forward pass, or before the update."""

    network: Network
    inputs: Array
    targets: Array | None = None
    cost: Cost | None = None
    lr: float | None = None
    freeze_biases: bool = False


class Work(NamedTuple):
    lesson: Lesson
    trace: Trace
    cost: float = np.nan
    gradients: tuple[LayerGradient, ...] = ()
    after: "Work | None" = None  # the updated network's forward pass and cost


def work_out(
    lesson: Lesson,
    tap: Tap = untouched,
    careful: bool = True,
    tap_after: Tap = untouched,
    misread: Callable[[Network], Network] = lambda network: network,
) -> Work:
    """`tap_after` sees the pass after the update. Forward passes run the `misread` network."""

    def evaluate(lesson: Lesson, tap: Tap) -> Work:
        trace = forward(misread(lesson.network), lesson.inputs, tap, careful)
        if lesson.targets is None or lesson.cost is None:
            return Work(lesson, trace)
        cost = tap("cost", len(trace.z) - 1, np.array(lesson.cost.mean(trace, lesson.targets)))
        return Work(lesson, trace, float(cost))

    work = evaluate(lesson, tap)
    if lesson.targets is None or lesson.cost is None:
        return work
    gradients = backward(lesson.network, work.trace, lesson.targets, lesson.cost, tap, careful)
    work = work._replace(gradients=tuple(gradients))
    if lesson.lr is None:
        return work
    updated = descend(lesson.network, gradients, lesson.lr, lesson.freeze_biases, tap, careful)
    return work._replace(after=evaluate(lesson._replace(network=updated), tap_after))
