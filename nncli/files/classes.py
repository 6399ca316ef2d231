"""Class names as targets."""

import numpy as np

from nncli.engine import Array
from nncli.engine.network import Network


def find_name(names: tuple[str, ...], name: str) -> int | None:
    """The position of `name`. Case matters only between names that differ by nothing else."""
    if name in names:
        return names.index(name)
    folded = [known.strip().casefold() for known in names]
    wanted = name.strip().casefold()
    return folded.index(wanted) if folded.count(wanted) == 1 else None


def one_hot(network: Network, classes: Array) -> Array:
    """Targets, (rows, outputs), for class positions. One output neuron is 1 for the second."""
    if network.outputs == 1:
        return classes.reshape(-1, 1).astype(np.float64)
    return np.array(classes.reshape(-1, 1) == np.arange(network.outputs), dtype=np.float64)
