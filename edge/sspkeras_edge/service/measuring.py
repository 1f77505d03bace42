"""The vehicle's own samples, on their way from a CTD, a query or a file into the store."""

import logging
from collections import Counter, deque
from collections.abc import Sequence
from contextlib import suppress
from operator import attrgetter
from pathlib import Path
from queue import Queue
from time import monotonic
from typing import Any

import numpy as np

from sspkeras_edge import times
from sspkeras_edge.errors import InputError, Unsuitable
from sspkeras_edge.geo import check_position
from sspkeras_edge.reading import Measurements
from sspkeras_edge.reading.live import SAMPLES_AFTER, LineFormat, Sample, SampleStream
from sspkeras_edge.service.navigation import Navigation
from sspkeras_edge.service.settings import Settings
from sspkeras_edge.store.samples import SampleStore

log = logging.getLogger(__name__)

# With the loop's tick, these two keep what a power cut can lose under 10 seconds.
_HOLD_SECONDS = 2.0  # the longest that a sample waits for those after it, to be checked by them
_SAVE_SECONDS = 5.0
_FIRST_REPORT_SECONDS, _REPORT_SECONDS = 10, 3600
_MOST_WAITING = 2000  # samples; past that the port's reader waits
_MOST_FILE_BYTES = 10e6  # of text: more would pass the memory that the systemd unit allows


class Measuring:
    """`take_line` may be called from a thread of its own."""

    def __init__(self, settings: Settings, navigation: Navigation) -> None:
        if bool(settings.ctd) != bool(settings.ctd_columns):
            example = "--ctd /dev/ttyUSB2 --ctd-columns temperature,conductivity:S/m,pressure"
            raise InputError(f"--ctd and --ctd-columns go together, such as {example}")
        draft = settings.survey.draft if settings.survey else 0.0
        self._format = settings.ctd_columns and LineFormat(settings.ctd_columns, draft)
        self._navigation = navigation
        self.store = SampleStore(settings.state)
        navigation.catch_up(self.store.last_time)
        self._from_ctd, self._from_queries = SampleStream("CTD"), SampleStream("query")
        # Each with the moment that it came; or why a line gave none.
        self._arrived: Queue[tuple[float, Sample] | InputError] = Queue(_MOST_WAITING)
        self._held: list[tuple[float, Sample]] = []
        self._file_starts: deque[object] = deque(maxlen=64)
        self._next_save = 0.0
        self._report = _Report()

    def take_line(self, line: bytes) -> None:
        if not self._format:
            return
        try:
            self._arrived.put((monotonic(), self._placed(self._format.read(line))))
        except InputError as error:
            self._arrived.put(error)

    def _placed(self, sample: Sample) -> Sample:
        now, position = np.nan, (np.nan, np.nan)
        if np.isnan(sample.time):
            now = times.unix_seconds(self._navigation.now().time)
        else:
            self._check_date(sample.time, "a sample")
        if np.isnan(sample.latitude + sample.longitude):
            position = self._navigation.position()[:2]
        placed = sample.placed(now, *position)
        check_position(placed.latitude, placed.longitude)
        return placed

    def _check_date(self, seconds: float, subject: object) -> None:
        """One wrong date must not outrank, as the newest, every sample that follows it."""
        if (
            seconds > times.unix_seconds(times.now())
            and seconds > times.unix_seconds(self._navigation.now().time) + times.DAY_SECONDS
        ):
            date = np.datetime64(int(seconds), "s")
            raise InputError(f"{subject} is dated {date}, which is yet to come")

    def take_samples(self, samples: Sequence[Sample]) -> dict[str, Any]:
        """Those of a query, which count at once. Gives the reply."""
        if not samples:
            return {"samples_taken": 0, "samples_dropped": {}}
        cast, dropped = self._from_queries.checked(
            sorted(map(self._placed, samples), key=attrgetter("time"))
        )
        if cast:
            self.store.add(cast)
        return {"samples_taken": len(cast.depth) if cast else 0, "samples_dropped": dropped}

    def last_sample(self) -> str | None:
        return None if np.isnat(self.store.last_time) else f"{self.store.last_time}Z"

    def take_file(self, path: Path, old: bool) -> None:
        """An `old` file may be from anywhere, so it can't take the vehicle's position and time."""
        # Only here, since the readers take memory that a live CTD has no use for.
        from sspkeras_edge.cast_files import read_casts
        from sspkeras_edge.reading import PLACING_ADVICE

        if path.stat().st_size > _MOST_FILE_BYTES / (4 if path.suffix.lower() == ".gz" else 1):
            raise InputError(f"{path} is too large to read on board; split it")
        position = time = None
        if not old:
            with suppress(InputError):
                time = self._navigation.now().time
                position = self._navigation.position()[:2]
        try:
            casts = read_casts(path, position=position, time=time)
        except Unsuitable as error:
            if error.reason not in PLACING_ADVICE:
                raise
            advice = "only a file that comes while the service has a fix can do without"
            raise Unsuitable(path, error.reason, advice) from None
        self._check_date(times.unix_seconds(max(cast.time for cast in casts)), path)
        first = casts[0]
        start = path, first.depth[0], np.min(Measurements.of([first])["sample_time"])
        # A log that has only grown is its own copy, so it needn't cause a write each time.
        is_new = start not in self._file_starts
        self.store.add_file(casts, keep_now=is_new)
        if is_new:
            self._file_starts.append(start)
            last, count = casts[-1], sum(len(cast.depth) for cast in casts)
            where = f"{last.latitude:.4f},{last.longitude:.4f} at {last.time}"
            log.info("%s: took %d samples, the last cast from %s", path, count, where)

    def digest(self, *, stopping: bool = False) -> None:
        """Check the CTD's samples, and give them to the filter."""
        for _ in range(self._arrived.qsize()):
            if isinstance(arrival := self._arrived.get(), InputError):
                self._report.unread(arrival)
            else:
                self._held.append(arrival)
        since = monotonic() - _HOLD_SECONDS
        recent = 0 if stopping else sum(came > since for came, _ in self._held[-SAMPLES_AFTER:])
        if (ready := len(self._held) - recent) > 0:
            samples = [sample for _, sample in self._held]
            del self._held[:ready]
            cast, dropped = self._from_ctd.checked(samples[:ready], after=samples[ready:])
            if cast:
                self.store.add(cast)
            self._report.count(len(cast.depth) if cast else 0, dropped)
        self._report.write(at_once=stopping)

    def is_time_to_save(self) -> bool:
        """True once in a few seconds."""
        if due := monotonic() >= self._next_save:
            self._next_save = monotonic() + _SAVE_SECONDS
        return due


class _Report:
    """What became of the CTD's lines: soon after they start, and then hourly."""

    def __init__(self) -> None:
        self._taken, self._dropped = 0, Counter[str]()
        self._due: float | None = None

    def unread(self, cause: InputError) -> None:
        if not self._dropped["on lines that could not be used"]:
            log.warning("CTD: %s", cause)
        self.count(0, Counter({"on lines that could not be used": 1}))

    def count(self, taken: int, dropped: Counter[str]) -> None:
        self._taken += taken
        self._dropped += dropped
        self._due = self._due or monotonic() + _FIRST_REPORT_SECONDS

    def write(self, *, at_once: bool) -> None:
        if self._due and (at_once or monotonic() >= self._due):
            faults = ", ".join(f"{count} {why}" for why, count in self._dropped.most_common())
            log.info("CTD: took %d samples; dropped %s", self._taken, faults or "none")
            self._taken, self._dropped = 0, Counter()
            self._due = monotonic() + _REPORT_SECONDS
