"""Sizes and threads for running many rows."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

from nncli.engine.network import Network

_CACHED_VALUES = 2**19
_WORTH_THREADS = 10**8  # multiply-adds in one product


def rows_at_once(network: Network) -> int:
    """Few enough for a trace to stay in the cache, and enough for products to run at speed."""
    return max(128, _CACHED_VALUES // sum(network.sizes))


def suitable_threads(network: Network, rows: int) -> AbstractContextManager[Any]:
    """One BLAS thread for small products, which more would slow down, on a busy machine badly."""
    if rows * max(layer.weights.size for layer in network.layers) >= _WORTH_THREADS:
        return nullcontext()
    from threadpoolctl import threadpool_limits

    limit: AbstractContextManager[Any] = threadpool_limits(1, user_api="blas")
    return limit
