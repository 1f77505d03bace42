"""What the vehicle has measured, kept across restarts and power cuts in one file of bounded size.

The file is a header and then records, each with its length and CRC-32. The first is the filter's
state, as an `.npz`. Each later one is a batch of samples, appended as they come, so that a power
cut can tear only the last. When those grow too long the file is replaced, whole, by a new state.
"""

import io
import logging
import os
import struct
import zlib
from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np

from sspkeras_edge.errors import InputError, check_format
from sspkeras_edge.files import write_atomically
from sspkeras_edge.inference import CastFilter
from sspkeras_edge.reading import NO_TIME, Cast, Measurements
from sspkeras_edge.store.state import exclusive, file_version

log = logging.getLogger(__name__)

FORMAT_VERSION = 1
MOST_APPENDED_BYTES = 2 << 20  # 40 minutes at 16 Hz: seldom enough to spare an SD card
_MOST_LEGS = 256
_MAGIC = b"sspkeras samples"  # then a byte for the format's version
_RECORD = struct.Struct("<II")  # length, CRC-32
_SAMPLE = np.dtype(
    [
        ("sample_time", "<M8[s]"),
        *((name, "<f8") for name in ("sample_latitude", "sample_longitude", "depth")),
        *((name, "<f8") for name in ("sound_speed", "temperature", "salinity")),
    ]
)


class SampleStore:
    """The filter of a state folder. Any number of processes may read it while a service writes.

    `last_time` is that of the newest sample given to `add`, or NaT.
    """

    def __init__(self, state_dir: Path) -> None:
        self.path = state_dir / "samples" / "samples.log"
        self.filter, self.last_time = CastFilter(most_legs=_MOST_LEGS), NO_TIME
        self._load()
        self._unsaved: list[bytes] = []
        self._appended = 0
        self._ours: object = None  # the file as we left it; any other may end in a torn record
        self._needs_state = False

    def add(self, cast: Cast) -> None:
        """The next samples of the stream that `cast.source` names."""
        self._take(cast)
        columns, rows = Measurements.of([cast]), np.empty(len(cast.depth), _SAMPLE)
        for name in _SAMPLE.names or ():
            rows[name] = columns[name]
        self._unsaved.append(_record(cast.source.encode() + b"\0" + rows.tobytes()))

    def _take(self, cast: Cast) -> None:
        self.filter.add(cast)
        times = cast.time if cast.sample_time is None else cast.sample_time
        self.last_time = np.fmax(self.last_time, np.max(times))

    def add_file(self, casts: Sequence[Cast], *, keep_now: bool) -> None:
        """A file's casts. Without `keep_now` they are saved only with the next state."""
        self.filter.add(casts)
        self._needs_state |= keep_now

    def save(self) -> None:
        """Once this returns, a power cut cannot lose what was added. Raises `StateError`."""
        if not (self._unsaved or self._needs_state):
            return
        records, self._unsaved = b"".join(self._unsaved), []
        self._appended += len(records)
        whole, self._needs_state = self._needs_state, True  # if writing fails, all is written anew
        with exclusive(self.path.parent):
            changed = self._ours is None or file_version(self.path) != self._ours
            if whole or changed or self._appended > MOST_APPENDED_BYTES:
                state = io.BytesIO()
                np.savez(state, allow_pickle=False, last_time=self.last_time, **self.filter.state())
                header = _MAGIC + bytes([FORMAT_VERSION])
                write_atomically(self.path, header + _record(state.getvalue()))
                self._appended = 0
            else:
                with self.path.open("ab") as file:
                    file.write(records)
                    file.flush()
                    os.fsync(file.fileno())
            self._ours, self._needs_state = file_version(self.path), False

    def _load(self) -> None:
        try:
            content = self.path.read_bytes()
        except FileNotFoundError:
            return
        records = list(_records(content, len(_MAGIC) + 1))
        if content.startswith(_MAGIC) and len(content) > len(_MAGIC):
            check_format(content[len(_MAGIC)], FORMAT_VERSION, f"{self.path}: store")
        if not records:
            log.warning("%s is damaged, so the samples in it are not used", self.path)
            return
        arrays = dict(np.load(io.BytesIO(records[0])))
        self.last_time = arrays.pop("last_time")[()]
        try:
            self.filter = CastFilter.restore(arrays, most_legs=_MOST_LEGS)
        except InputError as error:
            raise InputError(f"{self.path}: {error}") from None
        batches = (record.partition(b"\0") for record in records[1:])
        for source, parts in groupby(batches, itemgetter(0)):
            rows = np.frombuffer(b"".join(map(itemgetter(2), parts)), _SAMPLE)
            time, north, east, *_ = rows[-1]
            columns: dict[str, Any] = {name: rows[name].copy() for name in _SAMPLE.names or ()}
            self._take(Cast(north, east, time, source=source.decode(), format="store", **columns))


def _record(content: bytes) -> bytes:
    return _RECORD.pack(len(content), zlib.crc32(content)) + content


def _records(content: bytes, start: int) -> Iterator[bytes]:
    """Up to the first that is torn. A power cut may also leave zeros, whose CRC is right."""
    while start + _RECORD.size < len(content):
        length, crc = _RECORD.unpack_from(content, start)
        start += _RECORD.size + length
        record = content[start - length : start]
        if not length or zlib.crc32(record) != crc:
            return
        yield record
