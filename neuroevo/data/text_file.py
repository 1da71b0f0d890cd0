"""The text of a data file, plain or compressed."""

import bz2
import gzip
import io
import lzma
import shutil
import zipfile
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from neuroevo.data.decoding import decode
from neuroevo.errors import InputError

MAX_BYTES, _TRUSTED_BYTES = 4 << 30, 1 << 28


def _open_zip(path: Path) -> Any:
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX")]
        if len(names) != 1:
            raise InputError(f"{path} holds {len(names)} files. Unpack it and name the one with the table.")
        return archive.open(names[0])


OPENERS: dict[str, Callable[[Path], Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open, ".zip": _open_zip}


def load_text(path: Path) -> bytes:
    """Return the file's text as UTF-8 with Unix line ends."""
    buffer = io.BytesIO()
    try:
        with OPENERS.get(path.suffix.lower(), partial(open, mode="rb"))(path) as file:
            while buffer.tell() < _TRUSTED_BYTES and buffer.write(file.read(1 << 22)):
                pass
            if buffer.tell() >= _TRUSTED_BYTES and file.seekable():  # Look ahead before filling the memory.
                file.seek(MAX_BYTES)
                if file.read(1):
                    raise InputError(f"{path} holds more than {MAX_BYTES >> 30} GB of text. Use a sample of its rows.")
                file.seek(buffer.tell())
            shutil.copyfileobj(file, buffer)
    except (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} cannot be read: {getattr(error, 'strerror', None) or error}.") from None
    if (text := decode(buffer.getvalue())) is None:
        raise InputError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252. Save it as CSV in UTF-8.")
    del buffer  # or a large file would be held three times over
    if not text or text.isspace():
        raise InputError(f"{path} is empty.")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text.replace("\0", "").encode()
