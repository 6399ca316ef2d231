"""Each given value beside the right one, the first difference, and its cause."""

from decimal import Decimal

import numpy as np

from nncli.diagnose.attempt import Mistake
from nncli.diagnose.diagnosis import Cause, Diagnosis
from nncli.diagnose.evidence import FORWARD, Place, order_of
from nncli.document.expression import Equation, Number, Value, add
from nncli.document.report import (
    Block,
    Cell,
    Column,
    Heading,
    Line,
    Paragraph,
    Table,
    Toned,
    remark,
    table,
)
from nncli.document.rounding import Rounding
from nncli.engine.lesson import Work
from nncli.errors import counted
from nncli.worked.notation import Notation
from nncli.worked.places import Places
from nncli.worked.sheet import Sheet
from nncli.worked.view import View, hidden

_WHOLE_TABLE = 60  # values; of more, the telling few are shown
_FEW_VALUES = 12
_FEW_CAUSES = 4


def cause_message(mistake: Mistake, notation: Notation) -> str:
    place = "" if mistake.layer is None else f"layer {notation.label(mistake.layer)}: "
    return place + mistake.message


def delta_convention(factor: float) -> str:
    """How someone's δ differs from ∂C/∂z, where it does so throughout."""
    ways = ["has the opposite sign"] * (factor < 0) + ["is divided by the rows"] * (
        abs(factor) != 1
    )
    if not ways:
        return ""
    return f"Your δ {' and '.join(ways)} throughout. That is a convention, not a mistake."


class CheckReport:
    def __init__(self, work: Work, found: Diagnosis, view: View) -> None:
        self.found, self.evidence = found, found.evidence
        self.view = view._replace(digits=max(view.digits, min(self.evidence.decimals(), 10)))
        self.page = Places(work, self.view)
        self.first = int(found.wrong.argmax())

    def blocks(self) -> list[Block]:
        found, given = self.found, counted(len(self.evidence.values), "value")
        note = delta_convention(found.delta_factor)
        notes: list[Block] = [Paragraph([note], "notice")] if note else []
        if found.matches:
            how = ", allowing for rounding on the way" if found.rounded else ""
            return [
                Heading("Match", [Toned(f"✓ {given} right{how}", "good")]),
                *self._table(),
                *notes,
            ]
        differ = Toned(f"✗ {found.wrong.sum():,} wrong of {given}", "bad")
        return [
            Heading("Mismatch", [differ]),
            *self._table(),
            *notes,
            *self._first_difference(),
            *self._causes(),
        ]

    def _table(self) -> list[Block]:
        found, count = self.found, len(self.evidence.values)
        interest = found.wrong * 2 - found.carried + found.unexplained * 2
        interest[self.first] += 4
        most = min(self.view.room, count if count <= _WHOLE_TABLE else _FEW_VALUES)
        shown = self.view.largest(interest, most)
        several = len(self.page.work.lesson.inputs) > 1
        rows: list[list[Cell]] = []
        for position in shown:
            place = self.evidence.place(position)
            row = [str(place.at[0] + 1)] if several and place.name in (*FORWARD, "delta") else []
            typed, right = self._typed(position), self._right(position)
            rows.append([[*row], self._name(place), [typed], [right], [self._mark(position)]])
        columns = [Column("row", "right"), Column("value"), Column("yours", "right")]
        return [
            table([*columns, Column("right", "right"), Column("")], rows),
            *hidden(count, len(shown), "value"),
        ]

    def _name(self, place: Place) -> Line:
        """In the user's own convention for δ, as their numbers and the right ones beside are."""
        factor = self._factor(place)
        sign = "−" * (factor < 0) + "new " * place.name.startswith("new_")
        return [
            sign,
            self.page.show(self.page.name(place)),
            f" / {abs(factor)}" * (abs(factor) > 1),
        ]

    def _factor(self, place: Place) -> float:
        return self.found.delta_factor if place.name == "delta" else 1

    def _typed(self, position: int) -> Equation:
        factor = self._factor(self.evidence.place(position))
        value = Decimal(f"{self.evidence.values[position] / factor:.15g}")
        unit = Decimal(f"{self.evidence.units[position] / abs(factor):.0e}")
        whole = unit == Decimal("0.01") and value == value.to_integral()
        if unit and not whole and value.adjusted() - unit.adjusted() < 15:
            return Equation((Number(value.quantize(unit)),))
        return Rounding(10).show(float(value))

    def _right(self, position: int) -> Equation:
        value = self.found.exact.computed[position] / self._factor(self.evidence.place(position))
        return Rounding(max(self.view.digits, min(self.evidence.decimals(), 10) + 1)).show(value)

    def _mark(self, position: int) -> Toned:
        found = self.found
        if not found.wrong[position]:
            return Toned("✓", "good")
        if found.carried[position]:
            return Toned("carried over", "notice")
        if position == self.first:
            return Toned("✗ first difference", "bad")
        further = found.causes and found.unexplained[position]
        return Toned("✗ further difference" if further else "✗", "bad")

    def _first_difference(self) -> list[Block]:
        place = self.evidence.place(self.first)
        summary = [*self._name(place), ": you have ", self._typed(self.first)]
        lines = [(Toned("right", "quiet"), self.page.working(place))]
        return [Heading("First difference", summary), _labelled(lines)]

    def _causes(self) -> list[Block]:
        found = self.found
        if not found.causes:
            return [Heading("Cause"), *self._no_cause(), *self._untried()]
        partial = not found.causes[0].explains.all()
        shown = found.causes[: None if self.view.everything else _FEW_CAUSES]
        title = "Cause" if len(found.causes) == 1 else "Causes"
        each = "" if partial or title == "Cause" else "each gives your numbers; simplest first"
        blocks: list[Block] = [Heading(title, [Toned(each, "quiet")] if each else None)]
        for cause in shown:
            message = Toned(f"→ {cause_message(cause.mistake, self.page.notation)}.", "strong")
            blocks.append(Paragraph([message, " ", Toned(f"({cause.mistake.code})", "quiet")]))
            if partial:
                share = (cause.explains & found.wrong).sum()
                blocks.append(remark(f"This explains {share} of the wrong values."))
            if cause is shown[0]:
                blocks += self._shown_at_work(cause)
        blocks += hidden(len(found.causes), len(shown), "cause")
        if partial and found.unexplained.any():
            blocks.append(Paragraph(self._unexplained(), "notice"))
        if found.by_chance:
            advice = "With so few digits, a mistake can fit by chance. Give more, or each z too."
            blocks.append(Paragraph([advice], "notice"))
        return blocks

    def _unexplained(self) -> Line:
        left = np.flatnonzero(self.found.unexplained)
        line: Line = ["Not explained: "]
        for position in left[:_FEW_VALUES]:
            line += [*self._name(self.evidence.place(position)), ", "]
        rest = len(left) - _FEW_VALUES
        return [*line[:-1], f" and {rest:,} more." if rest > 0 else "."]

    def _no_cause(self) -> list[Block]:
        gap = self.evidence.values[self.first] - self.found.exact.computed[self.first]
        line: Line = ["No known mistake gives these numbers. The first is off by "]
        blocks: list[Block] = [Paragraph([*line, self.page.show(abs(gap)), "."], "strong")]
        if not self.evidence.has("z"):
            advice = "Each z and a would narrow it down: --template writes a file for them."
            blocks.append(Paragraph([advice]))
        return blocks

    def _untried(self) -> list[Block]:
        if not self.found.untried_layers:
            return []
        return [
            remark(f"{counted(self.found.untried_layers, 'layer')} in the middle went untried.")
        ]

    def _shown_at_work(self, cause: Cause) -> list[Block]:
        """The first value that the mistake changes, with it and without."""
        place = self._origin(cause)
        if place is None:
            return []
        mistake, work = cause.mistake, cause.attempt.work
        first = self.evidence.place(self.first)
        if place.name in FORWARD and not mistake.slip and mistake.code != "precision":
            misread = work.lesson._replace(network=mistake.misread(work.lesson.network))
            page = Places(work._replace(lesson=misread), self.view)
            if mistake.code == "missing-bias" and place.name == "z":
                return [self._without_bias(page, place)]
            # Go on to the activation, where that is the value that was given.
            reached = first if (first.layer, first.at) == (place.layer, place.at) else place
            mistaken = page.working(reached if reached.name in FORWARD else place)
        else:
            value = float(cause.attempt.reached[place.name, place.layer][place.at])
            mistaken = [self.page.equate(self.page.name(place), Value(value))]
            if place[:2] == first[:2] and place.at == first.at:
                return []  # it would repeat the user's own number
        lines = [(Toned("with it", "quiet"), mistaken)]
        if (first.layer, first.at) != (place.layer, place.at):
            lines.append((Toned("right", "quiet"), self.page.working(place)[-1:]))
        return [_labelled(lines)]

    def _without_bias(self, mistaken: Places, place: Place) -> Block:
        _, layer, (row, j) = place
        typed = self.view._replace(digits=max(2, min(self.evidence.decimals(), 10)))
        wrong = Sheet(mistaken.network, typed, mistaken.work.trace, row)
        right = Sheet(self.page.network, self.view, self.page.work.trace, row)
        z = wrong.z(layer, j)
        got = wrong.equate(wrong.activation(layer, j), wrong.a(layer, j))
        if mistaken.network.layers[layer].activation.name == "linear":
            got = right.equate(right.notation.z(layer, j), z)
        added = add(z, right.bias(layer, j) or Value(0))
        return remark(
            got, ", but ", right.equate(right.notation.z(layer, j), added, right.z(layer, j)), "."
        )

    def _origin(self, cause: Cause) -> Place | None:
        first = self.evidence.place(self.first)
        right, mistaken = self.found.exact.reached, cause.attempt.reached
        for key in sorted((k for k in right if k[0] != "d_a" and k in mistaken), key=order_of):
            if key[0] == "scaled" and not self.page.network.input_scaling:
                continue
            moved = np.nan_to_num(np.abs(mistaken[key] - right[key]) - 1e-9 * np.abs(right[key]))
            if (moved > 1e-14).any():
                at = tuple(map(int, np.unravel_index(moved.argmax(), moved.shape)))
                same_neuron = (
                    key[1] == first.layer and first.name in FORWARD and key[0] in ("z", "a")
                )
                if (key == first[:2] or same_neuron) and moved[first.at] > 1e-14:
                    at = first.at
                return Place(*key, at)
        return None


def _labelled(groups: list[tuple[Toned, list[Equation]]]) -> Table:
    rows: list[list[Cell]] = [
        [[] if number else [label], [equation]]
        for label, equations in groups
        for number, equation in enumerate(equations)
    ]
    return Table([Column(""), Column("")], rows)
