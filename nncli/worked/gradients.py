"""The mean cost, the gradients and the update, over all the rows of an exercise."""

from functools import cache

from nncli.document.expression import (
    Expression,
    Partial,
    Quotient,
    Symbol,
    Value,
    add,
    constant,
    multiply,
    subtract,
)
from nncli.engine import Array
from nncli.engine.lesson import Work
from nncli.worked.chain_rule import ChainRule, Steps
from nncli.worked.costs import COST
from nncli.worked.sheet import Page
from nncli.worked.view import View

BIAS = -1  # in place of an input's position


class Gradients(Page):
    def __init__(self, work: Work, view: View) -> None:
        lesson = work.lesson
        assert lesson.cost and lesson.targets is not None
        super().__init__(lesson.network, view)
        self.work, self.rows = work, len(lesson.inputs)
        self.row_costs = lesson.cost.terms(work.trace, lesson.targets).sum(axis=1)
        self.row = cache(lambda row: ChainRule(work, view, row))
        self.rate = Value(lesson.lr or 0, self.notation.rate)

    def row_cost(self, row: int) -> Steps:
        """One row's terms, added up."""
        terms = self.row(row).terms
        terms = terms[terms != 0] if terms.any() else terms[:1]
        total = Value(self.row_costs[row])
        return [add(*self.long_sum(terms, lambda j: Value(terms[j]))), total][len(terms) == 1 :]

    def mean_cost(self) -> Steps:
        if self.rows == 1:
            return [*self.row_cost(0)[:-1], Value(self.work.cost)]
        terms = self.long_sum(self.row_costs, lambda row: Value(self.row_costs[row]))
        return [self._mean(terms), Value(self.work.cost)]

    def with_bias_position(self, layer: int, inputs: list[int]) -> list[int]:
        """`inputs` and, if the layer has biases, BIAS: first in Θ notation and else last."""
        bias = [BIAS] * (self.network.layers[layer].biases is not None)
        return bias + inputs if self.notation.is_theta else inputs + bias

    def parameter(self, layer: int, j: int, k: int) -> Value:
        bias = self.bias(layer, j)
        return bias if bias and k == BIAS else self.weight(layer, j, k)

    def parameter_name(self, layer: int, j: int, k: int) -> Symbol:
        return self.notation.bias(layer, j) if k == BIAS else self.notation.weight(layer, j, k)

    def gradient_name(self, layer: int, j: int, k: int) -> Expression:
        return Partial(COST, self.parameter_name(layer, j, k))

    def gradient(self, layer: int, j: int, k: int) -> Steps:
        gradient = self.work.gradients[layer]
        value = _pick(gradient.d_weights, gradient.d_biases, j, k)
        result = Value(value, exact=value != 0 or self.row(0).delta(layer, j).exact)
        if k == BIAS and self.rows == 1:
            return [result]

        def term(row: int) -> Expression:
            sheet = self.row(row)
            delta = sheet.delta(layer, j)
            return delta if k == BIAS else multiply(delta, sheet.feed(layer, k))

        values = gradient.delta[:, j] * (1 if k == BIAS else self.work.trace.a[layer][:, k])
        return [self._mean(self.long_sum(values, term)), result]

    def update(self, layer: int, j: int, k: int) -> Steps:
        assert self.work.after
        updated = self.work.after.lesson.network.layers[layer]
        result = Value(_pick(updated.weights, updated.biases, j, k))
        if k == BIAS and self.work.lesson.freeze_biases:
            return [result]
        step = multiply(self.rounding.given(self.rate), self.gradient(layer, j, k)[-1])
        return [subtract(self.parameter(layer, j, k), step), result]

    def _mean(self, terms: list[Expression]) -> Expression:
        return add(*terms) if self.rows == 1 else Quotient(add(*terms), constant(self.rows))


def _pick(weights: Array, biases: Array | None, j: int, k: int) -> float:
    return float(biases[j] if k == BIAS and biases is not None else weights[j, k])
