"""NETWORK as sizes alone."""

from pathlib import Path

import pytest


def test_shapes_needs_no_activations(nncli):
    shapes = nncli("shapes", "784-16-16-10", "-f", "json").json
    assert (shapes["sizes"], shapes["parameters"]) == ([784, 16, 16, 10], 13_002)


def test_training_is_that_of_the_same_network_in_a_file(nncli):
    Path("d.csv").write_text("p,q,kind\n0,0,no\n0,1,yes\n1,0,yes\n1,1,no\n")
    layers = "[{size: 5, activation: relu}, {size: 2, activation: softmax}]"
    Path("u.yaml").write_text(f"inputs: 2\nlayers: {layers}")
    rest = ("d.csv", "--label-column", "kind", "--epochs", "3", "-o")
    assert nncli("train", "u.yaml", *rest, "a.yaml").code == 0
    assert nncli("train", "2-5-2", "--activation", "relu,softmax", *rest, "b.yaml").code == 0
    assert Path("a.yaml").read_text() == Path("b.yaml").read_text()


def test_the_last_run_goes_on(nncli):
    assert nncli("explain", "4-8-3", "--activation", "tanh,softmax", "-n", "1").code == 0
    layers = nncli("shapes", "-f", "json").json["layers"]
    assert [layer["activation"] for layer in layers] == ["tanh", "softmax"]


def test_a_file_of_that_name_comes_first(nncli):
    Path("4-8-3").write_bytes(Path("config.yaml").read_bytes())
    assert nncli("shapes", "4-8-3", "-f", "json").json["sizes"] == [3, 2]


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("explain 4-8-3 -n 1", "4-8-3: sizes alone do not say which activations"),
        ("forward 4-8-3 -i 1,2,3,4", "has no weights"),
        ("shapes 4-0-3", "a size is 0"),
        ("shapes 99999-99999", "past the limit"),
    ],
)
def test_refusals(nncli, command, said):
    run = nncli(*command.split())
    assert run.code == 2
    assert said in run.err
