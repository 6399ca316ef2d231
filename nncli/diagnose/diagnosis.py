"""The verdict on someone's numbers.

In this order, so that rounding is never blamed and a mistake never passes for rounding:
1. a match, if exact or rounded work gives the typed digits;
2. else the mistakes that give every typed digit;
3. else a match, if the values lie within what rounding and float32 can do;
4. else the mistakes that come within that band;
5. else those that explain several of the wrong values.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from nncli.diagnose.attempt import EXACT, NO_MISTAKE, Attempt, Mistake
from nncli.diagnose.catalogue import catalogue
from nncli.diagnose.catalogue.scope import Scope
from nncli.diagnose.evidence import FORWARD, Evidence
from nncli.diagnose.habits import FOLLOWING
from nncli.diagnose.judge import Judge, Tolerance
from nncli.engine import Array
from nncli.engine.lesson import Lesson

MOST_LAYERS = 8  # tried one at a time
_MOST_BANDS = 24  # suspects whose own band is sampled


class Cause(NamedTuple):
    mistake: Mistake
    attempt: Attempt
    explains: Array  # which of the values


class Diagnosis(NamedTuple):
    """Each array has one entry for each value of the evidence."""

    evidence: Evidence  # with δ turned into ∂C/∂z, by `delta_factor`
    delta_factor: float
    exact: Attempt
    wrong: Array
    carried: Array  # wrong, but rightly worked from earlier values that are wrong
    causes: tuple[Cause, ...] = ()
    rounded: bool = False  # a match only once rounding on the way is allowed for
    by_chance: bool = False  # the digits are so few that some mistake was likely to fit
    untried_layers: int = 0

    @property
    def matches(self) -> bool:
        return not self.wrong.any()

    @property
    def unexplained(self) -> Array:
        left: Array = self.wrong & ~self.carried
        for cause in self.causes:
            left = left & ~cause.explains
        return left


def diagnose(lesson: Lesson, evidence: Evidence, tolerance: Tolerance | None = None) -> Diagnosis:
    judges = {
        factor: Judge(lesson, evidence.with_deltas_times(factor), tolerance)
        for factor in _conventions(lesson, evidence)
    }
    for factor, judge in judges.items():
        if (tries := judge.replays_needed(NO_MISTAKE)) is not None:
            return _match(judge, factor, rounded=tries > 0)
        # Within float32 noise, only a mistake that gives several more digits could count.
        if judge.within_noise(NO_MISTAKE) and not 0 < _odds(judge, judge.exact.computed) < 0.02:
            return _match(judge, factor, rounded=True)
    first = None
    for factor, judge in judges.items():
        found = _search(judge, factor, partly=first is None)
        if found.matches or (found.causes and found.causes[0].explains.all()):
            return found
        first = first or found
    assert first
    return first


def _conventions(lesson: Lesson, evidence: Evidence) -> list[float]:
    """What the given δ may have to be multiplied by, likeliest first.

    Many books define δ with the opposite sign, and autograd divides it by the number of rows.
    """
    if not evidence.has("delta"):
        return [1]
    deltas = evidence.only(("delta",))
    right = deltas.gather(Attempt(lesson, evidence, habit=FOLLOWING).reached)
    factors = dict.fromkeys(sign * size for size in (1, len(lesson.inputs)) for sign in (1, -1))
    last = slice(next(iter(deltas.given.values())).sum())  # earlier layers follow from this one
    return sorted(factors, key=lambda k: np.nansum(np.abs(k * deltas.values - right)[last]))


def _odds(judge: Judge, right: Array) -> float:
    """The chance that an error of this size lands on the typed digits. It is 0 for very many."""
    units = judge.evidence.units + 1e-14 * np.abs(right)
    gaps = np.abs(judge.evidence.values - right)
    return float(np.prod(units[gaps > units] / gaps[gaps > units]))


def _match(judge: Judge, factor: float, rounded: bool) -> Diagnosis:
    none = np.zeros(len(judge.evidence.values), bool)
    return Diagnosis(judge.evidence, factor, judge.exact, none, none, rounded=rounded)


def _search(judge: Judge, factor: float, partly: bool) -> Diagnosis:
    possible = _possible_layers(judge)
    half = MOST_LAYERS // 2
    scope = Scope(judge.lesson, frozenset(possible[:half] + possible[-half:]))
    mistakes = list(catalogue(judge, scope))
    suspects = [mistake for mistake in mistakes if judge.is_near(mistake)]

    if judge.within_noise(NO_MISTAKE):
        # Among slips and formats, some one is as small as any noise.
        suspects = [m for m in suspects if m.code not in ("term-slip", "precision")]
        ranked = [(m.rarity, m) for m in suspects if judge.gives_digits(judge.computed(m)).all()]
    else:
        tried = [(0 if judge.within_noise(m) else judge.replays_needed(m), m) for m in suspects]
        # A mistake that needs a rounding to go with it had more chances to fit.
        ranked = [(m.rarity + min(tries, 2), m) for tries, m in tried if tries is not None]
    if not ranked:
        if judge.fits_band():
            return _match(judge, factor, rounded=True)
        suspects.sort(key=lambda m: judge.misfit(judge.computed(m)))
        ranked = [(m.rarity, m) for m in suspects[:_MOST_BANDS] if judge.fits_band(m)]
    fitting = _distinct(mistake for _, mistake in sorted(ranked, key=lambda pair: pair[0]))
    everything = np.ones(len(judge.evidence.values), bool)
    causes = tuple(Cause(mistake, judge.attempt(mistake), everything) for mistake in fitting)

    wrong, carried = _marks(judge, causes[0].attempt.computed if causes else None)
    if partly and not causes:
        causes = _partial_causes(judge, mistakes, wrong & ~carried)
    sizes = np.abs(judge.evidence.values) + np.abs(judge.exact.computed)
    odds = np.minimum(1, 4 * judge.evidence.units[wrong] / sizes[wrong])
    by_chance = bool(causes) and len(mistakes) * odds.prod() > 0.2
    untried = len(possible) - len(scope.singly)
    return Diagnosis(
        judge.evidence, factor, judge.exact, wrong, carried, causes, False, by_chance, untried
    )


def _possible_layers(judge: Judge) -> list[int]:
    """The layers in which a mistake may lie, from where the values first go wrong."""
    count = len(judge.lesson.network.layers)
    off = np.flatnonzero(~judge.is_roughly(judge.exact.computed))
    if count <= MOST_LAYERS or not len(off):
        return list(range(count))
    name, layer, _ = judge.evidence.place(off[0])
    if name in FORWARD:
        return list(range(layer + 1))
    return list(range(layer if name in ("delta", "d_weights", "d_biases") else 0, count))


def _distinct(mistakes: Iterable[Mistake]) -> list[Mistake]:
    first: dict[tuple[str, int | None, str], Mistake] = {}
    for mistake in mistakes:
        first.setdefault((mistake.code, mistake.layer, mistake.message), mistake)
    return list(first.values())


def _marks(judge: Judge, mistaken: Array | None) -> tuple[Array, Array]:
    """Which values are wrong, and which of those are only carried over."""
    exact = judge.exact.computed
    differs = ~judge.gives_digits(exact, noise=judge.noise)
    wrong = ~judge.in_band()
    if mistaken is not None:  # a difference of one digit counts where the cause accounts for it
        wrong |= differs & (np.abs(mistaken - exact) > judge.evidence.units / 2)
    wrong = wrong if wrong.any() else differs
    # A value is carried over only if going on from the typed values brings it closer.
    followed = judge.attempt(NO_MISTAKE, FOLLOWING).computed
    typed = judge.evidence.values
    closer = np.abs(followed - typed) < np.abs(exact - typed)
    carried = wrong & closer & judge.in_band(follows=True)
    carried[wrong.argmax()] = False
    return wrong, carried


def _partial_causes(judge: Judge, mistakes: list[Mistake], slips: Array) -> tuple[Cause, ...]:
    """Mistakes that each account for several of the `slips` and put nothing else wrong."""
    if slips.sum() < 3:
        return ()
    habit = FOLLOWING if len(judge.evidence.given) > 1 else EXACT
    fine = judge.is_roughly(judge.attempt(NO_MISTAKE, habit).computed)
    candidates = []
    for mistake in sorted(mistakes, key=lambda mistake: mistake.rarity):
        if judge.screen is judge or judge.evidence.goes_backward or judge.screen.mends(mistake):
            attempt = judge.attempt(mistake, habit)
            near = judge.is_roughly(attempt.computed)
            if (near & slips).sum() > 1 and (near | ~fine).all():
                candidates.append((int((near & slips).sum()), attempt))
    candidates.sort(key=lambda pair: -pair[0])

    explained = []
    for _, attempt in candidates[:_MOST_BANDS]:
        fits = judge.in_band(attempt.mistake, habit.follows)
        if (fits | slips | ~fine).all():
            explained.append(Cause(attempt.mistake, judge.attempt(attempt.mistake), fits & slips))
    causes: list[Cause] = []
    left = slips
    while explained:
        best = max(explained, key=lambda cause: np.sum(cause.explains & left))
        gained = np.sum(best.explains & left)
        # The first has to explain most of what is wrong, or any slip would do for a few.
        if gained < 2 or (not causes and 2 * gained < left.sum()):
            break
        causes.append(best)
        left = left & ~best.explains
    return tuple(causes)
