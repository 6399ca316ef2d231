"""A dense network as plain, frozen data."""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from nncli.engine import Array
from nncli.engine.activations import Activation
from nncli.engine.scaling import Scaling, Step

Form = Literal["weights", "kernel", "theta"]


@dataclass(frozen=True, eq=False)
class Layer:
    """a = activation(weights @ input + biases)."""

    weights: Array  # (size, inputs): one row per neuron, whatever the file's layout
    biases: Array | None  # (size,), or None for a layer without
    activation: Activation
    form: Form = "weights"  # how the file wrote it, to write it back the same way

    @classmethod
    def untrained(cls, size: int, inputs: int, activation: Activation) -> "Layer":
        """A layer of known shape. Its NaNs take no memory and cannot pass for numbers."""
        weights, biases = np.broadcast_to(np.nan, (size, inputs)), np.broadcast_to(np.nan, size)
        return cls(weights, biases, activation)

    @property
    def has_weights(self) -> bool:
        return not np.isnan(self.weights[0, 0])

    @property
    def size(self) -> int:
        return int(self.weights.shape[0])

    @property
    def inputs(self) -> int:
        return int(self.weights.shape[1])

    @property
    def parameters(self) -> int:
        return self.weights.size + (0 if self.biases is None else self.size)


class Image(NamedTuple):
    """The picture that a network's inputs are the pixels of."""

    size: tuple[int, int]  # rows, columns
    order: Literal["row", "column"] = "row"
    prepare: Literal["mnist"] | None = None
    # Taken from an imported file's input shape, which says nothing of the pixels' range.
    assumed: bool = False

    def flatten(self, pictures: Array) -> Array:
        """(…, rows, columns) → (…, inputs)."""
        ordered = pictures.swapaxes(-1, -2) if self.order == "column" else pictures
        return ordered.reshape(*pictures.shape[:-2], -1)

    def unflatten(self, values: Array) -> Array:
        """(…, inputs) → (…, rows, columns)."""
        if self.order == "column":
            return values.reshape(*values.shape[:-1], *self.size[::-1]).swapaxes(-1, -2)
        return values.reshape(*values.shape[:-1], *self.size)


class Example(NamedTuple):
    """What the network's file offers when the command line gives no input."""

    input: Array | str | None = None  # (rows, inputs), or the path of a data file
    target: Array | str | None = None  # (rows, outputs), or the name of an output
    lr: float | None = None
    freeze_biases: bool = False
    input_line: int | None = None  # in the file. Lengths are checked on use, not on reading.
    target_line: int | None = None


@dataclass(frozen=True, eq=False)
class Network:
    layers: tuple[Layer, ...]
    input_scaling: Scaling = ()
    output_scaling: Scaling = ()

    # The forward and backward passes ignore the rest.
    name: str = ""
    input_names: tuple[str, ...] = ()
    output_names: tuple[str, ...] = ()  # for one sigmoid output, its name or its two classes
    cost: str | None = None
    notation: str | None = None
    image: Image | None = None
    example: Example = Example()  # noqa: RUF009 (a named tuple is immutable)
    notes: tuple[str, ...] = ()  # what an importer did or assumed, as sentences for the screen
    files: tuple[str, ...] = ()  # every file that it was read from, its own first

    @property
    def inputs(self) -> int:
        return self.layers[0].inputs

    @property
    def outputs(self) -> int:
        return self.layers[-1].size

    @property
    def sizes(self) -> list[int]:
        return [self.inputs, *(layer.size for layer in self.layers)]

    @property
    def parameters(self) -> int:
        return sum(layer.parameters for layer in self.layers)

    @property
    def has_weights(self) -> bool:
        return all(layer.has_weights for layer in self.layers)

    @property
    def given_as_theta(self) -> bool:
        return any(layer.form == "theta" for layer in self.layers)

    def with_input_scale(self, factor: float) -> "Network":
        """The network that multiplies its input by `factor` before all else."""
        divisor = float(np.rint(1 / factor))
        divides = divisor > 1 and 1 / divisor == factor  # ÷ 255 reads better than × 0.0039…
        step = Step("divide", np.array(divisor)) if divides else Step("multiply", np.array(factor))
        image = self.image and self.image._replace(assumed=False)
        return replace(self, input_scaling=(step, *self.input_scaling), image=image)
