"""Hand calculations that their authors published."""

import json
from decimal import Decimal

import numpy as np
import pytest

from tests import oracle


def assert_printed(values, printed):
    """Within the last printed digit, or two where rounded values were carried forward."""
    for value, text in zip(np.ravel(values), np.ravel(printed), strict=True):
        if text is not None:
            unit = 10.0 ** min(Decimal(text).as_tuple().exponent, -2)
            assert value == pytest.approx(float(text), abs=1.01 * unit)


def test_every_published_value(nncli, folder, shared):
    examples = json.loads((shared / "worked-examples.json").read_text())
    compared = 0
    for example in examples:
        path = oracle.save({"layers": example["layers"]}, folder / "n.yaml")
        command = ["forward"]
        if "target" in example and not example.get("negative_test"):
            command = ["backward", "-t", example["target"], "--lr", example["lr"]]
        got = nncli(*command, path, "-i", example["input"], "-f", "json").json
        for n, layer in enumerate(got["layers"], 1):
            values = {f"z{n}": layer["z"], f"a{n}": layer["a"]}
            if "delta" in layer:
                values |= {
                    f"delta{n}": layer["delta"],
                    f"neg_delta{n}": np.negative(layer["delta"]),
                }
                values |= {f"dW{n}": layer["d_weights"], f"W{n}_new": layer["new_weights"]}
                values |= {f"b{n}_new": layer["new_biases"], "cost": got["cost"]}
            for key in values.keys() & example["published"].keys():
                assert_printed(values[key], example["published"][key])
                compared += 1
    assert compared > 2 * len(examples)


def test_mazur(nncli):
    """Matt Mazur, A Step by Step Backpropagation Example."""
    got = nncli("backward", "configs/mazur.yaml", "--format", "json").json
    hidden, output = got["layers"]
    assert_printed(got["output"], ["0.75136507", "0.772928465"])
    assert_printed(got["cost"], "0.298371109")
    assert_printed(output["d_weights"][0][0], "0.082167041")
    assert_printed(
        output["new_weights"], ["0.35891648", "0.408666186", "0.511301270", "0.561370121"]
    )
    assert_printed(hidden["new_weights"], ["0.149780716", "0.19956143", "0.24975114", "0.29950229"])
    assert (hidden["new_biases"], output["new_biases"]) == ([0.35] * 2, [0.6] * 2)
    assert_printed(got["new_cost"], "0.291027774")  # his 0.291027924 has a slip in it
    assert "0.4 − 0.5·0.0822 = 0.3589" in nncli("backward", "configs/mazur.yaml").out


@pytest.mark.parametrize(("x1", "x2"), [(0, 0), (0, 1), (1, 0), (1, 1)])
def test_logic_gates(nncli, x1, x2):
    def output(name):
        return nncli("forward", f"configs/{name}.yaml", "-i", f"{x1},{x2}", "-f", "json").json[
            "output"
        ]

    assert output("xor") == [x1 ^ x2]
    assert output("xnor") == pytest.approx([int(x1 == x2)], abs=1e-4)
