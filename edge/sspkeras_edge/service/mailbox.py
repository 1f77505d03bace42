"""When to pay for a mailbox check. The count is on disk, so a crash loop can't drain the credit."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from sspkeras_edge.link.modem import Modem, ModemError, Port
from sspkeras_edge.store.state import read_note, write_note

_DAY_SECONDS = 86400


@dataclass
class Mailbox:
    """Fetches queued messages. Times and `interval` are in seconds.

    `deliver` must store a message or raise: the modem keeps it until `deliver` has returned.
    """

    open_port: Callable[[], AbstractContextManager[Port]]
    deliver: Callable[[bytes], object]
    now: Callable[[], float]
    note: Path
    interval: float
    most_per_day: int
    connect: Callable[[Port], Modem] = Modem

    def is_due(self) -> bool:
        _, emptied = self._history()
        return emptied is None or self.now() - emptied >= self.interval

    def checks_left(self) -> int:
        return max(self.most_per_day - len(self._history()[0]), 0)

    def fetch(self) -> None:
        """Empty the gateway's queue, as far as the day's allowance goes. Raises OSError."""
        # The port is open only now, so that it may be unplugged or powered down in between.
        with self.open_port() as port:
            modem = self.connect(port)
            modem.prepare()
            self._collect(modem)  # one that was paid for, but not stored before a crash
            while self.checks_left():
                checks, emptied = self._history()
                paid = [*checks, self.now()]
                write_note(self.note, checks=paid, emptied=None)
                session = modem.check_mailbox()
                if session.never_called:
                    write_note(self.note, checks=checks, emptied=emptied)
                if not session.succeeded:
                    status = f"MO status {session.mo_status}, MT status {session.mt_status}"
                    raise ModemError(f"the mailbox check failed ({status})")
                if session.mt_status == 1:
                    self._collect(modem)
                if session.mt_queued <= 0:
                    write_note(self.note, checks=paid, emptied=self.now())
                    return
        raise ModemError(f"all {self.most_per_day} mailbox checks of the last 24 hours are spent")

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
        return [check for check in checks if now - check < _DAY_SECONDS], emptied
