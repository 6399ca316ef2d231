"""Networks from files, whatever wrote them."""

from dataclasses import replace
from importlib import import_module
from pathlib import Path
from types import ModuleType

from nncli.engine.network import Network
from nncli.errors import InputError, at

# Suffix → the module whose `read(path)` opens it, imported on demand.
READERS = {".yaml": "yaml_reader", ".yml": "yaml_reader", ".json": "yaml_reader"}
WRITERS = {".yaml": "yaml_writer", ".yml": "yaml_writer"}


def load_network(path: Path, activation: str | None = None) -> Network:
    """Read any network. `activation` is the text of `--activation`, for files of weights alone."""
    module = import_module(f"{__name__}.{READERS.get(path.suffix.lower(), 'yaml_reader')}")
    with at(path):
        network: Network = module.read(path)
    return replace(network, files=(str(path), *network.files))


def save_network(network: Network, path: Path) -> list[Path]:
    """Write a network in the format that the suffix names. Returns the files written."""
    if path.suffix.lower() not in WRITERS:
        raise InputError("a network is saved as YAML or ONNX", "End it in .yaml or .onnx.", path)
    with at(path):
        written: list[Path] = _module(WRITERS[path.suffix.lower()]).write(network, path)
    return written


def _module(name: str) -> ModuleType:
    return import_module(f"{__name__}.{name}")
