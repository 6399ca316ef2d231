"""One term of one sum dropped, or its sign flipped.

There are two such slips for every weight, too many to try in turn. But each only moves one z,
so all of a layer's are tried as rows of a single forward pass, and the closest are kept.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from nncli.diagnose.attempt import Mistake
from nncli.diagnose.catalogue.scope import Scope, altering
from nncli.diagnose.judge import Judge
from nncli.diagnose.sieve import Sieve
from nncli.engine import Array
from nncli.engine.forward import forward
from nncli.engine.network import Layer

SLIPS = {0: "was left out", -1: "had its sign flipped"}  # by what the term is multiplied
_SHORTLIST = 12  # for each layer
_ALL_TRIED = 64  # slips for each neuron; with more, the best move of z is searched for first
_MOST_WORK = 4e9  # multiplications in one layer's search
_MOST_UNGUIDED = 200  # slips in a layer that no forward value speaks for


def term_slips(sieve: Sieve, scope: Scope) -> Iterator[Mistake]:
    for index in sorted(scope.singly):
        shows = frozenset([("z", index)])
        if shows <= sieve.cleared or not sieve.is_early(shows):
            continue
        for j, k, factor in _shortlist(sieve.forward, index):
            term = "the bias" if k == scope.layers[index].inputs else f"term {k + 1}"
            message = f"in the sum of neuron {j + 1}, {term} {SLIPS[factor]}"
            misread = altering(frozenset([index]), partial(_slipped, j, k, factor))
            yield Mistake("term-slip", index, message, 3.5, misread=misread, shows=shows)


def _slipped(j: int, k: int, factor: int, layer: Layer) -> Layer:
    if k == layer.inputs and layer.biases is not None:
        biases = layer.biases.copy()
        biases[j] *= factor
        return replace(layer, biases=biases)
    weights = layer.weights.copy()
    weights[j, k] *= factor
    return replace(layer, weights=weights)


def _shortlist(judge: Judge, index: int) -> list[tuple[int, int, int]]:
    """The likeliest (neuron, term, factor) of a layer. The last term is the bias."""
    layer, trace = judge.lesson.network.layers[index], judge.exact.work.trace
    biases = np.zeros(layer.size) if layer.biases is None else layer.biases
    rows = judge.evidence.rows_of(~judge.gives_digits(judge.exact.computed))
    row = int(rows[0]) if len(rows) else 0
    terms = np.c_[layer.weights * trace.a[index][row], biases]
    moves = np.concatenate([(factor - 1) * terms for factor in SLIPS], axis=1)
    columns = np.broadcast_to(np.arange(moves.shape[1]), moves.shape)
    later = sum(dense.parameters for dense in judge.lesson.network.layers[index + 1 :])

    if not any(key[1] >= index and key[0] != "scaled" for key in judge.evidence.given):
        misfits, most = np.zeros(moves.shape), moves.size * (moves.size <= _MOST_UNGUIDED)
    elif layer.size * _ALL_TRIED * (later + 100 * layer.size) > _MOST_WORK:
        return []
    else:
        misfit = partial(_misfit, judge, index, row)
        if moves.shape[1] > _ALL_TRIED:
            distance = np.abs(moves - _best_moves(misfit, moves)[:, None])
            columns = np.argpartition(np.where(moves == 0, np.inf, distance), 8)[:, :8]
            moves = np.take_along_axis(moves, columns, axis=1)
        misfits, most = misfit(moves), _SHORTLIST
    ranked = [i for i in np.argsort(misfits, axis=None, kind="stable") if moves.flat[i]][:most]
    places = [(i // moves.shape[1], *divmod(columns.flat[i], terms.shape[1])) for i in ranked]
    return [(int(j), int(k), list(SLIPS)[kind]) for j, kind, k in places]


def _best_moves(misfit: Callable[[Array], Array], moves: Array) -> Array:
    """For each neuron, the move of its z that fits best, by narrowing in on it."""
    low, high = moves.min(axis=1), moves.max(axis=1)
    for _ in range(7):
        probes = np.linspace(low, high, 9, axis=1)
        best: Array = probes[np.arange(len(probes)), misfit(probes).argmin(axis=1)]
        low, high = best - (high - low) / 8, best + (high - low) / 8
    return best


@np.errstate(all="ignore")
def _misfit(judge: Judge, index: int, row: int, moves: Array) -> Array:
    """How badly the typed values fit when neuron j's z is moved by each of moves[j]."""
    network, count = judge.lesson.network, moves.size
    z = np.tile(judge.exact.work.trace.z[index][row], (count, 1))
    z[np.arange(count), np.arange(count) // moves.shape[1]] += moves.ravel()
    total = np.zeros(count)

    def compare(name: str, layer: int, values: Array) -> Array:
        key = name, layer + index + 1
        if name != "scaled" and key in judge.evidence.typed:
            typed, units = (array[row] for array in judge.evidence.typed[key])
            total[:] += np.nansum(((values - typed) / (units + 1e-7 * (1 + np.abs(typed)))) ** 2, 1)
        return values

    a = compare("a", -1, network.layers[index].activation(compare("z", -1, z)))
    rest = replace(network, layers=network.layers[index + 1 :], input_scaling=())
    forward(rest, a, compare, careful=False)
    return total.reshape(moves.shape)
