"""A blank file for `--got`, with a place for each value in the network's own form."""

import json
from collections.abc import Callable, Iterator
from typing import Any

from nncli.engine.network import Layer, Network
from nncli.files.networks.yaml_layers import LAYOUTS

_MOST_BLANKS = 400  # in one array; a larger one is a single null
_ABOUT = {
    **LAYOUTS,
    "delta": "dC/dz; the opposite sign is fine if you use it throughout",
    "new_cost": "after the update",
}


def _blank(rows: int, columns: int, matrix: bool = False) -> Any:
    if rows * columns > _MOST_BLANKS:
        return None
    return [[None] * columns] * rows if matrix or rows > 1 else [None] * columns


def _layer(layer: Layer, rows: int) -> dict[str, Any]:
    blanks: dict[str, Any] = dict.fromkeys(("z", "a", "delta"), _blank(rows, layer.size))
    shape = (layer.size, layer.inputs + (layer.form == "theta"))
    for step in ("d", "new"):
        oriented = shape[::-1] if layer.form == "kernel" else shape
        blanks[f"{step}_{layer.form}"] = _blank(*oriented, matrix=True)
        if layer.biases is not None and layer.form != "theta":
            blanks[f"{step}_biases"] = _blank(1, layer.size)
    return blanks


def template(network: Network, rows: int) -> dict[str, Any]:
    layers = [_layer(layer, rows) for layer in network.layers]
    return {
        "layers": layers,
        "output": _blank(rows, network.outputs),
        "cost": None,
        "new_cost": None,
    }


def template_yaml(network: Network, rows: int, title: Callable[[int], str], command: str) -> str:
    """`title` says what the screen calls a layer, and `command` checks the file."""
    blanks = template(network, rows)
    advice = "Replace null with what you worked out, to as many digits as you used. Then run:"
    lines = [f"# {advice}", f"#   {command}", "layers:"]
    for index, layer in enumerate(blanks.pop("layers")):
        lines.append(f"  - # {title(index)}")
        lines += _entries(layer, "    ")
    return "\n".join([*lines, *_entries(blanks, "")]) + "\n"


def _entries(blanks: dict[str, Any], indent: str) -> Iterator[str]:
    for key, blank in blanks.items():
        about = _ABOUT.get(key) or _ABOUT.get(key.partition("_")[2])
        comment = f"   # {about}" if about else ""
        if blank and isinstance(blank[0], list):
            yield f"{indent}{key}:{comment}"
            yield from (f"{indent}  - {json.dumps(row)}" for row in blank)
        else:
            yield f"{indent}{key}: {json.dumps(blank)}{comment}"
