"""Arithmetic in a narrower format: float16, bfloat16, fixed point or 8-bit weights."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial

import numpy as np

from nncli.diagnose.attempt import Attempt, Mistake
from nncli.diagnose.habits import Shorten, lost_in_products, nearest, toward_zero
from nncli.diagnose.judge import Judge
from nncli.engine import Array
from nncli.engine.lesson import Lesson
from nncli.engine.network import Network

_RARITY = 5
_USUAL_BITS = (4, 6, 7, 8, 10, 12, 14, 15, 16)  # others are tried where the outputs point to them
# Which values are stored in the format, besides the parameters. "last" is the output layer's a.
_STORED = (
    ("scaled", "z", "a", "last"),
    ("scaled", "a", "last"),
    ("z", "a", "last"),
    ("scaled", "z", "a", "last", "products"),
    (),
    ("scaled",),
    ("scaled", "z", "a"),
)
# How parameters and values lose their bits. Sums often tie, so the rule for ties counts.
_FIXED_MODES: tuple[tuple[Shorten, Shorten, str], ...] = (
    (np.rint, np.rint, "rounded"),
    (nearest, np.floor, "rounded down"),
    (nearest, nearest, "rounded"),
    (nearest, lambda units: np.floor(units + 0.5), "rounded"),
    (np.floor, np.floor, "rounded down"),
    (toward_zero, toward_zero, "cut toward 0"),
    (toward_zero, np.floor, "rounded down"),
)


def _float16(value: Array) -> Array:
    return value.astype(np.float16).astype(np.float64)


def _bfloat16(value: Array) -> Array:
    mantissa, exponent = np.frexp(value)
    short: Array = np.ldexp(np.rint(mantissa * 256) / 256, exponent)
    return short


def _fixed(whole: Shorten, bits: int, value: Array) -> Array:
    return whole(value * 2.0**bits) / 2.0**bits


def _int8(weights: Array) -> Array:
    step = np.abs(weights).max() / 127 or 1
    return weights if weights.ndim == 1 else np.rint(weights / step) * step


def precision_mistakes(judge: Judge) -> Iterator[Mistake]:
    """`judge` holds the forward values."""
    last = len(judge.lesson.network.layers) - 1
    keys = [key for key in judge.evidence.given if key in (("a", last), ("output", last))]
    if judge.lesson.network.output_scaling:
        keys = [key for key in keys if key[0] == "a"]
    outputs = [judge.evidence.typed[key] for key in keys]

    def on_grid(shorten: Shorten) -> bool:
        """Whether the typed outputs could be numbers of a format."""
        return not any(
            (np.abs(shorten(values) - values) > units + 2e-7 * np.abs(values)).any()
            for values, units in outputs
        )

    off = np.abs(judge.exact.computed - judge.evidence.values).max(initial=0)
    if not off:
        return
    for name, shorten, epsilon in (("float16", _float16, 2**-11), ("bfloat16", _bfloat16, 2**-8)):
        mistake = Mistake("precision", None, f"the arithmetic was in {name}", _RARITY)
        fits = on_grid(shorten)
        yield from _variants(mistake, shorten, shorten, fits)
        # Each library rounds at other steps. Outputs that are the format's numbers stand for all.
        digits_tell = any((8 * units < epsilon * np.abs(values)).any() for values, units in outputs)
        if fits and digits_tell:
            yield mistake._replace(epsilon=epsilon)
    yield Mistake("precision", None, "the arithmetic was in float16", _RARITY, _in_float16)
    int8 = Mistake("precision", None, "the weights were quantized to int8", _RARITY + 1)
    yield int8._replace(misread=partial(_with_parameters, _int8))

    finest = judge.evidence.units.min()
    middle = round(-math.log2(off))
    candidates = [
        bits for bits in range(max(middle - 2, 3), min(middle + 7, 25)) if 2.0**-bits > finest / 4
    ]
    gridded = [bits for bits in candidates if on_grid(partial(_fixed, nearest, bits))][:4]
    for bits in (bits for bits in candidates if bits in gridded or bits in _USUAL_BITS):
        for parameters, values, words in _FIXED_MODES[
            : None if bits in gridded or not judge.by_hand else 2
        ]:
            example = f"Q{(16 if bits < 16 else 32) - bits}.{bits}"
            message = f"fixed point with {bits} fraction bits ({example}), {words}"
            mistake = Mistake(
                "precision", None, f"the arithmetic was in {message}", _RARITY + (bits % 4 > 0)
            )
            stored, computed = partial(_fixed, parameters, bits), partial(_fixed, values, bits)
            yield from _variants(mistake, stored, computed, bits in gridded)


def _variants(
    mistake: Mistake, parameters: Shorten, values: Shorten, outputs_too: bool
) -> Iterator[Mistake]:
    misread = cache(partial(_with_parameters, parameters))
    for stored in _STORED:
        if outputs_too or "last" not in stored:
            slip = partial(_store, parameters, values, stored)
            yield mistake._replace(misread=misread, slip=slip)
    if outputs_too:  # and with the parameters left whole
        yield from (mistake._replace(slip=partial(_store, values, values, s)) for s in _STORED[:3])


def _store(
    inputs: Shorten,
    values: Shorten,
    stored: tuple[str, ...],
    attempt: Attempt,
    name: str,
    layer: int,
    value: Array,
) -> Array:
    if name == "z" and "products" in stored:
        weights = attempt.network.layers[layer].weights
        value = value + lost_in_products(values, attempt.feed(layer), weights)
    if name == "a" and layer == len(attempt.network.layers) - 1:
        name = "last"
    if name not in stored:
        return value
    return inputs(value) if name == "scaled" else values(value)


def _with_parameters(shorten: Shorten, network: Network) -> Network:
    layers = (
        replace(
            layer,
            weights=shorten(layer.weights),
            biases=None if layer.biases is None else shorten(layer.biases),
        )
        for layer in network.layers
    )
    return replace(network, layers=tuple(layers))


@np.errstate(all="ignore")
def _in_float16(lesson: Lesson) -> Lesson:
    """The engine keeps its inputs' dtype, so this is numpy's own float16 arithmetic."""
    network = _with_parameters(lambda array: array.astype(np.float16), lesson.network)
    return lesson._replace(network=network, inputs=lesson.inputs.astype(np.float16))
