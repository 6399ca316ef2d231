"""The input and output scalings, each shown as a step of its own."""

from collections.abc import Callable

import numpy as np

from nncli.document.expression import (
    Expression,
    Quotient,
    Value,
    add,
    call,
    multiply,
    subtract,
)
from nncli.document.report import Block, Cell, Column, Heading, Toned, table
from nncli.engine.scaling import Scaling
from nncli.worked.sheet import Sheet
from nncli.worked.view import hidden

_WRITTEN: dict[str, tuple[str, Callable[[Expression, Expression], Expression]]] = {
    "min": ("clip from below", lambda x, low: call("max", x, low)),
    "max": ("clip from above", lambda x, high: call("min", x, high)),
    "subtract": ("subtract", subtract),
    "divide": ("divide", Quotient),
    "multiply": ("multiply", multiply),
    "add": ("add", add),
}


def scaled(scaling: Scaling, value: Expression, index: int) -> Expression:
    for operation, operand in scaling:
        number = operand[index] if operand.ndim else operand
        value = _WRITTEN[operation][1](value, Value(float(number)))
    return value


def input_scaling(sheet: Sheet, chosen: list[int] | None = None) -> list[Block]:
    scaling, count = sheet.network.input_scaling, sheet.network.inputs
    if not scaling:
        return []
    most = 1 if sheet.network.image else 12 if count <= 12 else 5
    shown = chosen or sheet.view.largest(np.abs(sheet.feeds[0]), most)
    rows = [
        (sheet.input_name(0, k), scaled(scaling, sheet.x(k), k), sheet.feed(0, k)) for k in shown
    ]
    return _blocks(sheet, "Input scaling", scaling, rows) + hidden(count, len(shown), "input")


def output_scaling(sheet: Sheet, chosen: list[int] | None = None) -> list[Block]:
    scaling, last = sheet.network.output_scaling, sheet.last
    if not scaling:
        return []
    shown = chosen or sheet.view.neurons(sheet.outputs)
    rows = [
        (sheet.neuron_name(last, j), scaled(scaling, sheet.a(last, j), j), sheet.output(j))
        for j in shown
    ]
    more = [] if chosen else hidden(sheet.network.outputs, len(shown), "output")
    return _blocks(sheet, "Output scaling", scaling, rows) + more


def _blocks(
    sheet: Sheet, title: str, scaling: Scaling, rows: list[tuple[str, Expression, Value]]
) -> list[Block]:
    steps = ", then ".join(_WRITTEN[step.operation][0] for step in scaling)
    cells: list[list[Cell]] = [
        [[name], [sheet.equate(result.symbol or result, working, result)]]
        for name, working, result in rows
    ]
    return [Heading(title, [Toned(steps, "quiet")]), table([Column(""), Column("")], cells)]
