import threading
from contextlib import closing

import numpy as np
import pytest

from nncli.engine.activations import LINEAR
from nncli.engine.network import Layer, Network
from nncli.engine.threads import Helper, threads_for


def test_a_product_shared_between_threads_is_the_product():
    rng = np.random.default_rng(0)
    x, weights = rng.normal(size=(130, 701)), rng.normal(size=(99, 701))
    running = threading.active_count()
    with threads_for(Network((Layer(weights, None, LINEAR),)), len(x)) as threads:
        assert threads.helper
        product = threads.matmul(x, weights.T)
    assert product == pytest.approx(np.einsum("ik,jk", x, weights), abs=1e-11)
    assert threading.active_count() == running


@pytest.mark.parametrize("jobs", [(int, lambda: 1 / 0), (lambda: 1 / 0, int)])
def test_either_jobs_error_is_raised_and_leaves_no_stale_result(jobs):
    with closing(Helper()) as helper:
        with pytest.raises(ZeroDivisionError):
            helper.together(*jobs)
        assert helper.together(lambda: 1, lambda: 2) == (1, 2)


def test_the_helper_overflows_in_silence():
    with closing(Helper()) as helper:
        assert helper.together(int, lambda: np.exp(np.array(1e3)))[1] == np.inf
