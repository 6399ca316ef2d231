import math
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import nncli as library

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize("given", [[1, 2, 3], (1, 2, 3), np.arange(1, 4), "1,2,3", Path("x.csv")])
def test_an_input_in_any_form(folder, given):
    Path("x.csv").write_text("1,2,3\n")
    output = library.forward(Path("configs/basic.yaml"), given).data()["output"]
    assert output == pytest.approx([1 / (1 + math.exp(-z)) for z in (1.9, 2.7)])


@pytest.mark.parametrize("format", ["terminal", "json", "markdown", "latex", "html"])
def test_each_format_is_the_commands(nncli, format):
    result = library.backward("configs/mazur.yaml", notation="theta", digits=6)
    options = ["--notation", "theta", "--digits", "6", "--format", format]
    assert result.text(format) == nncli("backward", "configs/mazur.yaml", *options).out


def test_a_result_shows_itself(folder):
    result = library.explain(library.load("configs/basic.yaml"), neuron=2)
    assert "= 0.4·1 + 0.5·2 + 0.6·3 − 0.5" in str(result)
    assert r"= 0.4 \cdot 1 + 0.5 \cdot 2 + 0.6 \cdot 3 - 0.5" in result._repr_markdown_()


def test_an_update_can_be_run_again(folder):
    updated = library.backward("configs/mazur.yaml").updated
    assert library.backward(updated).data()["cost"] == pytest.approx(0.291027924, abs=1e-6)


def test_check_names_the_mistake(folder):
    assert library.check("configs/basic.yaml", got=[0.8699, 0.937]).matches
    causes = library.check("configs/basic.yaml", got=[0.8022, 0.9608]).data()["causes"]
    assert causes[0]["code"] == "missing-bias"


def test_the_last_run_is_neither_read_nor_written(nncli):
    nncli("forward", "configs/basic.yaml", "--input", "0,0,0")
    assert library.forward("configs/basic.yaml").data()["input"] == [1, 2, 3]
    assert nncli("forward", "--format", "json").json["input"] == [0, 0, 0]


@pytest.mark.parametrize(
    ("given", "options", "message"),
    [
        ([1, 2], {}, "has 2 numbers"),
        ([[1, 2, 3], [1]], {}, "not an array of numbers"),
        ([1j, 2, 3], {}, "not an array of numbers"),
        ([None, 2, 3], {}, "not an array of numbers"),
        ([math.nan, 2, 3], {}, "finite"),
        ([], {}, "empty"),
        (None, {"notation": "teta"}, "theta"),
        (None, {"digts": 2}, "Did you mean `digits`"),
        (None, {"digits": 40}, "0 to 15"),
        (None, {"row": 0}, "count from 1"),
    ],
)
def test_bad_input(folder, given, options, message):
    with pytest.raises(library.InputError, match=message):
        library.forward("configs/basic.yaml", given, **options)


def test_importing_the_package_imports_nothing_else():
    code = "import sys, nncli; print([m for m in sys.modules if m.startswith(('nncli', 'numpy'))])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "['nncli']"


def test_the_manuals_examples_run(folder):
    pytest.importorskip("matplotlib")
    examples = re.findall(r"```python\n(.*?)```", (DOCS / "library.md").read_text("utf-8"), re.S)
    names = {}
    exec("\n".join(examples), names)
    assert names["scored"].data()["accuracy"] == 1
