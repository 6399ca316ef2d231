"""The least that a program on nncli's four packages can do: print one table."""

import numpy as np
import typer
import yaml
from rich.console import Console
from rich.table import Table


def main():
    table = Table("neuron", "z")
    for number, z in enumerate(np.array(yaml.safe_load("[1.9, 2.7]")), 1):
        table.add_row(str(number), str(z))
    Console().print(table)


typer.run(main)
