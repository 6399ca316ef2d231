"""Whether the exercise, done with some mistake or with none, gives the values that were typed."""

from functools import cache, cached_property, partial
from typing import NamedTuple

import numpy as np

from nncli.diagnose import habits
from nncli.diagnose.attempt import EXACT, NO_MISTAKE, Attempt, Habit, Mistake
from nncli.diagnose.evidence import FORWARD, Evidence
from nncli.engine import Array
from nncli.engine.lesson import Lesson

HAND_SIZED = 5_000  # multiplications; nobody rounds the intermediates of more than these
_SCREENED_ROWS = 4
_ROUNDING_SAMPLES = 12
_NOISE_SAMPLES = 4


class Tolerance(NamedTuple):
    """`--atol` and `--rtol`, which take the place of all reasoning from digits."""

    absolute: float
    relative: float


class Judge:
    def __init__(self, lesson: Lesson, evidence: Evidence, tolerance: Tolerance | None) -> None:
        self.lesson, self.evidence, self.tolerance = lesson, evidence, tolerance
        self.attempt = partial(Attempt, lesson, evidence)
        self.exact = self.attempt()
        self.by_hand = (
            lesson.network.parameters * len(lesson.inputs) <= HAND_SIZED and not tolerance
        )
        self._decimals = cache(partial(habits.working_decimals, evidence))

    def gives_digits(
        self, computed: Array, truncates: bool = False, noise: Array | float = 0
    ) -> Array:
        if self.tolerance:
            allowed = self.tolerance.absolute + self.tolerance.relative * np.abs(computed)
            close: Array = np.abs(computed - self.evidence.values) <= allowed + 1e-15 * np.abs(
                computed
            )
            return close
        test = self.evidence.cut_from if truncates else self.evidence.rounded_from
        return test(computed, noise)

    def replays_needed(self, mistake: Mistake) -> int | None:
        """How many ways of rounding it takes to give every typed digit. 0 is exact work."""
        computed = self.computed(mistake)
        for tries, truncates in enumerate((False, True)):
            if self.gives_digits(computed, truncates).all():
                return tries
        ways = habits.hand_habits(self.evidence, mistake is NO_MISTAKE) if self.by_hand else ()
        for tries, habit in enumerate(ways, 2):
            if self.gives_digits(self.attempt(mistake, habit).computed, habit.truncates).all():
                return tries
        return None

    def within_noise(self, mistake: Mistake) -> bool:
        """Whether float32 arithmetic gives the typed digits."""
        computed = self.computed(mistake)
        return any(self.gives_digits(computed, cut, self.noise).all() for cut in (False, True))

    def computed(self, mistake: Mistake) -> Array:
        return (self.exact if mistake is NO_MISTAKE else self.attempt(mistake)).computed

    def in_band(self, mistake: Mistake = NO_MISTAKE, follows: bool = False) -> Array:
        """Where the typed values lie within what rounding and noise can make of an attempt.

        With `follows`, each value is judged from the typed values before it.
        """
        centre = self.attempt(mistake, habits.FOLLOWING if follows else EXACT).computed
        if self.tolerance:
            return self.gives_digits(centre)
        low, high = self._spread(mistake, centre, follows)
        noise = self.noise if mistake is NO_MISTAKE else self._noise_of(mistake)
        closest = np.clip(self.evidence.values, low - noise, high + noise)
        # Digits cut off in the last step: the band covers those of the working precision.
        return self.gives_digits(closest) | self.gives_digits(centre, True, noise)

    def fits_band(self, mistake: Mistake = NO_MISTAKE) -> bool:
        if self.in_band(mistake).all():
            return True
        lists_working = self.by_hand and len(self.evidence.given) > 1
        return lists_working and bool(self.in_band(mistake, follows=True).all())

    def is_near(self, mistake: Mistake) -> bool:
        """A quick, generous first test, on the cheapest evidence that can rule a mistake out."""
        screen = self.screen
        if screen is not self and screen.evidence.given:
            forward = NO_MISTAKE if mistake.backward else mistake
            if not screen.is_near(forward):
                return False
            if not self.evidence.goes_backward:
                return True
        return bool(self.is_roughly(self.computed(mistake), mistake.epsilon).all())

    def mends(self, mistake: Mistake) -> bool:
        """Whether a mistake accounts for any value that is far off."""
        mended = self.is_roughly(self.attempt(mistake).computed)
        return bool((mended & ~self.is_roughly(self.exact.computed)).any())

    def misfit(self, computed: Array) -> float:
        return float(np.max(np.abs(computed - self.evidence.values) / (self.reach + 1e-300)))

    def is_roughly(self, computed: Array, epsilon: float = 0) -> Array:
        size = np.abs(self.evidence.values)
        return self.gives_digits(computed, noise=self.reach + (size + size.mean()) * 100 * epsilon)

    @cached_property
    def screen(self) -> "Judge":
        """The judge of the forward values of a few rows, the wrong ones first."""
        if not self.evidence.goes_backward and len(self.lesson.inputs) <= _SCREENED_ROWS:
            return self
        lesson, evidence = self.lesson._replace(targets=None), self.evidence.only(FORWARD)
        if evidence.given and len(lesson.inputs) > _SCREENED_ROWS:
            whole = Judge(lesson, evidence, self.tolerance) if self.evidence.goes_backward else self
            wrong = evidence.rows_of(~whole.is_roughly(whole.exact.computed))
            slightly = evidence.rows_of(~whole.gives_digits(whole.exact.computed))
            rows = [
                *wrong[:_SCREENED_ROWS],
                *slightly[:_SCREENED_ROWS],
                *evidence.rows_of(slice(1)),
            ]
            chosen = np.array(list(dict.fromkeys(rows))[:_SCREENED_ROWS])
            lesson = lesson._replace(inputs=lesson.inputs[chosen])
            evidence = evidence.only(FORWARD, chosen)
        return Judge(lesson, evidence, self.tolerance)

    @cached_property
    def reach(self) -> Array:
        """A generous bound on how far rounding and noise move each value, mistake or none."""
        low, high = self._spread(NO_MISTAKE, self.exact.computed, follows=False)
        # A mistake may steepen the network, or wake a ReLU that hid the rounding before it.
        spread = high - low + (high - low).mean()
        reach: Array = 1.5 * spread + 2 * self.evidence.units + 4 * self.noise
        return reach

    @cached_property
    def noise(self) -> Array:
        """How far float32 arithmetic may move each value."""
        return self._noise_of(NO_MISTAKE)

    def _noise_of(self, mistake: Mistake) -> Array:
        centre = self.computed(mistake)
        ways = [habits.noisy(mistake.epsilon, seed) for seed in range(_NOISE_SAMPLES)]
        moved = [np.abs(self.attempt(mistake, habit).computed - centre) for habit in ways]
        # A step that noise tips over is a wrong answer all the same.
        largest = np.minimum(np.max(moved, axis=0), 1e5 * mistake.epsilon * (1 + np.abs(centre)))
        noise: Array = np.nan_to_num(3 * largest + 2 * mistake.epsilon * np.abs(centre))
        return noise

    def _spread(self, mistake: Mistake, centre: Array, follows: bool) -> tuple[Array, Array]:
        """The least and the most that rounding by hand makes of each value."""
        if not self.by_hand or self.evidence.decimals() > 12:
            return centre, centre
        ways: list[Habit] = [
            habits.either_way(self._decimals, seed, follows) for seed in range(_ROUNDING_SAMPLES)
        ]
        samples = [centre, *(self.evidence.gather(self.attempt(mistake, way).kept) for way in ways)]
        return np.fmin.reduce(samples), np.fmax.reduce(samples)
