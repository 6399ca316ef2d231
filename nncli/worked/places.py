"""Any one value of an exercise: its name, and its arithmetic."""

from functools import cached_property

from nncli.diagnose.evidence import FORWARD, Place
from nncli.document.expression import Equation, Expression
from nncli.engine.lesson import Work
from nncli.worked.costs import COST
from nncli.worked.gradients import BIAS, Gradients
from nncli.worked.scaling import scaled
from nncli.worked.sheet import Page, Sheet
from nncli.worked.view import View


def _parameter(place: Place) -> tuple[int, int, int]:
    return place.layer, place.at[0], BIAS if place.name.endswith("biases") else place.at[1]


class Places(Page):
    def __init__(self, work: Work, view: View) -> None:
        super().__init__(work.lesson.network, view)
        self.work = work

    @cached_property
    def gradients(self) -> Gradients:
        return Gradients(self.work, self.view)

    def name(self, place: Place) -> Expression:
        n, (name, layer, at) = self.notation, place
        if name.endswith("cost"):
            return COST
        if name.startswith("d_"):
            return self.gradients.gradient_name(*_parameter(place))
        if name.startswith("new_"):
            return self.gradients.parameter_name(*_parameter(place))
        if name == "output":
            return n.output(at[1])
        return {"scaled": n.feed, "z": n.z, "a": n.a, "delta": n.delta}[name](layer, at[1])

    def working(self, place: Place) -> list[Equation]:
        """The lines that lead to a value, the last of them giving it."""
        name, layer, at = place
        if name in FORWARD:
            return self._forward(Sheet(self.network, self.view, self.work.trace, at[0]), place)
        page = self.gradients
        if name == "new_cost" and self.work.after:
            page = Gradients(self.work.after, self.view)
        if name.endswith("cost"):
            terms = self.view.terms(page.row(0).terms) if page.rows == 1 else []
            lines = [self.equate(*page.row(0).cost_term(j)) for j in terms if page.row(0).terms[j]]
            return [*lines, self.equate(COST, *page.mean_cost())]
        if name == "delta":
            steps = page.row(at[0]).delta_steps(layer, at[1])
            return [self.equate(symbol, *working) for symbol, working in steps]
        gradient = self.equate(
            page.gradient_name(*_parameter(place)), *page.gradient(*_parameter(place))
        )
        if name.startswith("d_"):
            return [gradient]
        return [gradient, self.equate(*page.update(*_parameter(place)))]

    def _forward(self, sheet: Sheet, place: Place) -> list[Equation]:
        n, (name, layer, (_, j)) = self.notation, place
        if name == "scaled":
            steps = scaled(self.network.input_scaling, sheet.x(j), j)
            return [self.equate(n.feed(0, j), steps, sheet.feed(0, j))]
        lines = [self.equate(n.z(layer, j), sheet.weighted_sum(layer, j), sheet.z(layer, j))]
        if name != "z" and self.network.layers[layer].activation.name != "linear":
            lines.append(self.equate(n.a(layer, j), sheet.activation(layer, j), sheet.a(layer, j)))
        if name == "output" and self.network.output_scaling:
            steps = scaled(self.network.output_scaling, sheet.a(layer, j), j)
            lines.append(self.equate(n.output(j), steps, sheet.output(j)))
        return lines
