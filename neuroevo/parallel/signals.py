"""Turning Ctrl-C, SIGTERM and SIGHUP into a request to stop."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

FROM_TERMINAL = tuple(number for number in signal.Signals if number.name in ("SIGINT", "SIGHUP"))
"""What a terminal sends to all of a job's processes, on Ctrl-C and when it goes. Windows has no SIGHUP."""


class Interruption:
    """Called, it says whether a signal has come."""

    signal: int | None = None

    def __call__(self) -> bool:
        return self.signal is not None

    def pass_on(self) -> None:
        """Let the signal, if one came, do what it would have done."""
        if self.signal is not None:
            signal.raise_signal(self.signal)


@contextmanager
def deferred(*signals: signal.Signals) -> Iterator[Interruption]:
    """Note the signals and do not act on them, until the block ends. A second Ctrl-C is not put off."""
    interruption = Interruption()

    def note(number: int, _: FrameType | None) -> None:
        if interruption() and number == signal.SIGINT:
            raise KeyboardInterrupt
        interruption.signal = number

    in_main_thread = threading.current_thread() is threading.main_thread()
    heeded = [number for number in signals if in_main_thread and signal.getsignal(number) not in (signal.SIG_IGN, None)]
    before = {number: signal.signal(number, note) for number in heeded}
    try:
        yield interruption
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
