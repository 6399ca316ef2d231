"""The `layers` of a network file: three ways to write a matrix, and shapes that must chain."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from nncli.engine import Array
from nncli.engine.activations import Activation
from nncli.engine.network import Form, Layer
from nncli.errors import InputError, counted, on_line
from nncli.files import limits
from nncli.files.spelling import parse_activation
from nncli.files.yaml_tree import Node
from nncli.files.yaml_values import Fields, as_count, as_list, as_text

FORMS: tuple[Form, ...] = ("weights", "kernel", "theta")
KEYS = ("size", "activation", *FORMS, "biases")

LAYOUTS = {
    "weights": "one row per neuron",
    "kernel": "one row per input",
    "theta": "one row per neuron, bias first",
}

ReadArray = Callable[[Node], Array]


def as_activation(node: Node) -> Activation:
    return parse_activation(as_text(node))


def read_layers(
    node: Node, inputs: int | None, activation: Activation | None, read_array: ReadArray
) -> tuple[Layer, ...]:
    """`inputs` and `activation` are the top level's, where it has them."""
    items = as_list(node)
    limits.LAYERS.check(len(items))
    layers: list[Layer] = []
    parameters = 0
    for number, item in enumerate(items, 1):
        with on_line(item.line):
            fields = Fields(item, f"layer {number}", KEYS)
            layers.append(_layer(fields, number, inputs, activation, read_array))
            parameters += layers[-1].parameters
            limits.PARAMETERS.check(parameters)
            inputs = layers[-1].size
    return tuple(layers)


def _layer(
    fields: Fields,
    number: int,
    inputs: int | None,
    activation: Activation | None,
    read_array: ReadArray,
) -> Layer:
    activation = fields.get("activation", as_activation) or activation
    if activation is None:
        raise InputError(
            f"layer {number} has no activation",
            "Add `activation: sigmoid` (or relu, linear, …) to it, or at the top level for all.",
        )
    size = fields.get("size", as_count)
    forms = [form for form in FORMS if form in fields]
    if len(forms) > 1 or (forms == ["theta"] and "biases" in fields):
        first, second = [*forms, "biases"][:2]
        raise InputError(
            f"layer {number} has both `{first}` and `{second}`",
            "Give `weights` and `biases`, or `kernel` and `biases`, or `theta` alone.",
            line=fields.line_of(second),
        )
    if forms:
        matrix = fields.require(forms[0], read_array)
        with on_line(fields.line_of(forms[0])):
            layer = _orient(matrix, forms[0], number, size, inputs, activation)
    else:
        layer = _untrained(number, size, inputs, activation)
    if "biases" not in fields:
        return layer
    biases = fields.require("biases", lambda node: _biases(read_array(node), layer, number))
    return replace(layer, biases=biases)


def _untrained(number: int, size: int | None, inputs: int | None, activation: Activation) -> Layer:
    if size is None:
        fix = "Give it `weights`, or `size` for a layer that is yet to be trained."
        raise InputError(f"layer {number} has neither weights nor a size", fix)
    if inputs is None:
        fix = "Add it at the top level, as in `inputs: 3`."
        raise InputError("layer 1 has no weights, so the number of inputs is not known", fix)
    limits.PARAMETERS.check(size * inputs)
    return Layer.untrained(size, inputs, activation)


def _orient(
    matrix: Array,
    form: Form,
    number: int,
    size: int | None,
    inputs: int | None,
    activation: Activation,
) -> Layer:
    """The layer, with one row per neuron. The key alone decides the orientation."""
    if matrix.ndim < 2:  # one neuron
        matrix = matrix.reshape((-1, 1) if form == "kernel" else (1, -1))
    rows = matrix.T if form == "kernel" else matrix
    bias_columns = int(form == "theta")

    def fits(neurons: int, columns: int) -> bool:
        weights = columns - bias_columns
        return weights > 0 and size in (None, neurons) and inputs in (None, weights)

    if not fits(*rows.shape):
        needed = [
            size or len(rows),
            (inputs or max(rows.shape[1] - bias_columns, 1)) + bias_columns,
        ]
        fix = f"`{form}` has {LAYOUTS[form]}."
        if fits(*rows.shape[::-1]):
            needed, fix = list(rows.shape[::-1]), _transpose_hint(form)
        elif form == "theta" and rows.shape[1] == inputs:
            fix += " Add the bias column, or call the matrix `weights`."
        elif form == "weights" and rows.shape[1] - 1 == inputs:
            fix += " If the first column holds the biases, call the matrix `theta`."
        raise InputError(
            f"layer {number}'s `{form}` is {len(matrix)} × {matrix.shape[1]}, but "
            f"{_constraints(number, size, inputs)}it must be "
            + " × ".join(map(str, needed[::-1] if form == "kernel" else needed)),
            fix,
        )
    weights = np.ascontiguousarray(rows[:, bias_columns:])
    return Layer(weights, rows[:, 0].copy() if bias_columns else None, activation, form)


def _constraints(number: int, size: int | None, inputs: int | None) -> str:
    parts = [f"`size: {size}`"] if size else []
    if inputs:
        source = f" from layer {number - 1}" if number > 1 else ""
        parts.append(counted(inputs, "input") + source)
    return f"with {' and '.join(parts)} " if parts else ""


def _transpose_hint(form: Form) -> str:
    if form == "theta":
        return f"Its transpose fits. `theta` has {LAYOUTS[form]}, so swap rows and columns."
    other = "kernel" if form == "weights" else "weights"
    return f"Its transpose fits. If it has {LAYOUTS[other]}, write `{other}:` for `{form}:`."


def _biases(values: Array, layer: Layer, number: int) -> Array:
    if values.ndim == 0:
        return np.full(layer.size, values)
    if values.size == layer.size == max(values.shape):
        return values.ravel()
    fix = "Give one bias for each neuron, or one number without brackets for all."
    if values.size == layer.inputs and layer.has_weights:
        fix += f" Or the matrix is the other way round. {_transpose_hint(layer.form)}"
    shape = " × ".join(map(str, values.shape))
    raise InputError(
        f"layer {number} has {counted(layer.size, 'neuron')} (its weights are "
        f"{layer.size} × {layer.inputs}), but `biases` holds {shape}",
        fix,
    )
