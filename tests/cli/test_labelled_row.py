"""A row's label, and an output traced back to the inputs."""

import random
from pathlib import Path

import mpmath as mp
import pytest

from tests import oracle

ROW = ("n.json", "--input", "d.csv", "--label-column", "kind")
X = [1.5, -0.7, 2.2]


@pytest.fixture
def network(folder):
    network = oracle.random_network(random.Random(1), [3, 5, 4, 3], ["tanh", "silu", "softmax"])
    network |= {"inputs": ["bill", "wing", "mass"], "outputs": ["tern", "gull", "skua"]}
    network["input_scaling"] = {"subtract": [1, 2, 3], "divide": [2, 4, 0.5]}
    network["output_scaling"] = {"multiply": 100}
    oracle.save(network, Path("n.json"))
    Path("d.csv").write_text(f"bill,wing,mass,kind\n{oracle.typed(X)},gull\n")
    return network


@pytest.mark.parametrize("command", [["forward"], ["explain", "-n", "1"]])
def test_the_label_is_said(nncli, network, command):
    assert "label is “gull”, which is output neuron 2" in nncli(*command, *ROW).out
    assert nncli(*command, *ROW, "-f", "json").json["label"] == "gull"
    assert "label" not in nncli(*command, *ROW[:3]).out


@pytest.mark.parametrize(("name", "shares"), [("gull", [0, 1, 0]), ("skua", [0, -1, 1])])
def test_slopes_are_those_of_finite_differences(nncli, network, name, shares):
    scaled, h = oracle.scale(network["input_scaling"], list(map(oracle.exact, X))), mp.mpf("1e-20")

    def lead(k, step):
        moved = [x + step * (i == k) for i, x in enumerate(scaled)]
        return mp.fdot(shares, oracle.run({"layers": network["layers"]}, moved)[0][-1][0])

    slopes = [float((lead(k, h) - lead(k, -h)) / (2 * h)) for k in range(3)]
    found = nncli("explain", *ROW, "--name", name, "-f", "json").json["input_slopes"]
    assert found["slopes"] == pytest.approx(slopes, rel=1e-10)
    table = nncli("explain", *ROW, "--name", name).out.partition("Back to the inputs")[2]
    for slope, x in zip(slopes, scaled, strict=True):
        assert f"{slope * float(x):.6f}".replace("-", "−")[:5] in table
    assert "first order" in " ".join(table.split())
    assert ("over the label" in table) == (name != "gull")


def test_a_hidden_neuron_is_not_traced(nncli, network):
    assert "input_slopes" not in nncli("explain", *ROW, "-n", "5", "-f", "json").json
