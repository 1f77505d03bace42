"""The vehicle's store of packets: bounded, crash-safe, and the same in any order of arrival."""

import math
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sspkeras_edge.errors import InputError, check_format
from sspkeras_edge.files import write_atomically
from sspkeras_edge.geo import check_position, wrap_longitude
from sspkeras_edge.inference import OLDEST_DAYS, REACH, SIDE, STALE_DAYS, SurfaceGrid, cut_square
from sspkeras_edge.link.cast_coder import NO_CASTS, SPEEDS, WIDTH, as_casts
from sspkeras_edge.link.checksum import CHECKSUM_BYTES, checksum, read_key
from sspkeras_edge.link.packet import Header, Packet, Period, decode
from sspkeras_edge.reading import Cast
from sspkeras_edge.store.clock import Now, best_time, remember_time
from sspkeras_edge.store.state import exclusive
from sspkeras_edge.times import DAY, DAY_SECONDS, Time, parse_time, unix_seconds

FORMAT_VERSION = 1
MOST_PACKETS = 64  # more than the 50 that a gateway queues
_MAGIC = b"sspkeras inbox"  # then a byte for the format's version


class _Entry(NamedTuple):
    """A stored packet. Its name holds its header, so that only useful files are ever opened."""

    path: Path
    header: Header

    def rank(self, field: int = 0) -> tuple[float, int, str]:
        """Higher is better: newer, then finer. The name makes the order total."""
        return self.header.periods[field].middle, -self.header.step, self.path.name

    def covers(self, other: "_Entry") -> bool:
        mine, theirs = self.header, other.header
        spare = mine.side - theirs.side
        return (
            0 <= theirs.south - mine.south <= spare
            and wrap_longitude(theirs.west - mine.west, west=0) <= spare
            and len(mine.periods) >= len(theirs.periods)
        )


class Inbox:
    """The packets under `state_dir`. Any number of processes may read and receive at once.

    Parameters
    ----------
    state_dir : str or pathlib.Path
        The vehicle's state folder. It is made when the first packet is stored.
    key : bytes, optional
        The key shared with the shore. By default the text in `state_dir/key`, or else in
        $SSPKERAS_KEY. With a key, only packets made with it are taken.

    Examples
    --------
    >>> from sspkeras_edge import Estimator
    >>> inbox = Inbox("state")
    >>> print(inbox.receive(bytes.fromhex("22802817a18259582c12f776")))
    SST of 2026-02-01, 5 x 5 cells over -23,-18,78,83 (S,N,W,E)
    >>> where = -20.3, 80.4, "2026-02-02"
    >>> sst, sea_level = inbox.surface_at(*where)
    >>> print(Estimator().estimate(*where, sst=sst, sea_level=sea_level).status)
    ok
    """

    def __init__(self, state_dir: str | Path, *, key: bytes | None = None) -> None:
        self.state_dir, self._key = Path(state_dir), key
        self._folder = self.state_dir / "packets"
        self._time_file = self.state_dir / "notes" / "time.json"

    @property
    def key(self) -> bytes | None:
        file = self.state_dir / "key"
        return self._key or read_key(file if file.exists() or file.is_symlink() else None)

    def receive(self, content: bytes, time: Time | None = None) -> Packet:
        """Check a message and store it; once this returns, a power cut cannot lose it.

        A damaged or foreign message raises `InputError`, and changes nothing.

        Parameters
        ----------
        content : bytes
            The message, as `sspkeras pack` made it.
        time : str, datetime.datetime or numpy.datetime64, optional
            The time now, UTC, only if it is known to be right: a packet from its future is refused.
        """
        packet = decode(content, self.key)
        known = None if time is None else parse_time(time)
        if known is not None:
            for period in packet.header.periods:
                if period.start > known + DAY:
                    raise InputError(f"the packet is dated {period}, but the time is {known}")
        name = f"{packet.header.to_bytes().hex()}-{content[-CHECKSUM_BYTES:].hex()}.cells"
        # Decoded cells are kept beside the message, so that a cold estimate decodes nothing.
        record = _MAGIC + bytes([FORMAT_VERSION]) + packet.values.astype("<f4").tobytes()
        if packet.header.has_casts:
            record += bytes([len(packet.casts)]) + packet.casts.astype("<i4").tobytes()
        record += content + checksum(record + content, None)
        with exclusive(self._folder):
            path = self._folder / name
            if not path.exists() or path.read_bytes() != record:
                write_atomically(path, record)
            if known is not None:
                remember_time(self._time_file, known, from_fix=False)
            self._trim(self.now().time if known is None else known)
        return packet

    def set_time(self, time: Time) -> None:
        """Give the time of a GPS fix, which `now` then prefers to the wall clock.

        Parameters
        ----------
        time : str, datetime.datetime or numpy.datetime64
            The time now, UTC.
        """
        remember_time(self._time_file, parse_time(time), from_fix=True)

    def now(self) -> Now:
        """The best time to be had when none is given, even after the clock was lost.

        Estimate at its `time`, and pass the profile through its `qualify`, which turns `ok` into
        `stale` if the time was `guessed`.
        """
        return best_time(
            self._time_file, {e.header.periods[0].start: e.path for e in self._entries()}
        )

    def surface_at(
        self, latitude: float, longitude: float, time: Time
    ) -> tuple[SurfaceGrid | None, SurfaceGrid | None]:
        """SST and sea level around a position: each cell's newest value not dated after `time`.

        A grid bears the date of its oldest cell. So that a fresh one stays fresh, gaps are filled
        only from packets nearly as new. Each is None where there is no value.

        Parameters
        ----------
        latitude, longitude : float
            Degrees north and east.
        time : str, datetime.datetime or numpy.datetime64
            UTC.
        """
        check_position(latitude, longitude)
        corner = math.floor(latitude) - REACH, int(wrap_longitude(math.floor(longitude) - REACH))
        day, entries = unix_seconds(parse_time(time)) / DAY_SECONDS, self._entries()
        sst, sea_level = (
            _merge(_windows(entries, field, *corner, day), *corner, day) for field in (0, 1)
        )
        return sst, sea_level

    def casts(self) -> list[Cast]:
        """Those that packets have carried, each once, to give to an estimate as `casts`."""
        entries = sorted(self._entries(), key=_Entry.rank)
        stored = (_read(entry) for entry in entries if entry.header.has_casts)
        rows = {row[:SPEEDS].tobytes(): row for packet in stored if packet for row in packet.casts}
        return as_casts(np.array(list(rows.values())))

    def headers(self) -> list[Header]:
        """What the store holds, oldest first."""
        return [entry.header for entry in sorted(self._entries(), key=_Entry.rank)]

    def _entries(self) -> list[_Entry]:
        entries = []
        with suppress(FileNotFoundError):
            for path in self._folder.iterdir():
                with suppress(ValueError):  # not one of ours
                    header = Header.parse(bytes.fromhex(path.name.partition("-")[0]))
                    entries.append(_Entry(path, header))
        return entries

    def _trim(self, time: np.datetime64) -> None:
        """Packets dated after `time` have their own allowance, so that neither a wrong date nor a
        wrong clock can push out good data."""
        entries = sorted(self._entries(), key=_Entry.rank)
        for ahead in (False, True):
            pool = [e for e in entries if (e.header.periods[0].start > time) == ahead]
            while len(pool) > MOST_PACKETS:
                covered = (e for i, e in enumerate(pool) if any(n.covers(e) for n in pool[i + 1 :]))
                useless = next(covered, pool[0])
                useless.path.unlink(missing_ok=True)
                pool.remove(useless)


def _windows(
    entries: list[_Entry], field: int, south: int, west: int, day: float
) -> Iterator[tuple[Period, np.ndarray]]:
    """Each packet's part of the stencil whose corner is given, newest first."""
    holding = (entry for entry in entries if field < len(entry.header.periods))
    for entry in sorted(holding, key=lambda entry: entry.rank(field), reverse=True):
        header = entry.header
        period = header.periods[field]
        if not period.first_day <= day <= period.first_day + period.days + OLDEST_DAYS:
            continue
        row, column = south - header.south, wrap_longitude(west - header.west, west=-SIDE)
        overlaps = -SIDE < row < header.side and -SIDE < column < header.side
        if overlaps and (packet := _read(entry)):
            yield period, cut_square(packet.values, field, row, column, SIDE)


def _read(entry: _Entry) -> Packet | None:
    """None if another process has just dropped the file, or the disk has damaged it."""
    try:
        record = entry.path.read_bytes()
    except FileNotFoundError:
        return None
    content, check = record[:-CHECKSUM_BYTES], record[-CHECKSUM_BYTES:]
    if not content.startswith(_MAGIC) or check != checksum(content, None):
        return None
    check_format(record[len(_MAGIC)], FORMAT_VERSION, f"{entry.path}: store")
    shape = len(entry.header.periods), entry.header.side, entry.header.side
    values = np.frombuffer(record, "<f4", math.prod(shape), len(_MAGIC) + 1).reshape(shape)
    end, casts = len(_MAGIC) + 1 + values.nbytes, NO_CASTS
    if entry.header.has_casts:
        casts = np.frombuffer(record, "<i4", record[end] * WIDTH, end + 1).reshape(-1, WIDTH)
    return Packet(entry.header, values, casts)


def _merge(
    windows: Iterator[tuple[Period, np.ndarray]], south: int, west: int, day: float
) -> SurfaceGrid | None:
    cells = np.full((SIDE, SIDE), np.nan, np.float32)
    newest = oldest = None  # from the first packet with a value in or beside the position's cell
    for period, window in windows:
        if newest and period.middle < newest.middle - STALE_DAYS:
            break
        if newest and (period.days != newest.days or _stale(period, day) != _stale(newest, day)):
            continue
        gaps = np.isnan(cells) & np.isfinite(window)
        cells[gaps] = window[gaps]
        if gaps.any() and np.isfinite(cells[1:-1, 1:-1]).any():
            newest, oldest = newest or period, period
    if oldest is None:
        return None
    return SurfaceGrid(south, west, cells[None], np.array([oldest.start]), np.array([oldest.end]))


def _stale(period: Period, day: float) -> bool:
    return day - (period.first_day + period.days) > STALE_DAYS
