"""`--got`: someone's own values, with the digits that they typed."""

import re
from pathlib import Path

import numpy as np

from nncli.engine import Array
from nncli.engine.network import Network
from nncli.errors import InputError, at, counted, on_line
from nncli.files.arrays import read_array, split_reference
from nncli.files.numbers import parse_numbers, split_rows
from nncli.files.yaml_tree import Mapping, Node, Row, Scalar, read_tree
from nncli.files.yaml_values import Fields, as_count, as_list, as_text

Typed = tuple[Array, Array]  # values, NaN where none is given, and the unit of each last digit
Values = dict[tuple[str, int], Typed]  # by name and layer

WHOLE_NUMBER_UNIT = 0.01  # 3 is not 2.7
_BLANKS = frozenset(("null", "Null", "NULL", "None", "~", "_", "?", ""))
_SETTINGS = ("input", "target", "lr")
_KEYS = (
    "output",
    "cost",
    "new_cost",
    "layers",
    "scaled_input",
    *_SETTINGS,
    "source",
    "cost_function",
)
_PARAMETERS = [
    f"{step}_{form}" for step in ("d", "new") for form in ("weights", "biases", "kernel", "theta")
]
_LAYER_KEYS = ("z", "a", "delta", *_PARAMETERS, "layer", "layer_label")


def read_got(
    given: str | Array, is_file: bool, network: Network, rows: int, row: int | None
) -> Values:
    """The values for an input of `rows` rows. `row` picks one where the values have several."""
    reader = _Reader(network, rows, row)
    if not isinstance(given, str):
        outputs = _from_binary(given)
    elif not is_file:
        outputs = _from_texts(split_rows(given))
    elif (path := split_reference(given)[0]).suffix.lower() in (".yaml", ".yml", ".json"):
        return reader.file(path)
    elif path.suffix.lower() in (".csv", ".tsv", ".txt"):
        from nncli.files.data import read_typed

        outputs = _from_texts(read_typed(given, network))
    else:
        outputs = _from_binary(read_array(given))
    return {("output", reader.last): reader.per_row(outputs, network.outputs, "the output")}


def _from_texts(rows: list[list[str]]) -> Typed:
    texts = [text.strip() for row in rows for text in row]
    blank = np.array([text in _BLANKS for text in texts])
    values = parse_numbers(["0" if text in _BLANKS else text for text in texts])
    units = np.fromiter(map(_unit, texts), np.float64, len(texts))
    return np.where(blank, np.nan, values).reshape(len(rows), -1), units.reshape(len(rows), -1)


def _unit(text: str) -> float:
    """One unit in the last place typed."""
    digits, exponent, power = text.lower().removesuffix("f").replace("−", "-").partition("e")
    decimals = len(re.split("[.．]", digits + ".")[1])
    if "/" in text:
        return 0
    if not exponent:
        return 10.0**-decimals if decimals else WHOLE_NUMBER_UNIT
    unit = float(f"1e{power}") / 10.0 ** min(decimals, 300)
    return unit if decimals else min(unit, WHOLE_NUMBER_UNIT)


def _from_binary(array: Array) -> Typed:
    """Numbers that were never typed. They count as rounded only if all of them are."""
    if array.ndim > 2 or not np.isfinite(array).all():
        raise InputError("it must be a row, or rows, of finite numbers", "Remove NaN and infinity.")
    values = np.atleast_2d(array).astype(np.float64)
    same = (
        np.array_equal(values.round(d).astype(array.dtype).ravel(), array.ravel())
        for d in range(2, 7)
    )
    unit = next((10.0**-decimals for decimals, is_same in enumerate(same, 2) if is_same), 0)
    return values, np.full(values.shape, unit if array.dtype != np.float16 else 0.0)


def _from_node(node: Node, width: int) -> Typed:
    """A number, a list or a list of rows, with `null` for any value or any row."""
    items = [node] if isinstance(node, Scalar) else as_list(node)
    if isinstance(node, Row) or all(isinstance(item, Scalar) for item in items):
        with on_line(node.line):
            return _from_texts([[as_text(item) for item in items]])
    rows = []
    for item in items:
        skipped = isinstance(item, Scalar) and item.text in _BLANKS
        texts = ["null"] * width if skipped else [as_text(cell) for cell in as_list(item)]
        with on_line(item.line):
            rows.append(_from_texts([texts]))
            if rows[-1][0].shape != rows[0][0].shape:
                raise InputError("the rows are ragged", "Write null for what you did not work out.")
    return np.concatenate([row[0] for row in rows]), np.concatenate([row[1] for row in rows])


class _Reader:
    def __init__(self, network: Network, rows: int, row: int | None) -> None:
        self.network, self.rows, self.row = network, rows, row
        self.last = len(network.layers) - 1
        self.values: Values = {}

    def file(self, path: Path) -> Values:
        tree, network = read_tree(path), self.network
        with at(path):
            if not isinstance(tree, Mapping):
                outputs = self.per_row(
                    _from_node(tree, network.outputs), network.outputs, "the list"
                )
                return {("output", self.last): outputs}
            fields = self.fields(tree, "a file of values", _KEYS)
            self.vectors(fields, self.last, output=network.outputs, target=network.outputs)
            self.vectors(fields, 0, input=network.inputs, scaled_input=network.inputs)
            for key in ("cost", "new_cost", "lr"):
                if key in fields:
                    values, units = self.matrix(fields, key, 1, 1)
                    self.values[key, self.last] = values.reshape(()), units.reshape(())
            for position, node in enumerate(fields.get("layers", as_list) or []):
                if not (isinstance(node, Scalar) and node.text in _BLANKS):
                    self.layer(node, position)
        return self.values

    def fields(self, node: Node, what: str, known: tuple[str, ...]) -> Fields:
        """As `Fields`, but a key with nothing after it is one that was not worked out."""
        fields = Fields(node, what, known)
        for key, (_, value) in list(fields.entries.items()):
            if isinstance(value, Scalar) and value.text in _BLANKS:
                del fields.entries[key]
        return fields

    def layer(self, node: Node, position: int) -> None:
        fields = self.fields(node, "a layer's values", _LAYER_KEYS)
        layer = (fields.get("layer", as_count) or position + 1) - 1
        if layer > self.last:
            raise InputError(
                f"there is no layer {layer + 1}: the network computes only {self.last + 1}",
                "List computed layers only, counted from 1. The input is not one.",
                line=node.line,
            )
        dense = self.network.layers[layer]
        self.vectors(fields, layer, z=dense.size, a=dense.size, delta=dense.size)
        for key in (key for key in _PARAMETERS if key in fields):
            step, form = key.split("_")
            with on_line(fields.line_of(key)):
                if form in ("biases", "theta") and dense.biases is None:
                    raise InputError(f"layer {layer + 1} has no biases", f"Remove `{key}`.")
                shape = {
                    "weights": (dense.size, dense.inputs),
                    "kernel": (dense.inputs, dense.size),
                    "theta": (dense.size, dense.inputs + 1),
                    "biases": (1, dense.size),
                }[form]
                values, units = self.matrix(fields, key, *shape)
                if form in ("biases", "theta"):
                    first = (0, slice(None)) if form == "biases" else (slice(None), 0)
                    self.keep(f"{step}_biases", layer, (values[first], units[first]))
                if form != "biases":
                    weights = [
                        a.T if form == "kernel" else a[:, -dense.inputs :] for a in (values, units)
                    ]
                    self.keep(f"{step}_weights", layer, (weights[0], weights[1]))

    def vectors(self, fields: Fields, layer: int, **widths: int) -> None:
        for key, width in widths.items():
            if key in fields:
                with on_line(fields.line_of(key)):
                    typed = _from_node(fields.entries[key][1], width)
                    self.keep(
                        key.removesuffix("_input"), layer, self.per_row(typed, width, f"`{key}`")
                    )

    def matrix(self, fields: Fields, key: str, rows: int, columns: int) -> Typed:
        with on_line(fields.line_of(key)):
            return _shaped(_from_node(fields.entries[key][1], columns), rows, columns, f"`{key}`")

    def per_row(self, typed: Typed, width: int, what: str) -> Typed:
        values, units = typed
        if self.row and self.row <= len(values) > 1 and values.shape[1] == width:
            typed = values[self.row - 1 : self.row], units[self.row - 1 : self.row]
        return _shaped(typed, self.rows, width, what)

    def keep(self, name: str, layer: int, typed: Typed) -> None:
        if (name, layer) in self.values:
            raise InputError(f"layer {layer + 1}'s {name} is given twice", "Keep one of them.")
        self.values[name, layer] = typed


def _shaped(typed: Typed, rows: int, columns: int, what: str) -> Typed:
    """A single row or column may be written either way; a matrix may not."""
    shape = typed[0].shape
    if shape == (rows, columns) or (shape == (columns, rows) and 1 in shape):
        return typed[0].reshape(rows, columns), typed[1].reshape(rows, columns)
    if rows == 1 == shape[0]:
        cause = f"{what} has {counted(shape[1], 'value')}, but {columns} belong there"
    else:
        cause = f"{what} is {shape[0]} × {shape[1]}, but must be {rows} × {columns}"
    fix = "Write null for what you did not work out. `nncli check --template` shows every shape."
    if shape == (columns, rows) and "weights" in what:
        kernel = what.replace("weights", "kernel")
        fix = f"Its transpose fits. With one row per input, call it {kernel}."
    elif shape == (rows, columns + 1) and what in ("`a`", "`delta`"):
        fix = "If the first value is the bias unit's, leave it out."
    raise InputError(cause, fix)
