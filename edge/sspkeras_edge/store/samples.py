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
from contextlib import suppress
from functools import partial
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from sspkeras_edge.errors import InputError, check_format
from sspkeras_edge.files import atomic_path
from sspkeras_edge.inference import CastFilter
from sspkeras_edge.reading import NO_TIME, Cast, Measurements
from sspkeras_edge.store.state import exclusive, file_version

log = logging.getLogger(__name__)

FORMAT_VERSION = 1
MOST_APPENDED_BYTES = 2 << 20  # 40 minutes at 16 Hz: seldom enough to spare an SD card
_MOST_LEGS, _REPLAYED_AT_ONCE = 128, 2000
_MAGIC = b"sspkeras samples"  # then a byte for the format's version
_HEADING = struct.Struct("<II")  # of a record: its length and CRC-32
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
        record = cast.source.encode() + b"\0" + rows.tobytes()
        self._unsaved += [_heading(record), record]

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
                self._write_state()
                self._appended = 0
            else:
                with self.path.open("ab") as file:
                    file.write(records)
                    file.flush()
                    os.fsync(file.fileno())
            self._ours, self._needs_state = file_version(self.path), False

    def _write_state(self) -> None:
        state = io.BytesIO()
        np.savez(state, allow_pickle=False, last_time=self.last_time, **self.filter.state())
        content = state.getbuffer()
        with atomic_path(self.path) as scratch, scratch.open("wb") as file:
            file.writelines([_MAGIC, bytes([FORMAT_VERSION]), _heading(content), content])

    def _load(self) -> None:
        with suppress(FileNotFoundError), self.path.open("rb") as file:
            header = file.read(len(_MAGIC) + 1)
            if header[:-1] == _MAGIC:
                check_format(header[-1], FORMAT_VERSION, f"{self.path}: store")
            if self._restore(_read_record(file)):
                self._replay(iter(partial(_read_record, file), b""))
            else:
                log.warning("%s is damaged, so the samples in it are not used", self.path)

    def _restore(self, state: bytes) -> bool:
        if state:
            arrays = dict(np.load(io.BytesIO(state)))
            self.last_time = arrays.pop("last_time")[()]
            try:
                self.filter = CastFilter.restore(arrays, most_legs=_MOST_LEGS)
            except InputError as error:
                raise InputError(f"{self.path}: {error}") from None
        return bool(state)

    def _replay(self, records: Iterator[bytes]) -> None:
        batches = (record.partition(b"\0") for record in records)
        for source, parts in groupby(batches, itemgetter(0)):
            samples = np.frombuffer(b"".join(map(itemgetter(2), parts)), _SAMPLE)
            for rows in np.array_split(samples, len(samples) // _REPLAYED_AT_ONCE + 1):
                time, north, east, *_ = rows[-1]
                columns: dict[str, Any] = {name: rows[name].copy() for name in _SAMPLE.names or ()}
                self._take(Cast(north, east, time, source=source.decode(), **columns))


def _heading(content: bytes | memoryview) -> bytes:
    return _HEADING.pack(len(content), zlib.crc32(content))


def _read_record(file: BinaryIO) -> bytes:
    """Nothing at the end, for one that is torn, or for the zeros that a power cut may leave."""
    heading = file.read(_HEADING.size)
    if len(heading) < _HEADING.size:
        return b""
    content = file.read(min(_HEADING.unpack(heading)[0], os.fstat(file.fileno()).st_size))
    return content if _heading(content) == heading else b""
