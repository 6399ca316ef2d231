"""What `torch.save` writes, as a zip archive or in the legacy form, read without PyTorch.

Dicts and lists inside one another give paths: `model_state_dict/fc1.weight`.
"""

import io
import re
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from nncli.engine import Array
from nncli.errors import InputError, quoted
from nncli.files import limits
from nncli.files.disk import parsing, require_file
from nncli.files.tensors import OPAQUE, Tensors, from_bytes
from nncli.files.tensors.archives import is_zip, unzip
from nncli.files.tensors.pickles import Call, Stored, unpickle

_LEGACY_MAGIC = 0x1950A86A20F9469CFC6C
_SAVE_IT = 'Save the weights alone: torch.save(model.state_dict(), "weights.pt")'

# Storage class → dtype, and the bytes in one value.
_STORAGES = {
    "torch.DoubleStorage": ("float64", 8),
    "torch.FloatStorage": ("float32", 4),
    "torch.HalfStorage": ("float16", 2),
    "torch.BFloat16Storage": ("bfloat16", 2),
    "torch.LongStorage": ("int64", 8),
    "torch.IntStorage": ("int32", 4),
    "torch.ShortStorage": ("int16", 2),
    "torch.CharStorage": ("int8", 1),
    "torch.ByteStorage": ("uint8", 1),
    "torch.BoolStorage": ("bool", 1),
}
_TENSOR = ("torch._utils._rebuild_tensor", "torch._utils._rebuild_tensor_v2")
_PARAMETER = "torch._utils._rebuild_parameter"
# What checkpoints commonly keep beside the weights. It is passed over.
_BYSTANDERS = re.compile(
    r"collections\.(OrderedDict|defaultdict|Counter|deque)|argparse\.Namespace|_codecs\.encode"
    r"|(builtins|__builtin__)\.(set|dict|list|int|float)|pathlib\.(_local\.)?\w*Path"
    r"|numpy\.(dtype|ndarray|_?core\.multiarray\.(scalar|_reconstruct))"
    r"|torch\.(Size|device|b?float\d+)"
)

Storages = Callable[[str, str], Array]  # (key, storage class) → its values


def read(path: Path) -> Tensors:
    require_file(path, limits.MODEL_BYTES)
    with parsing(path, "a PyTorch file"):
        content, storages = _zipped(unzip(path)) if is_zip(path) else _legacy(path.read_bytes())
        storages = cache(storages)
        return {name or "tensor": _tensor(call, storages) for name, call in _calls(content, set())}


def _vet(name: str) -> None:
    if _storage_class(name) in _STORAGES or name in (*_TENSOR, _PARAMETER):
        return
    if re.match(r"torch\.(_utils|storage|\w+Storage|q[u]?int)", name):
        fix = "Save dense float tensors: quantized, sparse and complex ones are not read."
        raise InputError(f"it holds a kind of tensor that is not read ({quoted(name)})", fix)
    if not _BYSTANDERS.fullmatch(name):
        raise InputError(
            f"it holds a whole model or another Python object ({quoted(name)}), "
            "and opening that would run code from the file",
            _SAVE_IT,
        )


def _storage_class(name: str) -> str:
    return name.replace("torch.cuda.", "torch.")


def _zipped(members: dict[str, bytes]) -> tuple[Any, Storages]:
    inside = {name.partition("/")[2]: data for name, data in members.items()}
    if "data.pkl" not in inside:
        raise InputError("this archive was not written by torch.save", _SAVE_IT)
    order = ">" if inside.get("byteorder") == b"big" else "<"
    content = unpickle(io.BytesIO(inside["data.pkl"]), _vet)
    return content, lambda key, kind: from_bytes(inside[f"data/{key}"], _STORAGES[kind][0], order)


def _legacy(data: bytes) -> tuple[Any, Storages]:
    """Five pickles, and then each storage as its length and its values."""
    stream = io.BytesIO(data)
    if unpickle(stream, _vet) != _LEGACY_MAGIC:
        raise InputError("this pickle was not written by torch.save", _SAVE_IT)
    _protocol, _system = unpickle(stream, _vet), unpickle(stream, _vet)
    references: list[Stored] = []
    content = unpickle(stream, _vet, references)
    kinds = dict(map(_storage, references))
    values = {}
    for key in unpickle(stream, _vet):
        size = int.from_bytes(stream.read(8), "little") * _STORAGES[kinds[key]][1]
        values[key] = stream.read(min(size, len(data)))
        if not 0 <= size == len(values[key]):
            raise ValueError("it ends inside a tensor")
    return content, lambda key, kind: from_bytes(values[key], _STORAGES[kind][0])


def _storage(reference: Stored) -> tuple[str, str]:
    _, kind, key, _device, _length, *view = reference.key
    if any(view) or not isinstance(key, str):
        raise ValueError("a storage is described in an unknown way")
    return key, _storage_class(kind.name)


def _calls(value: Any, seen: set[int], path: tuple[str, ...] = ()) -> Iterator[tuple[str, Call]]:
    """The arrays inside `value`, each with its path."""
    if isinstance(value, Call):
        if value.name in (*_TENSOR, _PARAMETER) or value.name.endswith("._reconstruct"):
            if sum(map(len, path)) > 1000:
                raise ValueError("a name is over 1,000 letters long")
            yield "/".join(path), value
    elif isinstance(value, dict | list) and id(value) not in seen:
        seen.add(id(value))
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _calls(item, seen, (*path, str(key)))


def _tensor(call: Call, storages: Storages) -> Array:
    if call.name == _PARAMETER:
        call = call.arguments[0]
    if call.name not in _TENSOR:
        return OPAQUE
    reference, offset, shape, strides, *rest = call.arguments
    if any(rest[2:]):  # a lazily negated or conjugated view
        return OPAQUE
    if not all(isinstance(number, int) and number >= 0 for number in (offset, *shape, *strides)):
        raise ValueError("a tensor has an impossible shape")
    storage = storages(*_storage(reference))
    size = storage.itemsize
    # Unlike as_strided, this constructor checks that the view stays inside the storage.
    tensor: Array = np.ndarray(
        shape, storage.dtype, storage, offset * size, [stride * size for stride in strides]
    )
    return tensor if tensor.size <= storage.size else OPAQUE  # a few bytes expanded to any size
