"""A result as a document to hand out: its report, opened by the diagram and the givens."""

from itertools import dropwhile, takewhile
from pathlib import Path

from nncli.document.diagram import Document
from nncli.document.report import Block, Heading, Paragraph, Pictures, Report, Title, anchors
from nncli.engine.activations import UNKNOWN
from nncli.results.forward import checked_trace
from nncli.results.result import Result
from nncli.worked.diagram import diagram
from nncli.worked.givens import givens
from nncli.worked.sheet import Page, Sheet
from nncli.worked.view import View


def with_givens(result: Result, view: View) -> Report:
    report = result.report(view)
    if _ran_a_data_set(result):
        return report
    opening = _opening(report)
    work = getattr(result, "work", None)  # of a result that goes on to a cost
    given = givens(Page(result.network, view), result.case.inputs, work.lesson if work else None)
    # The input's picture has its place in the diagram.
    body = list(dropwhile(lambda block: isinstance(block, Pictures), report[len(opening) :]))
    if given and body and not isinstance(body[0], Heading):  # or it would pass for a given
        body.insert(0, Heading("Result"))
    return [*opening, *given, *body]


def document(result: Result, view: View, illustrated: bool = False) -> Document:
    view = view._replace(paged=True)
    report = _named(with_givens(result, view), result)
    if not illustrated or _ran_a_data_set(result):
        return report
    opening = _opening(report)
    picture = diagram(page_of(result, view), result.case.inputs, list(anchors(report)))
    return [*opening, picture, *report[len(opening) :]]


def page_of(result: Result, view: View) -> Page:
    """With the values of the forward pass, where there is one to make and to give away."""
    network, inputs = result.network, result.case.inputs
    known = network.has_weights and all(layer.activation != UNKNOWN for layer in network.layers)
    if view.blank or not known or inputs is None or len(inputs) > 1:
        return Page(network, view)
    return Sheet(network, view, checked_trace(result))


def name_of(result: Result) -> str:
    return result.network.name or Path(result.case.source.network).name


def _ran_a_data_set(result: Result) -> bool:
    """Then there is nothing to work out by hand."""
    return bool(result.case.source.input) and result.case.inputs is None


def _opening(report: Report) -> Report:
    def opens(block: Block) -> bool:
        aside = isinstance(block, Paragraph) and block.tone in ("quiet", "notice")
        return aside or isinstance(block, Title)

    return list(takewhile(opens, report))


def _named(report: Report, result: Result) -> Report:
    """The network's name moves from the second line to the top."""
    title, sizes, *rest = report
    assert isinstance(title, Title) and isinstance(sizes, Paragraph)
    name = result.network.name
    if name and sizes.line[0] == name:
        sizes = sizes._replace(line=sizes.line[2:])
    name = "Worksheet: " * result.view.blank + name_of(result)
    return [title._replace(name=name), sizes, *rest]
