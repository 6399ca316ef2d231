"""What each value is called. `layer` and neurons count from 0 here and from 1 on the screen."""

from typing import NamedTuple

from nncli.document.expression import Call, Expression, Symbol, add, multiply
from nncli.engine.network import Network
from nncli.errors import InputError, counted


def _from_one(*indices: int | None) -> tuple[int, ...]:
    return tuple(int(index) + 1 for index in indices if index is not None)


class Notation(NamedTuple):
    name: str
    network: Network

    @classmethod
    def of(cls, network: Network, name: str | None = None) -> "Notation":
        usual = "theta" if network.given_as_theta else "matrix"
        return cls(name or network.notation or usual, network)

    @property
    def is_theta(self) -> bool:
        return self.name == "theta"

    def label(self, layer: int) -> int:
        """The number that the screen prints for a computed layer."""
        return layer + 1 + self.is_theta

    def layer_labelled(self, label: int) -> int:
        first, last = self.label(0), self.label(len(self.network.layers) - 1)
        if first <= label <= last:
            return label - first
        cause = f"there is no layer {label}"
        if label == first - 1:
            cause = f"layer {label} is the input, which is not computed"
        span = f"{first}" if first == last else f"a number from {first} to {last}"
        has = counted(len(self.network.layers), "computed layer")
        raise InputError(cause, f"In {self.name} notation, with {has}, --layer takes {span}.")

    def x(self, k: int | None = None) -> Symbol:
        """The input as given, before any scaling."""
        return Symbol("x", _from_one(k)) if self.network.input_scaling else self.feed(0, k)

    def feed(self, layer: int, k: int | None = None) -> Symbol:
        """What a layer takes in. In Θ notation k = −1 is the bias unit."""
        if layer == 0 and self.name != "matrix" and not self.network.input_scaling:
            return Symbol("x", _from_one(k))
        return self.a(layer - 1, k)

    def a(self, layer: int, j: int | None = None) -> Symbol:
        return Symbol("a", _from_one(j), self.label(layer))

    def z(self, layer: int, j: int | None = None) -> Symbol:
        return Symbol("z", _from_one(j), self.label(layer))

    def delta(self, layer: int, j: int | None = None) -> Symbol:
        return Symbol("δ", _from_one(j), self.label(layer))

    def weight(self, layer: int, j: int | None = None, k: int | None = None) -> Symbol:
        name = "Θ" if self.is_theta else "W" if j is None else "w"
        return Symbol(name, _from_one(j, k), layer + (self.name != "matrix"))

    def bias(self, layer: int, j: int | None = None) -> Symbol:
        if self.is_theta:
            return self.weight(layer, j, -1)
        return self.weight(layer)._replace(name="b", indices=_from_one(j))

    def output(self, j: int | None = None) -> Symbol:
        if self.network.output_scaling:
            return Symbol("ŷ", _from_one(j))
        return self.a(len(self.network.layers) - 1, j)

    def target(self, j: int | None = None) -> Symbol:
        return Symbol("y", _from_one(j))

    @property
    def rate(self) -> Symbol:
        return Symbol("α" if self.is_theta else "η")

    @property
    def hypothesis(self) -> Expression:
        return Call(Symbol("h", ("Θ",)), (Symbol("x"),))

    def affine(self, layer: int) -> Expression:
        """W⁽⁰⁾a⁽⁰⁾ + b⁽⁰⁾, or Θ⁽¹⁾a⁽¹⁾."""
        product = multiply(self.weight(layer), self.a(layer - 1))
        if self.is_theta or self.network.layers[layer].biases is None:
            return product
        return add(product, self.bias(layer))
