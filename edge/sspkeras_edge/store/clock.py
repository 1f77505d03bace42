"""The time on a small computer, which may lose its clock in a power cut."""

import sys
import time as system
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sspkeras_edge import times
from sspkeras_edge.errors import InputError
from sspkeras_edge.profile import Profile, Reason, Status
from sspkeras_edge.store.state import read_note, write_note

_SURELY_LOST = np.datetime64("2020-01-01T00:00:00")
_LONGEST_GAP = 45 * times.DAY  # between packets of one mission, monthly ones included
_BOOT_ID = Path("/proc/sys/kernel/random/boot_id")
_BOOT_DRIFT_SECONDS = 30


class Now(NamedTuple):
    """If `guessed`, the clock was lost: `time` is the earliest that it can be."""

    time: np.datetime64
    guessed: bool = False

    def qualify(self, profile: Profile) -> Profile:
        """With a guessed time the SST may be much older than it looks, so it is never `ok`."""
        return doubted(profile, Reason.TIME_GUESSED) if self.guessed else profile


def doubted(profile: Profile, reason: Reason) -> Profile:
    """With this reason, and `stale` at best."""
    status = max(profile.status, Status.STALE)
    return replace(profile, status=status, reasons=profile.reasons | reason)


def uptime() -> float:
    """Seconds since boot, on Linux including those spent suspended."""
    if sys.platform == "linux":
        return system.clock_gettime(system.CLOCK_BOOTTIME)
    return system.monotonic()


def this_moment() -> dict[str, Any]:
    """For a note, so that another process can tell how long ago it was written."""
    return {"boot": _boot(), "uptime": uptime()}


def in_this_boot(moment: Mapping[str, Any]) -> bool:
    then, now = moment["boot"], _boot()
    if isinstance(then, str) or isinstance(now, str):
        return then == now != ""
    return abs(then - now) < _BOOT_DRIFT_SECONDS and moment["uptime"] <= uptime()


def remember_time(path: Path, time: np.datetime64, *, from_fix: bool) -> None:
    """Save a time that is known to be right. A full disk leaves the last one in place.

    Until the next boot, the time of a fix overrules the wall clock. Any other only keeps the clock
    from being behind: it may have been a replay.
    """
    note = read_note(path)
    if from_fix or not (note and note["from_fix"] and in_this_boot(note)):
        with suppress(OSError):
            write_note(path, seconds=times.unix_seconds(time), from_fix=from_fix, **this_moment())


def best_time(path: Path, packets: Mapping[np.datetime64, Path]) -> Now:
    """The wall clock, unless the time saved in `path` or the packets' dates show it is behind."""
    wall, dates = times.now(), np.array(sorted(packets))
    earliest = []
    if note := read_note(path):
        same_boot = in_this_boot(note)
        elapsed = uptime() - (note["uptime"] if same_boot else 0)
        carried = np.datetime64(note["seconds"] + int(elapsed), "s")
        if same_boot:
            return Now(carried if note["from_fix"] else max(wall, carried))
        if wall < np.datetime64(note["seconds"], "s"):
            earliest.append(carried)
    # One packet dated after the clock may itself be the one that is wrong.
    before_packets = len(dates) > 1 and wall < dates[0] - times.DAY
    if not earliest and not before_packets and wall >= _SURELY_LOST:
        return Now(wall)
    if len(dates):
        runs = np.split(dates, np.flatnonzero(np.diff(dates) > _LONGEST_GAP) + 1)
        newest = max(runs, key=len)[-1]
        # A clock that shows the wrong date still measures how long ago a packet came.
        waited = times.unix_seconds(wall) - packets[newest].stat().st_mtime
        earliest.append(newest + int(min(max(waited, 0), uptime())))
    if not earliest:
        raise InputError(f"the clock says {wall}, so it was lost; give the time with --time")
    return Now(max(earliest), guessed=True)


def _boot() -> str | float:
    """Linux names each boot. Elsewhere one is known by when it began, on the wall clock."""
    return _BOOT_ID.read_text().strip() if _BOOT_ID.exists() else system.time() - uptime()
