"""The threads that multiply, when there are many rows to run."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import cache
from importlib.util import find_spec
from queue import SimpleQueue
from threading import Thread
from typing import Literal, NamedTuple

import numpy as np

from nncli.engine import Array
from nncli.engine.forward import Product
from nncli.engine.network import Network

# Multiply-adds in one product.
_WORTH_WARMING = 2 * 10**6
WORTH_SHARING = 6 * 10**6
_WORTH_BLAS_THREADS = 2 * 10**8

Job = Callable[[], Array]
_dot: Product = np.ndarray.dot  # the quickest product to call


class Helper:
    """A second thread. A job reaches it in a third of the time that an executor's would take."""

    def __init__(self) -> None:
        self._jobs: SimpleQueue[tuple[Job, SimpleQueue[Array | Exception]] | None] = SimpleQueue()
        self._thread = Thread(target=self._serve, daemon=True)
        self._thread.start()

    def together(self, ours: Job, theirs: Job) -> tuple[Array, Array]:
        """The results of two jobs that run at once."""
        reply: SimpleQueue[Array | Exception] = SimpleQueue()
        self._jobs.put((theirs, reply))
        first, second = ours(), reply.get()
        if isinstance(second, Exception):
            raise second
        return first, second

    def matmul(self, left: Array, right: Array) -> Array:
        if left.size * right.shape[1] < WORTH_SHARING:
            return _dot(left, right)
        out = np.empty((len(left), right.shape[1]), np.result_type(left, right))
        cut = our_share(right.shape[1])
        self.together(
            lambda: np.matmul(left, right[:, :cut], out[:, :cut]),
            lambda: np.matmul(left, right[:, cut:], out[:, cut:]),
        )
        return out

    def close(self) -> None:
        self._jobs.put(None)
        self._thread.join()

    @np.errstate(all="ignore")  # each thread has its own error state
    def _serve(self) -> None:
        for job, reply in iter(self._jobs.get, None):
            try:
                reply.put(job())
            except Exception as error:
                reply.put(error)


def our_share(count: int) -> int:
    """Over half, as the helper has to wake first."""
    return count * 17 // 32


class Threads(NamedTuple):
    matmul: Product
    helper: Helper | None = None


BLAS_THREADS = Threads(np.matmul)


@contextmanager
def threads_for(network: Network, rows: int) -> Iterator[Threads]:
    """The quickest arrangement for batches of `rows`.

    BLAS's threads spin while they wait, so on a busy machine they make a small product ten times
    slower. A middling one is shared with one thread that sleeps instead.
    """
    largest = rows * max(layer.weights.size for layer in network.layers)
    if largest >= _WORTH_BLAS_THREADS or not find_spec("threadpoolctl"):  # of the extra `data`
        yield BLAS_THREADS
        return
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1, user_api="blas"):
        if largest < WORTH_SHARING:
            if largest >= _WORTH_WARMING:
                _warm_up("alone")
            yield Threads(_dot)
            return
        with closing(Helper()) as helper:
            helper.together(lambda: _warm_up("ours"), lambda: _warm_up("theirs"))
            yield Threads(helper.matmul, helper)


@cache  # buffers last as long as the process
def _warm_up(thread: Literal["alone", "ours", "theirs"]) -> Array:
    """Until a large product has filled OpenBLAS's buffer, small ones can take twice as long."""
    square = np.ones((512, 512), np.float32)
    return np.asarray((square @ square)[0, 0])
