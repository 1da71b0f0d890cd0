"""Standard output and error that outlast their reader: a closed pipe, or a terminal that has gone."""

import errno
import io
import os
import stat
import sys
from typing import Any

_READER_GONE = errno.EPIPE, errno.ECONNRESET, errno.EIO, errno.EINVAL
"""From a pipe, a socket, a terminal, and a pipe on Windows."""


def outlast_readers() -> None:
    """For the rest of this process, drop what is printed once nobody can read it."""
    # A descriptor that was closed from the start would go to the next file that is opened, and stray output with it.
    while (spare := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(spare, True)
    os.close(spare)
    sys.stdout, sys.stderr = _lasting(sys.stdout), _lasting(sys.stderr)


def _lasting(stream: Any) -> Any:
    if stream is None:
        return open(os.devnull, "w", encoding="utf-8")  # noqa: PTH123
    if stream not in (sys.__stdout__, sys.__stderr__) or stat.S_ISREG(os.fstat(stream.fileno()).st_mode):
        return stream  # An error in writing a file is a loss, and must be told.
    stream.flush()
    raw = _Outlet(getattr(stream.buffer, "raw", stream.buffer))
    unbuffered = stream.line_buffering or stream.write_through
    return io.TextIOWrapper(io.BufferedWriter(raw), stream.encoding, stream.errors, line_buffering=unbuffered)


class _Outlet(io.RawIOBase):
    """Writes to `raw` until its reader has gone, and from then on to the null device."""

    def __init__(self, raw: Any) -> None:
        self._raw, self.name = raw, raw.name

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self._raw.fileno()

    def isatty(self) -> bool:
        return self._raw.isatty()

    def write(self, data: Any) -> int:
        try:
            return self._raw.write(data)
        except OSError as error:
            if error.errno not in _READER_GONE:
                raise
        null = os.open(os.devnull, os.O_WRONLY)
        os.dup2(null, self.fileno())  # Compiled code and later child processes write there too.
        os.close(null)
        return len(data)
