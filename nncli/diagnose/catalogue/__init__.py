"""The mistakes that people make, each as a change to how the one engine runs."""

from collections.abc import Iterator

from nncli.diagnose.attempt import Mistake
from nncli.diagnose.catalogue.backward import backward_mistakes
from nncli.diagnose.catalogue.forward import forward_mistakes
from nncli.diagnose.catalogue.precision import precision_mistakes
from nncli.diagnose.catalogue.scope import Scope, readings
from nncli.diagnose.catalogue.terms import term_slips
from nncli.diagnose.sieve import Sieve

__all__ = ["Scope", "catalogue", "precision_mistakes"]


def catalogue(sieve: Sieve, scope: Scope) -> Iterator[Mistake]:
    """Every mistake but those of precision that the given values leave open."""
    evidence = sieve.judge.evidence
    for mistake in filter(sieve.is_open, (*forward_mistakes(scope), *term_slips(sieve, scope))):
        yield from readings(mistake, evidence)
    if evidence.goes_backward:
        yield from filter(sieve.is_open, backward_mistakes(scope))
