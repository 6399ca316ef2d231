"""Networks from files, whatever wrote them."""

from dataclasses import replace
from importlib import import_module
from pathlib import Path

from nncli.engine.network import Network
from nncli.errors import at

# Suffix → the module whose `read(path)` opens it, imported on demand.
READERS = {".yaml": "yaml_reader", ".yml": "yaml_reader", ".json": "yaml_reader"}


def load_network(path: Path, activation: str | None = None) -> Network:
    """Read any network. `activation` is the text of `--activation`, for files of weights alone."""
    module = import_module(f"{__name__}.{READERS.get(path.suffix.lower(), 'yaml_reader')}")
    with at(path):
        network: Network = module.read(path)
    return replace(network, files=(str(path), *network.files))
