import numpy as np
import pytest

from nncli.engine.activations import LINEAR
from nncli.engine.bulk import fast_product
from nncli.engine.network import Layer, Network


def test_a_product_shared_between_threads_is_the_product():
    rng = np.random.default_rng(0)
    x, weights = rng.normal(size=(130, 701)), rng.normal(size=(99, 701))
    with fast_product(Network((Layer(weights, None, LINEAR),)), len(x)) as matmul:
        assert matmul(x, weights.T) == pytest.approx(np.einsum("ik,jk", x, weights), abs=1e-11)
