"""Sizes and threads for running many rows."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from importlib.util import find_spec

import numpy as np

from nncli.engine import Array
from nncli.engine.forward import Product
from nncli.engine.network import Network

_CACHED_VALUES = 2**19
# Multiply-adds in one product, from which it is worth a second thread, and BLAS's own threads.
_WORTH_SHARING, _WORTH_BLAS_THREADS = 6 * 10**6, 2 * 10**8


def rows_at_once(network: Network) -> int:
    """Few enough for a trace to stay in the cache, and enough for products to run at speed."""
    return max(128, _CACHED_VALUES // sum(network.sizes))


@contextmanager
def fast_product(network: Network, rows: int) -> Iterator[Product]:
    """The matrix product for batches of `rows`.

    BLAS's threads spin while they wait, so on a busy machine they make a small product ten times
    slower. A middling one is shared with one thread that sleeps instead.
    """
    largest = rows * max(layer.weights.size for layer in network.layers)
    if largest >= _WORTH_BLAS_THREADS or not find_spec("threadpoolctl"):  # of the extra `data`
        yield np.matmul
        return
    from threadpoolctl import threadpool_limits

    def shared(left: Array, right: Array) -> Array:
        out = np.empty((len(left), right.shape[1]), np.result_type(left, right))
        if left.size * right.shape[1] < _WORTH_SHARING:
            return np.matmul(left, right, out)
        cut = right.shape[1] * 9 // 16  # the other thread has to wake first, so it gets less
        rest = pool.submit(_quiet_product, left, right[:, cut:], out[:, cut:])
        np.matmul(left, right[:, :cut], out[:, :cut])
        rest.result()
        return out

    with threadpool_limits(1, user_api="blas"), ThreadPoolExecutor(1) as pool:
        yield shared if largest >= _WORTH_SHARING else np.dot  # which is quicker to call


_quiet_product = np.errstate(all="ignore")(np.matmul)  # each thread has its own error state
