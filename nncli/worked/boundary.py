"""What each neuron of a two-input network computes over the plane."""

import numpy as np

from nncli.document.charts import Field, Plane, Stage
from nncli.engine import Array
from nncli.engine.forward import Trace
from nncli.engine.scaling import scale
from nncli.engine.score import winners
from nncli.worked.data import short
from nncli.worked.sheet import Page

_STEPS = 161  # along each axis
_FIELDS, _MOST_FIELDS = 8, 32  # of a layer, and with --all
_UNIT_RANGE = ("sigmoid", "softmax", "step")


def plane_inputs(page: Page, points: Array) -> Array:
    """(y, x, 2): a lattice about the points, and about 0 to 1 where those span no area."""
    low, high = _usual_span(page)
    if len(points):
        least, most = points.min(axis=0), points.max(axis=0)
        spread = most > least
        low = np.where(spread, least, np.minimum(low, least))
        high = np.where(spread, most, np.maximum(high, most))
    margin = (high - low) * (0.1 if len(points) > 8 else 0.5)
    return np.stack(np.meshgrid(*np.linspace(low - margin, high + margin, _STEPS).T), axis=-1)


def _usual_span(page: Page) -> tuple[Array, Array]:
    """The inputs that the scaling takes to 0 and 1 or, where it centres them, to ±1."""
    linear = tuple(s for s in page.network.input_scaling if s.operation not in ("min", "max"))
    zero, one = scale(linear, np.zeros(2)), scale(linear, np.ones(2))
    ends = (np.array([[-1.0 * zero.any()], [1]]) - zero) / np.where(one == zero, 1, one - zero)
    return ends.min(axis=0), ends.max(axis=0)


def plane(
    page: Page,
    layers: list[int],
    lattice: Array,
    trace: Trace,
    points: Array,
    labels: Array | None,
    classes: tuple[str, ...],
) -> Plane:
    """`trace` is the lattice's. With `classes`, several outputs get a map of which one wins."""
    names = [short(name) for name in page.network.input_names]
    x, y = names or (page.notation.x(0), page.notation.x(1))
    decides = classes and page.network.outputs > 1 and page.last in layers and not page.view.blank
    return Plane(
        lattice[0, :, 0],
        lattice[:, 0, 1],
        (x, y),
        [_stage(page, layer, trace) for layer in layers],
        points,
        labels,
        [short(name) for name in classes],
        winners(trace.output).reshape(_STEPS, _STEPS) if decides else None,
    )


def _stage(page: Page, layer: int, trace: Trace) -> Stage:
    dense, is_output = page.network.layers[layer], layer == page.last
    count = min(dense.size, _MOST_FIELDS if page.view.everything else _FIELDS)
    values = (trace.output if is_output else trace.a[layer + 1]).T.reshape(-1, _STEPS, _STEPS)
    zs = trace.z[layer].T.reshape(-1, _STEPS, _STEPS)
    turns = dense.activation.elementwise and dense.activation.name != "linear"
    fields = [
        Field(
            page.notation.output(j) if is_output else page.notation.a(layer, j),
            f"“{short(name, 14)}”" if name else "",
            None if page.view.blank else values[j],
            zs[j] if turns and not page.view.blank else None,
        )
        for j in range(count)
        for name in [page.neuron_name(layer, j)]
    ]
    limits = float(values[:count].min()), float(values[:count].max())
    if dense.activation.name in _UNIT_RANGE and not (is_output and page.network.output_scaling):
        limits = 0, 1
    some = f" ({count} of {dense.size:,})" * (count < dense.size)
    return Stage(f"{page.layer_title(layer)}: {dense.activation}{some}", fields, limits)
