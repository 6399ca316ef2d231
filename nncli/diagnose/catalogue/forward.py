"""Mistakes in the forward pass."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from nncli.diagnose.attempt import Attempt, Mistake
from nncli.diagnose.catalogue.scope import Scope
from nncli.engine import Array
from nncli.engine.activations import RULES, Activation, sigmoid, softmax
from nncli.engine.lesson import Lesson
from nncli.engine.network import Layer, Network
from nncli.engine.scaling import Scaling, Step

_COMMON_ACTIVATIONS = ("sigmoid", "relu", "tanh", "softmax")
_FEWEST_PIXELS = 16
_OPPOSITES = {"add": "subtract", "subtract": "add", "multiply": "divide", "divide": "multiply"}
_UNBRACKETED = (("subtract", "divide"), ("subtract", "multiply"))
_PARAMETERS = {
    "leaky_relu": (0.01, 0.1, 0.2, 0.3, 0.001, 0.02, 0.05, 0.15, 0.25, 0.5),
    "elu": (1.0, 0.1, 0.5, 2.0),
}


def forward_mistakes(scope: Scope) -> Iterator[Mistake]:
    yield from _scalings(scope.lesson.network)
    yield from _inputs(scope.lesson)
    yield from _pixel_orders(scope.lesson.network)
    yield from _biases(scope)
    yield from _layouts(scope)
    yield from _loops(scope)
    yield from _activations(scope)


def _scalings(network: Network) -> Iterator[Mistake]:
    for side, steps in (("input", network.input_scaling), ("output", network.output_scaling)):
        name = f"the {side} scaling"
        wrong: list[tuple[str, str, float, Scaling]] = []
        if steps:
            wrong.append((f"missing-{side}-scaling", f"{name} was left out", 1, ()))
        for index, (operation, operand) in enumerate(steps):
            before, after = steps[:index], steps[index + 1 :]
            if len(steps) > 1:
                message = f"{name}'s `{operation}` was left out"
                wrong.append((f"missing-{side}-scaling", message, 2, before + after))
            if operation in _OPPOSITES:
                message = f"{name} did `{_OPPOSITES[operation]}` in place of `{operation}`"
                swapped = Step(_OPPOSITES[operation], operand)
                wrong.append(("wrong-scaling", message, 3, (*before, swapped, *after)))
            if operation in ("divide", "multiply"):
                message = f"{name}'s `{operation}` was squared: the variance for the deviation"
                wrong.append(("wrong-scaling", message, 4, (*steps[: index + 1], *steps[index:])))
        if len(steps) == 2:
            wrong.append(("wrong-scaling", f"{name}'s two steps were swapped", 3, steps[::-1]))
            if (steps[0].operation, steps[1].operation) in _UNBRACKETED:
                alone = Step(steps[0].operation, steps[1](steps[0].operand))
                message = f"{name} lost its brackets: x − μ / σ"
                wrong.append(("wrong-scaling", message, 3, (alone,)))
        for code, message, rarity, scaling in wrong:
            misread = partial(replace, **{f"{side}_scaling": scaling})
            yield Mistake(code, None, message, rarity, misread=misread)


def _inputs(lesson: Lesson) -> Iterator[Mistake]:
    count = lesson.network.inputs
    if count >= _FEWEST_PIXELS:
        for factor, verb in ((255, "too large"), (1 / 255, "too small")):
            misread = partial(Network.with_input_scale, factor=factor)
            yield Mistake(
                "input-range", None, f"the input was 255 times {verb}", 4, misread=misread
            )

    def swapped(first: int, second: int, lesson: Lesson) -> Lesson:
        inputs = lesson.inputs.copy()
        inputs[:, [first, second]] = inputs[:, [second, first]]
        return lesson._replace(inputs=inputs)

    for first in range(count - 1 if count < _FEWEST_PIXELS else 0):
        message = f"inputs {first + 1} and {first + 2} were swapped"
        yield Mistake("input-order", None, message, 5, partial(swapped, first, first + 1))


def _pixel_orders(network: Network) -> Iterator[Mistake]:
    side = math.isqrt(network.inputs)
    size = network.image.size if network.image else (side, side)
    if min(size) < 2 or math.prod(size) != network.inputs:
        return

    def reordered(shape: tuple[int, int], lesson: Lesson) -> Lesson:
        rows = len(lesson.inputs)
        pixels = lesson.inputs.reshape(rows, *shape).swapaxes(1, 2)
        return lesson._replace(inputs=pixels.reshape(rows, -1))

    message = f"the {size[0]} × {size[1]} image was read in the other order, rows for columns"
    for shape in dict.fromkeys([size, size[::-1]]):
        rarity = 2 if network.image else 4
        yield Mistake("memory-order", None, message, rarity, change=partial(reordered, shape))


def _has_biases(layer: Layer) -> bool:
    return layer.biases is not None and bool(layer.biases.any())


def _biases(scope: Scope) -> Iterator[Mistake]:
    def times(factor: float | None, layer: Layer) -> Layer:
        assert layer.biases is not None
        return replace(layer, biases=layer.biases * (layer.inputs if factor is None else factor))

    for factor, mistake in (
        (0, Mistake("missing-bias", None, "the biases were left out", 1)),
        (-1, Mistake("bias-sign", None, "the biases were subtracted, not added", 2)),
        (None, Mistake("bias-placement", None, "the bias was added to every term of the sum", 5)),
    ):
        yield from scope.misreadings(mistake, partial(times, factor), _has_biases)

    def afterwards(attempt: Attempt, layer: int, a: Array) -> Array:
        moved: Array = a + attempt.lesson.network.layers[layer].biases
        return moved

    late = Mistake("bias-placement", None, "the bias was added after the activation", 5)
    bent = [
        i for i, d in enumerate(scope.layers) if _has_biases(d) and d.activation.name != "linear"
    ]
    curved = [scope.layers[index] for index in bent]
    without = scope.misreadings(late, partial(times, 0), lambda layer: layer in curved)
    for mistake, added in zip(without, scope.slips(late, ("a",), afterwards, bent), strict=True):
        yield mistake._replace(slip=added.slip)

    def first_for_all(layer: Layer) -> Layer:
        return replace(
            layer, biases=None if layer.biases is None else layer.biases[[0] * layer.size]
        )

    stuck = Mistake("bias-placement", None, "the first neuron's bias was used for all", 5)
    yield from scope.misreadings(stuck, first_for_all, lambda d: _has_biases(d) and d.size > 1)

    def last_column(layer: Layer) -> Layer:
        theta = np.c_[layer.biases, layer.weights]
        return replace(layer, weights=theta[:, :-1], biases=theta[:, -1])

    last = Mistake("bias-placement", None, "Θ's last column was taken for the biases", 4)
    yield from scope.misreadings(last, last_column, lambda layer: layer.form == "theta")


def _layouts(scope: Scope) -> Iterator[Mistake]:
    def transposed(layer: Layer) -> Layer:
        return replace(layer, weights=layer.weights.T)

    swapped = Mistake("transposed-weights", None, "the weight matrix was used transposed", 1.5)
    yield from scope.misreadings(swapped, transposed, lambda layer: layer.size == layer.inputs > 1)

    def reordered(by_rows: bool, with_biases: bool, layer: Layer) -> Layer:
        matrix = np.c_[layer.biases, layer.weights] if with_biases else layer.weights
        if by_rows:
            matrix = matrix.ravel().reshape(matrix.shape, order="F")
        else:
            matrix = matrix.ravel(order="F").reshape(matrix.shape)
        if with_biases:
            return replace(layer, weights=matrix[:, 1:], biases=matrix[:, 0])
        return replace(layer, weights=matrix)

    for by_rows, stored, read in ((True, "neuron", "input"), (False, "input", "neuron")):
        message = f"weights stored {stored} by {stored} were read {read} by {read}"
        mistake = Mistake("memory-order", None, message, 2.5)
        for alter, applies in (
            (partial(reordered, by_rows, False), lambda layer: min(layer.weights.shape) > 1),
            (partial(reordered, by_rows, True), lambda d: d.form == "theta" and d.size > 1),
        ):
            yield from scope.misreadings(mistake, alter, applies)


def _loops(scope: Scope) -> Iterator[Mistake]:
    """What goes wrong in a hand-written loop."""

    def without(column: int, layer: Layer) -> Layer:
        weights = layer.weights.copy()
        weights[:, column] = 0
        return replace(layer, weights=weights)

    for column, which in ((-1, "last"), (0, "first")):
        mistake = Mistake("off-by-one", None, f"every sum skipped its {which} input", 5)
        yield from scope.misreadings(mistake, partial(without, column), lambda d: d.inputs > 1)

    def strided(layer: Layer) -> Layer:
        places = np.arange(layer.size)[:, None] * layer.size + np.arange(layer.inputs)
        return replace(layer, weights=layer.weights.ravel()[places])

    stride = Mistake("memory-order", None, "rows were stepped through by the number of neurons", 4)
    yield from scope.misreadings(stride, strided, lambda layer: 1 < layer.size < layer.inputs)

    def running(with_biases: bool, layer: Layer) -> Layer:
        biases = layer.biases.cumsum() if with_biases and layer.biases is not None else layer.biases
        return replace(layer, weights=layer.weights.cumsum(axis=0), biases=biases)

    stale = Mistake("stale-sum", None, "the sum was not set back to 0 between neurons", 5)
    for with_biases in (True, False):
        yield from scope.misreadings(stale, partial(running, with_biases), lambda d: d.size > 1)


def _activations(scope: Scope) -> Iterator[Mistake]:
    layers = scope.layers
    for own in dict.fromkeys(layer.activation for layer in layers):
        for other, rarity in _other_activations(own):
            message = f"{other} was used in place of {own}"
            mistake = Mistake(
                "wrong-activation", None, f"{own} was left out" if rarity == 1 else message, rarity
            )
            alter = partial(replace, activation=other)
            yield from scope.misreadings(mistake, alter, partial(_uses, own), "a")
    if len({layer.activation for layer in layers}) > 1:
        for name in ("linear", *_COMMON_ACTIVATIONS):
            mistake = Mistake("wrong-activation", None, f"the activation was {name}", 3)
            alter = partial(replace, activation=Activation(name))
            yield from (
                m for m in scope.misreadings(mistake, alter, shows_in="a") if m.layer is None
            )

    def using(name: str) -> list[int]:
        return [index for index, layer in enumerate(layers) if layer.activation.name == name]

    twice = Mistake("wrong-activation", None, "softmax was applied twice", 2)
    yield from scope.slips(twice, ("a",), lambda _, layer, a: softmax(a), using("softmax"))
    flipped = Mistake("wrong-activation", None, "the sigmoid lost its minus: 1 / (1 + e^z)", 3)
    yield from scope.slips(
        flipped,
        ("a",),
        lambda attempt, layer, a: sigmoid(-attempt.seen["z", layer]),
        using("sigmoid"),
    )


def _uses(activation: Activation, layer: Layer) -> bool:
    return layer.activation == activation


def _other_activations(own: Activation) -> Iterator[tuple[Activation, float]]:
    for name in RULES:
        rarity = 1 if name == "linear" else 2.5 if name in _COMMON_ACTIVATIONS else 4.5
        parameters = _PARAMETERS.get(name, (0.0,))
        if name != own.name and own.name != "relu":
            parameters = parameters[:4] if name == "leaky_relu" else parameters[:1]
        for number, parameter in enumerate(parameters):
            if Activation(name, parameter) != own:
                related = name[:4] == own.name[:4] or {name, own.name} == {"relu", "leaky_relu"}
                yield Activation(name, parameter), min(rarity, 2.5 if related else 9) + number // 4
