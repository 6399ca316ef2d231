"""An output neuron traced back to the inputs, to first order."""

import numpy as np

from nncli.document.expression import Expression, Value, multiply, subtract
from nncli.document.report import Bar, Block, Cell, Column, Heading, Line, remark, table
from nncli.engine import Array
from nncli.engine.noise import settle_difference
from nncli.worked.activations import is_exact
from nncli.worked.sheet import Sheet
from nncli.worked.view import hidden

_INPUTS = 6  # of many


def traced_back(sheet: Sheet, j: int, rival: int | None, slopes: Array) -> list[Block]:
    """`slopes` are those of neuron j's z, less the z of `rival` if there is one."""
    n, network, last = sheet.notation, sheet.network, sheet.last
    if rival is None:
        subject: Line = [sheet.equate(n.z(last, j), sheet.z(last, j))]
        meaning = "raises z"
    else:
        lead: Expression = subtract(sheet.z(last, j), sheet.z(last, rival))
        value = Value(float(settle_difference(sheet.zs[last][[j]], sheet.zs[last][[rival]])[0]))
        subject = [sheet.equate(subtract(n.z(last, j), n.z(last, rival)), lead, value)]
        ours, label = (_called(sheet, neuron) for neuron in (j, rival))
        meaning = f"favours {ours} over the label, {label}"
    # A curved activation's slope can be 0 or round to float64 alone.
    exact = all(is_exact(layer.activation, -1) for layer in network.layers[:-1])
    products = slopes * sheet.feeds[0]
    shown, longest = sheet.view.terms(products, _INPUTS), np.abs(products).max() or 1
    rows: list[list[Cell]] = [
        [
            [sheet.input_name(0, k)],
            [
                sheet.equate(
                    multiply(Value(slopes[k], exact=exact), sheet.feed(0, k)),
                    Value(products[k], exact=exact),
                )
            ],
            Bar(float(products[k] / longest), True),
        ]
        for k in shown
    ]
    scaled = "scaled " * bool(network.input_scaling)
    return [
        Heading("Back to the inputs", subject),
        table([Column("input"), Column(f"slope × {scaled}value", "right"), Column("")], rows),
        *hidden(len(products), len(shown), "input", "largest products"),
        remark(
            f"A positive product {meaning}, compared with a {scaled}value of 0. This is first "
            "order: the slopes hold at this input only, and the products need not add up to the "
            "whole."
        ),
    ]


def _called(sheet: Sheet, j: int) -> str:
    name = sheet.neuron_name(sheet.last, j)
    return f"“{name}”" if name else f"neuron {j + 1}"
