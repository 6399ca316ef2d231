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
from nncli.engine.scaling import Scaling

_COMMON_ACTIVATIONS = ("sigmoid", "relu", "tanh", "softmax")
_PARAMETERS = {
    "leaky_relu": (0.01, 0.1, 0.2, 0.3, 0.001, 0.02, 0.05, 0.15, 0.25, 0.5),
    "elu": (1.0, 0.1, 0.5, 2.0),
}


def forward_mistakes(scope: Scope) -> Iterator[Mistake]:
    yield from _scalings(scope.lesson.network)
    yield from _pixel_orders(scope.lesson.network)
    yield from _biases(scope)
    yield from _layouts(scope)
    yield from _loops(scope)
    yield from _activations(scope)


def _scalings(network: Network) -> Iterator[Mistake]:
    for side, steps in (("input", network.input_scaling), ("output", network.output_scaling)):
        left_out: dict[str, Scaling] = {f"the {side} scaling": ()} if steps else {}
        for index, step in enumerate(steps if len(steps) > 1 else ()):
            left_out[f"the {side} scaling's `{step.operation}`"] = (
                steps[:index] + steps[index + 1 :]
            )
        for what, rest in left_out.items():
            misread = partial(replace, **{f"{side}_scaling": rest})
            code = f"missing-{side}-scaling"
            yield Mistake(code, None, f"{what} was left out", 1 + bool(rest), misread=misread)
    for factor, verb in (
        (255, "multiplied by 255, or not divided by it"),
        (1 / 255, "divided by 255"),
    ):
        misread = partial(Network.with_input_scale, factor=factor)
        yield Mistake("input-range", None, f"the input was {verb}", 4, misread=misread)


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
