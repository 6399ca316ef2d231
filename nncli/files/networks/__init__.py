"""Networks from files, whatever wrote them."""

from dataclasses import replace
from importlib import import_module
from pathlib import Path
from types import ModuleType

import numpy as np

from nncli.engine.network import Network
from nncli.errors import InputError, at
from nncli.files.arrays import split_reference
from nncli.files.disk import require_file
from nncli.files.tensors import parsed_once

# Suffix → the module whose `read` opens it, imported on demand.
READERS = {
    **dict.fromkeys((".yaml", ".yml", ".json"), "yaml_reader"),
    **dict.fromkeys((".keras", ".h5", ".hdf5"), "keras_reader"),
    **dict.fromkeys((".pt", ".pth", ".ckpt", ".bin", ".tar"), "weights_reader"),
    **dict.fromkeys((".safetensors", ".npz", ".mat"), "weights_reader"),
    ".onnx": "onnx_reader",
    ".nnet": "nnet_reader",
}
WRITERS = {".yaml": "yaml_writer", ".yml": "yaml_writer", ".onnx": "onnx_writer"}

# Suffix → what such a file is, and the way from there to one that is read.
_NOT_READ = {
    **dict.fromkeys(
        (".pkl", ".pickle", ".joblib", ".sav"),
        (
            "a pickle, which can only be opened by running code from it",
            "Export a scikit-learn model with skl2onnx, or save a PyTorch state dict as .pt.",
        ),
    ),
    ".pb": ("a TensorFlow graph", "Convert it to ONNX: python -m tf2onnx.convert --help"),
    ".tflite": ("a LiteRT model", "Convert it to ONNX: python -m tf2onnx.convert --tflite FILE"),
    ".pt2": ("an exported PyTorch program", "Export the model with torch.onnx.export."),
    **dict.fromkeys(
        (".ort", ".engine", ".mlmodel", ".caffemodel", ".gguf", ".msgpack"),
        ("in a model format that nncli does not read", "Export the model to ONNX."),
    ),
    ".npy": ("one array, not a network", "Name it in a YAML file, as in `weights: w1.npy`."),
}


def load_network(path: Path, activation: str | None = None) -> Network:
    """Read any network. `activation` is the text of `--activation`, for files of weights alone."""
    path, part = split_reference(str(path))
    suffix = path.suffix.lower()
    reader = READERS.get(suffix, "yaml_reader")
    # Readers check what they return for overflow, and name its place.
    with at(path), parsed_once(), np.errstate(all="ignore"):
        if suffix in _NOT_READ:
            require_file(path)
            what, fix = _NOT_READ[suffix]
            raise InputError(f"this is {what}", fix)
        if reader == "weights_reader":
            network: Network = _module(reader).read(path, part, activation)
        elif part:
            raise InputError("this file is one whole network", f"Leave out #{part}.")
        else:
            network = _module(reader).read(path)
            if activation is not None:
                fix = "Leave out --activation, which is for files of weights alone."
                raise InputError("this file states its own activations", fix)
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
