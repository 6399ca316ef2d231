"""A progress bar on standard error, for work that turns out to be long."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

_PATIENCE, _PAUSE = 0.5, 0.1  # seconds before the bar appears, and between its moves


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[float], None]]:
    """Takes the share of the work that is done. It shows on a terminal only, until the end."""
    due = time.monotonic() + _PATIENCE
    watched = bool(sys.stderr) and sys.stderr.isatty()

    @cache
    def bar() -> Callable[[float], None]:
        from rich.console import Console
        from rich.progress import Progress

        shown = Progress(console=Console(stderr=True), transient=True, auto_refresh=False)
        task = shown.add_task(label, total=1)
        stack.enter_context(shown)
        return lambda done: shown.update(task, completed=done, refresh=True)

    def advance(done: float) -> None:
        nonlocal due
        if watched and time.monotonic() > due:
            bar()(done)
            due = time.monotonic() + _PAUSE

    with ExitStack() as stack:
        yield advance
