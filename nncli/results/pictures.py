"""Charts as files, and those of a prediction and a training run."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from nncli.document.charts import Chart
from nncli.errors import InputError, listed, needs
from nncli.files.disk import writing
from nncli.results.case import Case
from nncli.results.documents import name_of

if TYPE_CHECKING:
    from nncli.results.predict import Predict
    from nncli.results.train import Train

SUFFIXES = (".png", ".svg", ".pdf")


def picture_format(file: Path) -> str:
    """Raises whatever would stop a picture, so that it can be asked before a long run."""
    if file.suffix.lower() not in SUFFIXES:
        raise InputError(
            "its suffix names no picture", f"End it in one of {listed(SUFFIXES)}.", file
        )
    with needs("matplotlib", "plot", "drawing a picture"):
        import_module("matplotlib")
    return file.suffix.lower()[1:]


def drawn(chart: Chart, format: str) -> bytes:
    with needs("matplotlib", "plot", "drawing a picture"):
        from nncli.render.plots import picture
    return picture(chart, format)


def save_picture(chart: Chart, file: Path) -> None:
    content = drawn(chart, picture_format(file))
    with writing(file) as stream:
        stream.write(content)


def learning_chart(result: "Train") -> Chart:
    from nncli.worked.charts import learning_curve

    return learning_curve(name_of(result), result.cost.name, result.epochs)


def require_classes(case: Case) -> None:
    if not case.classes:
        fix = "Give each row's class with --labels or --label-column, or leave out --plot."
        raise InputError("a confusion matrix needs labels that name classes", fix, "--plot")


def confusion_chart(result: "Predict") -> Chart:
    from nncli.worked.charts import confusion_matrix

    require_classes(result.case)
    return confusion_matrix(name_of(result), result.survey, result.class_names)
