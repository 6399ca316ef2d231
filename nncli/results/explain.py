"""One neuron's arithmetic."""

from typing import Any

from nncli.document.report import Report, remark
from nncli.errors import InputError, at, unknown
from nncli.files.classes import find_name
from nncli.results.case import Case
from nncli.results.forward import checked_trace
from nncli.results.result import Result
from nncli.worked.explain import explain_report
from nncli.worked.opening import opening
from nncli.worked.sheet import Page, Sheet
from nncli.worked.view import View


class Explain(Result):
    def __init__(
        self,
        case: Case,
        view: View,
        neuron: int | None = None,
        layer: int | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(case, view)
        case.require_activations()
        if name is not None and neuron is None:
            neuron, layer = self._named(name, layer)
        elif name is not None or neuron is None:
            raise InputError(
                "say which neuron to explain", "Give either --neuron N or --name NAME."
            )
        self.neuron, self.layers = neuron - 1, self.layers_with(neuron, layer)
        worked = case.inputs is not None and self.network.has_weights
        self.trace = checked_trace(self) if worked else None

    def _named(self, name: str, layer: int | None) -> tuple[int, int]:
        names, last = self.network.output_names, self.notation.label(len(self.network.layers) - 1)
        with at(self.case.source.network):
            if not names:
                raise InputError("its outputs have no names", "Use --neuron, or list `outputs`.")
            if layer not in (None, last):
                raise InputError(f"only layer {last} has names", "Leave out --layer.")
            position = find_name(names, name)
            if position is None:
                raise unknown("output", name, names)
        return min(position + 1, self.network.outputs), last

    def values(self) -> dict[str, Any]:
        return {"neurons": [self._neuron_values(layer) for layer in self.layers]}

    def _neuron_values(self, layer: int) -> dict[str, Any]:
        dense, j = self.network.layers[layer], self.neuron
        values: dict[str, Any] = self.layer_keys(layer) | {"neuron": j + 1}
        values |= dict.fromkeys(("weights", "inputs", "products", "bias", "z", "a"))
        if dense.has_weights:
            values["weights"] = dense.weights[j]
            values["bias"] = 0.0 if dense.biases is None else dense.biases[j]
        if self.trace:
            values["inputs"] = self.trace.a[layer][0]
            values["products"] = values["weights"] * values["inputs"]
            values["z"], values["a"] = self.trace.z[layer][0, j], self.trace.a[layer + 1][0, j]
        return values

    def report(self, view: View) -> Report:
        page = Sheet(self.network, view, self.trace) if self.trace else Page(self.network, view)
        blocks = opening(page, self.case.source, self.case.inputs)
        if not self.network.has_weights:
            blocks.append(remark("The network lacks weights, so this is the formula alone."))
        elif not self.trace:
            blocks.append(remark("With --input this is worked out in numbers."))
        return blocks + explain_report(page, self.neuron, self.layers)
