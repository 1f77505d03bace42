"""Where the vehicle is and what the time is, carried on from the last fix."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from sspkeras_edge.errors import InputError
from sspkeras_edge.geo import Position
from sspkeras_edge.link.nmea import Fix
from sspkeras_edge.store.clock import Now, uptime
from sspkeras_edge.store.inbox import Inbox
from sspkeras_edge.store.state import read_note, write_note

_SAVE_SECONDS = 600  # seldom enough to spare an SD card


class KnownPosition(NamedTuple):
    """`age` is seconds since the fix: None if that is unknown, 0 for a position that was typed."""

    latitude: float
    longitude: float
    age: float | None


class Navigation:
    """One thread gives it fixes while others read it, so each fact is replaced whole."""

    def __init__(self, inbox: Inbox, position: Position | None, time: np.datetime64 | None) -> None:
        self._inbox, self._typed_position = inbox, position
        self._note = inbox.state_dir / "notes" / "position.json"
        self._fix: tuple[float, float, float] | None = None  # latitude, longitude, uptime
        self._time = None if time is None else (time, uptime())
        self._time_from_fix = False
        self._saved_at: float | None = None

    def update(self, fix: Fix) -> None:
        moment = uptime()
        if fix.position:
            self._fix = (*fix.position, moment)
        if fix.time is not None:
            expected = self.known_time() if self._time_from_fix else None
            if expected is None or abs(fix.time - expected) > np.timedelta64(_SAVE_SECONDS, "s"):
                self._saved_at = None
            self._time, self._time_from_fix = (fix.time, moment), True

    def known_time(self) -> np.datetime64 | None:
        """The time, if a fix or the operator has vouched for it."""
        if self._time is None:
            return None
        time, moment = self._time
        return time + int(uptime() - moment)

    def now(self) -> Now:
        known = self.known_time()
        return self._inbox.now() if known is None else Now(known)

    def position(self) -> KnownPosition:
        if self._fix:
            latitude, longitude, moment = self._fix
            return KnownPosition(latitude, longitude, uptime() - moment)
        if self._typed_position:
            return KnownPosition(*self._typed_position, 0)
        if note := read_note(self._note):
            now = self.now()
            age = int(now.time.astype(int)) - note["seconds"]
            return KnownPosition(
                note["latitude"], note["longitude"], None if now.guessed or age < 0 else age
            )
        raise InputError("no position yet: there has been no NMEA fix, and no --at")

    def save(self) -> None:
        """Now and then, keep the last fix and the time for after a power cut."""
        if not self._fix or (self._saved_at and uptime() - self._saved_at < _SAVE_SECONDS):
            return
        self._saved_at = uptime()
        with suppress(OSError, InputError):
            time, (latitude, longitude, moment) = self.now().time, self._fix
            if self._time_from_fix:
                self._inbox.set_time(time)
            seconds = int(time.astype(int)) - int(uptime() - moment)
            write_note(self._note, latitude=latitude, longitude=longitude, seconds=seconds)
