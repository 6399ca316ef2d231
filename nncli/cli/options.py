"""The arguments and options that commands have in common."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import typer

from nncli.errors import at

if TYPE_CHECKING:
    from nncli.worked.view import View


def option(flags: str, metavar: str | None, text: str, **settings: Any) -> Any:
    return typer.Option(*flags.split(), metavar=metavar, help=text, **settings)


_NETWORK = "A YAML network, a trained model's own file, or sizes such as 4-8-3."
NetworkFile = Annotated[str, typer.Argument(metavar="NETWORK", help=_NETWORK)]
OptionalNetwork = Annotated[
    str | None,
    typer.Argument(
        metavar="NETWORK",
        help=f"{_NETWORK} Left out: that of the last run in this folder, else config.yaml.",
    ),
]
LayerNumber = Annotated[
    int | None, option("--layer -l", "L", "Only this layer, numbered as the screen prints it.")
]
CostName = Annotated[
    str | None,
    option("--cost", "NAME", "half_sse, sse, mse, mae, binary_cross_entropy or cross_entropy."),
]
Blank = Annotated[
    bool, option("--blank", None, "Make a worksheet: keep the givens and leave the results empty.")
]
Force = Annotated[
    bool, option("--force", None, "Overwrite a network file, or a file that this command reads.")
]


class Input(NamedTuple):
    input: Annotated[
        str | None,
        option("--input -i", "X", "Numbers (1,2,3), a data file or picture, or - for stdin."),
    ] = None
    row: Annotated[
        int | None, option("--row", "N", "Which row of the input, counting from 1.", min=1)
    ] = None


class Loading(NamedTuple):
    activation: Annotated[
        str | None,
        option(
            "--activation",
            "NAMES",
            "For weights or sizes alone: one name per layer, or two for hidden and output.",
        ),
    ] = None
    input_scale: Annotated[
        str | None,
        option("--input-scale", "K", "Multiply the input by this first: 1/255, say, for pixels."),
    ] = None


class Data(NamedTuple):
    labels: Annotated[
        str | None, option("--labels", "FILE", "A file with one label for each row of the data.")
    ] = None
    label_column: Annotated[
        str | None,
        option("--label-column", "NAME", "The table's column of labels, by name or number."),
    ] = None
    columns: Annotated[
        str | None,
        option("--columns", "NAMES", "The table's columns to use as inputs, by name or number."),
    ] = None
    skip_incomplete: Annotated[
        bool, option("--skip-incomplete", None, "Drop rows with a missing or non-numeric cell.")
    ] = False


class Learning(NamedTuple):
    target: Annotated[
        str | None,
        option("--target -t", "Y", "The wanted output: as for --input, or an output's name."),
    ] = None
    cost: CostName = None
    lr: Annotated[str | None, option("--lr", "R", "The learning rate of one update.")] = None
    freeze_biases: Annotated[
        bool | None,
        option("--freeze-biases/--no-freeze-biases", None, "Leave the biases out of the update."),
    ] = None


class Display(NamedTuple):
    notation: Annotated[str | None, option("--notation", "NAME", "matrix, theta or layerwise.")] = (
        None
    )
    digits: Annotated[int, option("--digits", "N", "Decimals to show.", min=0, max=15)] = 4
    everything: Annotated[bool, option("--all", None, "Show every term, neuron and layer.")] = False

    def view(self, blank: bool = False) -> "View":
        from nncli.files.spelling import NOTATIONS, parse_choice
        from nncli.worked.view import View

        with at("--notation"):
            notation = self.notation and parse_choice(self.notation, "notation", NOTATIONS)
        return View(notation, self.digits, self.everything, blank=blank)


class Output(NamedTuple):
    format: Annotated[
        str | None, option("--format -f", "NAME", "terminal, json, markdown, latex or html.")
    ] = None
    file: Annotated[
        Path | None,
        option("--output -o", "FILE", "Write to a file, in the format that its suffix names."),
    ] = None
    force: Force = False
