"""When to pay for a mailbox check. The count is on disk, so a crash loop can't drain the credit."""

import random
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path

from sspkeras_edge.link.modem import CommandRefused, Modem, ModemError, Port
from sspkeras_edge.store.clock import uptime
from sspkeras_edge.store.state import read_note, write_note
from sspkeras_edge.times import DAY_SECONDS

# A satellite is in view for minutes, and a vehicle at the surface for hardly longer.
_BURST_SECONDS, _BURST_PAUSE = 300, (10, 30)


@dataclass
class Mailbox:
    """Fetches queued messages. Times, `interval` and `retry_every` are in seconds.

    `deliver` must store a message or raise: the modem keeps it until `deliver` has returned.
    """

    open_port: Callable[[], AbstractContextManager[Port]]
    deliver: Callable[[bytes], object]
    now: Callable[[], float]
    note: Path
    interval: float
    most_per_day: int
    retry_every: float = 300
    connect: Callable[[Port], Modem] = Modem
    uptime: Callable[[], float] = uptime
    _asked: bool = field(default=False, init=False)
    _burst_ends: float = field(default=0, init=False)
    _next_try: float = field(default=0, init=False)
    _wasted: int = field(default=0, init=False)  # checks in a row that were paid for, yet failed

    def hurry(self, *, asked: bool) -> None:
        """The vehicle has surfaced. If it has `asked`, check even though no check is due."""
        self._asked |= asked
        self._next_try, self._burst_ends = 0, self.uptime() + _BURST_SECONDS

    def is_time(self) -> bool:
        """Whether to `fetch` now."""
        if self.uptime() < self._next_try:
            return False
        if self._asked or self.is_due():
            return True
        self._next_try = self.uptime() + min(self.interval, 60)
        return False

    def is_due(self) -> bool:
        _, emptied = self._history()
        return emptied is None or self.now() - emptied >= self.interval

    def checks_left(self) -> int:
        return max(self.most_per_day - len(self._history()[0]), 0)

    def fetch(self) -> None:
        """Empty the gateway's queue, as far as the day's allowance goes. Raises OSError."""
        wasted = self._wasted
        try:
            # The port is open only now, so that it may be unplugged or powered down in between.
            with self.open_port() as port:
                self._empty_queue(self.connect(port))
        except OSError:
            pause = self.retry_every
            if self._wasted > wasted:
                pause = min(pause * 2 ** min(wasted, 20), max(self.interval, pause))
            elif self.uptime() < self._burst_ends:
                pause = min(pause, random.uniform(*_BURST_PAUSE))
            self._next_try = self.uptime() + pause
            raise
        self._asked = False

    def _empty_queue(self, modem: Modem) -> None:
        modem.prepare()
        self._collect(modem)  # one that was paid for, but not stored before a crash
        unanswered = read_note(self.note).get("unanswered")
        if unanswered is not None and unanswered == modem.session_number():
            self._refund()
        while self.checks_left():
            modem.check_network()
            # Counted first, and given back once it is known not to have completed.
            paid = [*self._history()[0], self.now()]
            write_note(self.note, checks=paid, emptied=None, unanswered=modem.session_number())
            self._wasted += 1
            try:
                session = modem.check_mailbox()
            except CommandRefused:
                self._refund()
                raise
            if session.completed:
                write_note(self.note, checks=paid, emptied=None)
            else:
                self._refund()
            if not session.succeeded:
                status = f"MO status {session.mo_status}, MT status {session.mt_status}"
                raise ModemError(f"the mailbox check failed ({status})")
            self._wasted = 0
            if session.mt_status == 1:
                self._collect(modem)
            if session.mt_queued <= 0:
                write_note(self.note, checks=paid, emptied=self.now())
                return
        raise ModemError(f"all {self.most_per_day} mailbox checks of the last 24 hours are spent")

    def _refund(self) -> None:
        self._wasted = max(self._wasted - 1, 0)
        write_note(self.note, checks=self._history()[0][:-1], emptied=None)

    def _collect(self, modem: Modem) -> None:
        if message := modem.read_message():
            self.deliver(message)
            modem.clear_message()

    def _history(self) -> tuple[list[float], float | None]:
        """The last 24 hours' checks, and when the queue was last found empty."""
        note, now = read_note(self.note), self.now()
        checks, emptied = note.get("checks", []), note.get("emptied")
        if max([*checks, emptied or now]) > now + 60:
            # The clock went back. Those checks count as made now, or they would never expire.
            checks, emptied = [min(check, now) for check in checks], emptied and min(emptied, now)
            write_note(self.note, checks=checks, emptied=emptied)
        return [check for check in checks if now - check < DAY_SECONDS], emptied
