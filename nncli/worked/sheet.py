"""One input's way through a network, as the expressions that reports are made of."""

from collections.abc import Callable
from decimal import Decimal

import numpy as np

from nncli.document.calculator import calculate
from nncli.document.expression import (
    Call,
    Equation,
    Expression,
    Others,
    Quotient,
    Symbol,
    Value,
    Vector,
    add,
    call,
    exp,
    multiply,
    subtract,
)
from nncli.document.report import Line, Toned, spaced
from nncli.document.rounding import Rounding
from nncli.engine import Array
from nncli.engine.activations import UNKNOWN
from nncli.engine.forward import Trace
from nncli.engine.network import Network
from nncli.engine.noise import settle
from nncli.worked.activations import applied, function_symbol, is_exact, worked_out
from nncli.worked.notation import Notation
from nncli.worked.view import WHOLE_LAYER, View

SOFTMAX_SUM, LARGEST_Z = Symbol("S"), Symbol("m")
_SHIFT_BEYOND = 7  # past e^7, softmax is written with the largest z taken off


class Page:
    """A network in one notation, at one rounding. It needs neither input nor weights."""

    def __init__(self, network: Network, view: View) -> None:
        self.network, self.view = network, view
        self.notation = Notation.of(network, view.notation)
        self.rounding = Rounding(view.digits)
        self.equate, self.show = self.rounding.equate, self.rounding.show
        self.last = len(network.layers) - 1

    def weight(self, layer: int, j: int, k: int) -> Value:
        return Value(self.network.layers[layer].weights[j, k], self.notation.weight(layer, j, k))

    def bias(self, layer: int, j: int) -> Value | None:
        biases = self.network.layers[layer].biases
        return None if biases is None else Value(biases[j], self.notation.bias(layer, j))

    def with_bias(
        self, layer: int, j: int, terms: list[Expression], unit: bool = True
    ) -> Expression:
        """The sum of `terms` and the bias: last, or in Θ notation first and times its unit."""
        bias = self.bias(layer, j)
        if bias is None:
            return add(*terms)
        if not self.notation.is_theta:
            return add(*terms, bias)
        return add(multiply(bias, self.bias_unit(layer)) if unit else bias, *terms)

    def bias_unit(self, layer: int) -> Value:
        return Value(1, self.notation.feed(layer, -1))

    def activate(self, layer: int, z: Expression) -> Expression:
        """σ(z), as a formula."""
        activation = self.network.layers[layer].activation
        if activation.name == "linear":
            return z
        if activation == UNKNOWN:
            return call("f", z)
        return Call(function_symbol(activation, self.notation.is_theta), (z,))

    def layer_title(self, layer: int) -> str:
        return f"Layer {self.notation.label(layer)}"

    def layer_formulas(self, layer: int) -> Line:
        n, activation = self.notation, self.network.layers[layer].activation
        # g and σ do not spell their name, and no symbol shows its parameter.
        named = activation.name == "sigmoid" or str(activation) != activation.name
        return spaced(
            self.equate(n.z(layer), n.affine(layer)),
            self.equate(n.a(layer), self.activate(layer, n.z(layer))),
            Toned(str(activation), "quiet") if named else "",
        )

    def neuron_name(self, layer: int, j: int) -> str:
        """The name of an output neuron. Of two classes on one neuron, it stands for the second."""
        names = self.network.output_names[-self.network.outputs :]
        return names[j] if names and layer == self.last else ""

    def input_name(self, layer: int, k: int) -> str:
        if layer == 0 and self.network.input_names:
            return self.network.input_names[k]
        if layer == 0 and self.network.image:
            rows, columns = self.network.image.size
            by_rows = self.network.image.order == "row"
            row, column = divmod(k, columns) if by_rows else divmod(k, rows)[::-1]
            return f"row {row + 1}, column {column + 1}"
        return ""

    def vector(self, size: int, item: Callable[[int], Expression]) -> Vector:
        """All of a short vector, or the start of a long one."""
        shown = size if self.view.everything or size <= WHOLE_LAYER else 6
        return Vector(tuple(map(item, range(shown))), size - shown)

    def long_sum(
        self, values: Array, term: Callable[[int], Expression], few: int = 3
    ) -> list[Expression]:
        """The terms of a sum whose values are `values`: the largest, then one for the rest."""
        shown = self.view.terms(values, few)
        terms = [term(k) for k in shown]
        if len(shown) < len(values):
            rest = np.delete(values, shown)
            terms.append(Others(len(rest), Value(float(settle(rest.sum(), np.abs(rest).sum())))))
        return terms


class Sheet(Page):
    """A page with the values of one row of a trace."""

    def __init__(self, network: Network, view: View, trace: Trace, row: int = 0) -> None:
        super().__init__(network, view)
        self.row = row
        self.input, self.outputs = trace.input[row], trace.output[row]
        self.zs = [z[row] for z in trace.z]
        self.feeds = [a[row] for a in trace.a]

    def x(self, k: int) -> Value:
        return Value(self.input[k], self.notation.x(k))

    def feed(self, layer: int, k: int) -> Value:
        return self.a(layer - 1, k) if layer else Value(self.feeds[0][k], self.notation.feed(0, k))

    def z(self, layer: int, j: int) -> Value:
        return Value(self.zs[layer][j], self.notation.z(layer, j))

    def a(self, layer: int, j: int) -> Value:
        activation = self.network.layers[layer].activation
        value: float | Decimal = self.feeds[layer + 1][j]
        exact = is_exact(activation, self.zs[layer][j]) or (
            not activation.elementwise and len(self.zs[layer]) == 1
        )
        if abs(float(value)) < 1e-300 and not exact:  # σ(−1000) is below float64's range, but not 0
            answer = calculate(self.activation(layer, j))
            value = answer.values[0] if answer and answer.values[0].is_finite() else value
        return Value(value, self.notation.a(layer, j), exact)

    def output(self, j: int) -> Value:
        a = self.a(self.last, j)
        if not self.network.output_scaling:
            return a
        return Value(self.outputs[j], self.notation.output(j), a.exact)

    def products(self, layer: int, j: int) -> Array:
        products: Array = self.network.layers[layer].weights[j] * self.feeds[layer]
        return products

    def product(self, layer: int, j: int, k: int) -> Expression:
        return multiply(self.weight(layer, j, k), self.feed(layer, k))

    def weighted_sum(self, layer: int, j: int, few: int = 3) -> Expression:
        terms = self.long_sum(self.products(layer, j), lambda k: self.product(layer, j, k), few)
        return self.with_bias(layer, j, terms)

    def activation(self, layer: int, j: int, brief: bool = False) -> Expression:
        """σ(1.9), or for a softmax e^1.9 / 21.5656."""
        activation, z = self.network.layers[layer].activation, self.z(layer, j)
        if activation.elementwise:
            return applied(activation, z, self.notation.is_theta)
        total = Value(self._powers(layer).sum(), SOFTMAX_SUM, exact=False)
        if activation.name == "softmax":
            return Quotient(exp(self.shifted(layer, j, brief)), total)
        return subtract(self.shifted(layer, j, brief), call("ln", total))

    def activation_steps(self, layer: int, j: int) -> list[Expression]:
        activation = self.network.layers[layer].activation
        if activation.elementwise:
            return worked_out(activation, self.z(layer, j), self.notation.is_theta)
        step = self.activation(layer, j)
        if isinstance(step, Quotient) and (power := self._powers(layer)[j]):
            return [step, Quotient(Value(power), step.bottom)]
        return [step]

    def softmax_sum(self, layer: int) -> Equation:
        """S, the sum over the layer that a softmax divides by."""
        powers = self._powers(layer)
        terms = self.long_sum(powers, lambda j: exp(self.shifted(layer, j, brief=True)))
        total = Value(powers.sum(), exact=not self.zs[layer].any())
        return self.equate(SOFTMAX_SUM, add(*terms), total)

    def shift(self, layer: int) -> float:
        """What is taken off every z of a softmax, which changes nothing, to keep e^z short."""
        largest = float(self.zs[layer].max())
        return largest if abs(largest) > _SHIFT_BEYOND else 0

    def shifted(self, layer: int, j: int, brief: bool = False) -> Expression:
        """z − m: as a subtraction or, if `brief`, as one number."""
        z, shift = self.z(layer, j), self.shift(layer)
        if brief and shift:
            return Value(Decimal(repr(float(z.value))) - Decimal(repr(shift)))
        return subtract(z, Value(shift, LARGEST_Z)) if shift else z

    def _powers(self, layer: int) -> Array:
        with np.errstate(over="ignore"):
            powers: Array = np.exp(self.zs[layer] - self.shift(layer))
        return powers
