"""Every printed line survives a calculator."""

import random
import re

import mpmath as mp
import pytest

from tests import oracle
from tests.screen_reader import NUMBER, unit_of, value_of, verify


def number_maker(rng):
    return rng.choice(
        [
            lambda: rng.randint(-3, 3),
            lambda: round(rng.uniform(-1, 1), 1),
            lambda: round(rng.uniform(-2, 2), 2),
            lambda: rng.gauss(0, 1),
            lambda: rng.gauss(0, 1) * 10 ** rng.randint(-7, 1),
            lambda: rng.choice([0, 0.1, 0.2, -0.3, 1 / 3, 20, -10, 1e-5]),
        ]
    )


@pytest.mark.parametrize("seed", range(60))
def test_every_relation_holds(nncli, folder, monkeypatch, seed):
    monkeypatch.setenv("COLUMNS", "2000")
    rng = random.Random(seed)
    number = number_maker(rng)
    sizes = [rng.choice([1, 2, 3, 4, 15]) for _ in range(rng.randint(2, 4))]
    network = oracle.random_network(rng, sizes, number=number)
    if seed % 3 == 0:
        network["input_scaling"] = {"min": -1, "subtract": 0.1, "divide": 3}
        network["output_scaling"] = {"multiply": 2.5, "add": -1}
    path = oracle.save(network, folder / "n.yaml")
    common = [path, "--input", oracle.typed(number() for _ in range(sizes[0]))]
    common += ["--digits", rng.choice([0, 2, 4, 4, 4, 9])]
    common += ["--notation", rng.choice(["matrix", "theta", "layerwise"])]
    target = oracle.typed(rng.choice([0, 1, 0.25]) for _ in range(sizes[-1]))
    cost = rng.choice(["half_sse", "sse", "mse", "mae"])
    if network["layers"][-1]["activation"] in ("sigmoid", "softmax") and seed % 3 and sizes[-1] > 1:
        cost = "binary_cross_entropy"
    for command in (
        ["forward"],
        ["explain", "--neuron", 1],
        ["backward", "--target", target, "--lr", 0.1, "--cost", cost],
    ):
        run = nncli(*command, *common)
        assert run.code == 0, run.err
        assert verify(run.out) > 0
        assert not re.search(r"[+−] [-−]|·−|−0(?![.\d])|\d{16}|nan|inf\b", run.out)


@pytest.mark.parametrize("seed", range(20))
def test_printed_results_are_the_true_values(nncli, folder, monkeypatch, seed):
    monkeypatch.setenv("COLUMNS", "2000")
    rng = random.Random(seed)
    names = [rng.choice(["sigmoid", "tanh", "gelu", "softplus", "softmax"]) for _ in range(2)]
    network = oracle.random_network(rng, [3, 4, 2], names)
    inputs = [round(rng.uniform(-9, 9), 1) for _ in range(3)]
    screen = nncli(
        "forward", oracle.save(network, folder / "n.yaml"), "-i", oracle.typed(inputs)
    ).out
    printed = re.findall(rf"^ +\d .* [=≈] (−?{NUMBER}) {{2,}}.* [=≈] (−?{NUMBER})$", screen, re.M)
    true = [pair for z, a in oracle.run(network, inputs)[0] for pair in zip(z, a, strict=True)]
    assert len(printed) == len(true)
    for texts, values in zip(printed, true, strict=True):
        for text, value in zip(texts, values, strict=True):
            assert abs(mp.mpf(float(value_of(text))) - value) <= float(unit_of(text)) * 0.5001


def test_the_reader_catches_a_false_line():
    for line in ("0.1·3 = 0.31", "1 / 3 = 0.3333", "σ(30) = 1", "2·0.1617 ≈ 0.3237"):
        with pytest.raises(AssertionError):
            verify(line)
