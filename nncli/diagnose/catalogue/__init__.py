"""The mistakes that people make, each as a change to how the one engine runs."""

from collections.abc import Iterator

from nncli.diagnose.attempt import Mistake
from nncli.diagnose.catalogue.backward import backward_mistakes
from nncli.diagnose.catalogue.forward import forward_mistakes
from nncli.diagnose.catalogue.precision import precision_mistakes
from nncli.diagnose.catalogue.scope import Scope, readings
from nncli.diagnose.catalogue.terms import term_slips
from nncli.diagnose.judge import Judge


def catalogue(judge: Judge, scope: Scope) -> Iterator[Mistake]:
    for mistake in (*forward_mistakes(scope), *term_slips(judge, scope)):
        yield from readings(mistake, judge.evidence)
    yield from precision_mistakes(judge)
    if judge.evidence.goes_backward:
        yield from backward_mistakes(scope)
