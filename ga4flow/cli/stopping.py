"""Makes every signal that ends a command act as Ctrl-C does, so that the command cleans up."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager

_SIGNALS = [each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP", "SIGQUIT")]


class Stopped(KeyboardInterrupt):
    """A signal other than Ctrl-C's came."""

    def __init__(self, number: int) -> None:
        self.number = number


@contextmanager
def stopping_on_signals() -> Iterator[None]:
    """Raises Stopped at the first signal. One that is ignored, as under nohup, stays ignored."""
    ours = [each for each in _SIGNALS if signal.getsignal(each) == signal.SIG_DFL]
    came: list[int] = []

    def stop(number: int, _frame: object) -> None:
        # A terminal that closes sends two, and the second would cut the cleaning short.
        while ours:
            signal.signal(ours.pop(), signal.SIG_IGN)
        came.append(number)
        raise Stopped(number)

    for each in ours:
        signal.signal(each, stop)
    try:
        yield
    except (KeyboardInterrupt, RuntimeError) as error:
        # DuckDB drops what a signal raises during a query, and raises an error of its own.
        if came:
            raise Stopped(came[0]) from error
        if str(error) == "Query interrupted":
            raise KeyboardInterrupt from error
        raise
    finally:
        for each in ours:
            signal.signal(each, signal.SIG_DFL)
