"""Where the vehicle is and what the time is, carried on from the last fix, and across restarts."""

import logging
import threading
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from sspkeras_edge import times
from sspkeras_edge.errors import InputError
from sspkeras_edge.geo import Position, distance_km
from sspkeras_edge.link.nmea import Fix
from sspkeras_edge.store import clock
from sspkeras_edge.store.clock import Now
from sspkeras_edge.store.inbox import Inbox
from sspkeras_edge.store.state import read_note, write_note

log = logging.getLogger(__name__)

_SAVE_SECONDS = 600  # seldom enough to spare an SD card
_FAR_KM = 2.0  # from the saved fix: a new one is saved at once
_UNDER_SECONDS = 15  # with no satellite fix: the vehicle may be below the surface water
_DIVE_SECONDS = 60  # with no satellite fix: the next one is a surfacing
# GPS counts weeks in ten bits, so an old receiver's date falls back by this much.
_ROLLOVER = 1024 * 7 * times.DAY
_SURELY_ROLLED_OVER = np.datetime64("2010-01-01T00:00:00")
_SAME_DATE = 60 * times.DAY


class KnownPosition(NamedTuple):
    """`age` is seconds since the fix: None if that is unknown, 0 for a position that was typed."""

    latitude: float
    longitude: float
    age: float | None


class Navigation:
    """One thread gives it fixes while others read it, so each fact is replaced whole.

    `position` and `time` are what the operator typed. They are the launch's, so a restart with the
    same ones carries on from where the last run got to.

    `jumped` is set when the time or the position is suddenly another, and `surfaced` by the first
    satellite fix after a gap.
    """

    def __init__(self, inbox: Inbox, position: Position | None, time: np.datetime64 | None) -> None:
        self._typed_position, self._typed_time = position, time
        self._notes = inbox.state_dir / "notes"
        self._fix: tuple[float, float, float] | None = None  # latitude, longitude, uptime
        self._time: tuple[np.datetime64, float] | None = None  # and the uptime then
        self._time_from_fix = self._rolled_over = False
        self._saved = read_note(self._notes / "position.json")
        self._saved_at: float | None = None
        self._guess_lags = 0  # seconds
        self._unvouched = lru_cache(maxsize=1)(lambda *_clocks: inbox.now())  # it reads files
        self._in_the_open_at: float | None = None
        self.jumped, self.surfaced = threading.Event(), threading.Event()
        self._take_typed(position, time)

    def _take_typed(self, position: Position | None, time: np.datetime64 | None) -> None:
        typed = {"at": position and list(position), "time": None if time is None else str(time)}
        launch, last = (read_note(self._notes / name) for name in ("launch.json", "time.json"))
        fixed = bool(last and last["from_fix"])
        if time is not None and fixed and np.datetime64(last["seconds"], "s") > time:
            log.info("there have been fixes since --time, so carrying on from those")
            return
        outdated = []
        if position and typed["at"] != launch.get("at"):
            self._saved = {}
            outdated.append("position.json")
        if time is not None and typed["time"] != launch.get("time"):
            self._time = time, clock.uptime()
            launch |= clock.this_moment()
            outdated.append("time.json")
        elif time is not None:
            log.info("--time is that of an earlier start, so carrying on from then")
            if clock.in_this_boot(launch) and not fixed:
                self._time = time, launch["uptime"]
        if outdated:
            with suppress(OSError):
                for name in outdated:
                    (self._notes / name).unlink(missing_ok=True)
                given = {name: value for name, value in typed.items() if value}
                write_note(self._notes / "launch.json", **launch | given)

    def update(self, fix: Fix) -> None:
        moment, jumped = clock.uptime(), False
        if fix.position:
            jumped = self._fix is None or distance_km(*self._fix[:2], *fix.position) > _FAR_KM
            self._fix = (*fix.position, moment)
        if fix.time is not None:
            time = self._true_date(fix.time)
            expected = self.known_time() if self._time_from_fix else None
            jumped |= expected is None or abs(int((time - expected).astype(int))) > _SAVE_SECONDS
            self._time, self._time_from_fix = (time, moment), True
        if jumped:
            self._saved_at = None
            self.jumped.set()
        if fix.position and not fix.reckoned:
            if self._in_the_open_at is None or moment - self._in_the_open_at > _DIVE_SECONDS:
                self.surfaced.set()
            self._in_the_open_at = moment

    def submerged(self) -> bool:
        """Whether there have been fixes, but lately none from a satellite."""
        last = self._in_the_open_at
        return bool(self._fix) and (last is None or clock.uptime() - last > _UNDER_SECONDS)

    def _true_date(self, time: np.datetime64) -> np.datetime64:
        """A receiver's date, mended if it has rolled over. `--time` may vouch for an old one."""
        typed = self._typed_time
        rolled_over = False
        if typed is None or not -_SAME_DATE < time - typed < _ROLLOVER / 4:
            rolled_over = bool(time < _SURELY_ROLLED_OVER)
            with suppress(InputError):
                rolled_over |= bool(abs(time + _ROLLOVER - self.now().time) < _SAME_DATE)
        if rolled_over and not self._rolled_over:
            log.warning("the receiver says %s: a GPS week rollover, so 1024 weeks are added", time)
        self._rolled_over = rolled_over
        return time + _ROLLOVER if rolled_over else time

    def known_time(self) -> np.datetime64 | None:
        """The time, if a fix or the operator has vouched for it."""
        if self._time is None:
            return None
        time, moment = self._time
        return time + int(clock.uptime() - moment)

    def now(self) -> Now:
        known = self.known_time()
        if known is not None:
            return Now(known)
        now = self._unvouched(times.now(), int(clock.uptime()))
        return Now(now.time + self._guess_lags, True) if now.guessed else now

    def catch_up(self, time: np.datetime64) -> None:
        """A time that has been, and so that no guess should fall before."""
        with suppress(InputError):
            if (now := self.now()).guessed and now.time < time:
                self._guess_lags += int((time - now.time).astype(int))

    def position(self) -> KnownPosition:
        if self._fix:
            latitude, longitude, moment = self._fix
            return KnownPosition(latitude, longitude, clock.uptime() - moment)
        if note := self._saved:
            now = self.now()
            age = times.unix_seconds(now.time) - note["seconds"]
            return KnownPosition(
                note["latitude"], note["longitude"], None if now.guessed or age < 0 else age
            )
        if self._typed_position:
            return KnownPosition(*self._typed_position, 0)
        raise InputError("no position yet: there has been no NMEA fix, and no --at")

    def save(self, *, at_once: bool = False) -> None:
        """Now and then, keep the last fix and the time for after a power cut."""
        fix, saved, known = self._fix, self._saved, self.known_time()
        if fix and saved:
            at_once |= distance_km(saved["latitude"], saved["longitude"], *fix[:2]) > _FAR_KM
        if not at_once and self._saved_at and clock.uptime() - self._saved_at < _SAVE_SECONDS:
            return
        self._saved_at = clock.uptime()
        if known is not None:
            clock.remember_time(self._notes / "time.json", known, from_fix=self._time_from_fix)
        if fix:
            latitude, longitude, moment = fix
            with suppress(OSError, InputError):
                seconds = times.unix_seconds(self.now().time) - int(clock.uptime() - moment)
                self._saved = {"latitude": latitude, "longitude": longitude, "seconds": seconds}
                write_note(self._notes / "position.json", **self._saved)
