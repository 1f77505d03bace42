"""Keeping the sonars' profiles current, without overruling their operator."""

import logging
from contextlib import suppress
from time import monotonic

from sspkeras_edge.acoustics import change_matters
from sspkeras_edge.errors import InputError
from sspkeras_edge.service.settings import Settings
from sspkeras_edge.sonar import Receipt, Sonar, Sonars
from sspkeras_edge.store.state import read_note, write_note
from sspkeras_edge.writers import LabelledProfile

log = logging.getLogger(__name__)


class SonarFeed:
    """A sonar that uses another profile is left alone, even after a restart, until `resume`."""

    def __init__(self, settings: Settings) -> None:
        self.sonars = Sonars(settings.send, apply=settings.apply, echo=settings.echo)
        self._echo_wait = settings.echo_wait
        self._note = settings.state / "notes" / "sonars.json"
        self._left_alone = read_note(self._note).get("left_alone", [])
        self._logged: dict[Sonar, Receipt] = {}
        self._echo_due: dict[Sonar, float] = {}
        for sonar in self.sonars.all:
            if sonar.name in self._left_alone:
                sonar.receipt = Receipt.OTHER_PROFILE
            self._logged[sonar] = Receipt.NOT_SENT

    def offer(self, estimate: LabelledProfile) -> None:
        """Send it wherever it would change the swath. One target's fault holds up no other."""
        self.follow()
        faults = []
        for sonar in filter(lambda sonar: self._needs(sonar, estimate), self.sonars.all):
            try:
                sonar.send(estimate)
            except InputError as error:
                faults.append(error)
                continue
            log.info("%s: sent the profile of %s", sonar.name, estimate.time)
            self._logged[sonar] = Receipt.NOT_SENT if sonar.echoes else Receipt.SENT
            self._echo_due[sonar] = monotonic() + self._echo_wait
        if faults:
            raise faults[0]

    def _needs(self, sonar: Sonar, estimate: LabelledProfile) -> bool:
        if sonar.receipt == Receipt.OTHER_PROFILE:
            return False
        if sonar.receipt == Receipt.NOT_SENT or sonar.last_sent is None:
            return True
        profiles = sonar.last_sent, estimate.profile
        return change_matters(*profiles, estimate.survey, estimate.bottom_depth)

    def resume(self) -> None:
        """The next profile that is offered goes to every sonar."""
        self.sonars.hear()
        for sonar in self.sonars.all:
            sonar.receipt = self._logged[sonar] = Receipt.NOT_SENT

    def follow(self) -> None:
        """Take the echoes that have come, and log what they show, or that none came."""
        self.sonars.hear()
        for sonar in self.sonars.all:
            awaited = sonar.receipt == Receipt.UNCONFIRMED and monotonic() < self._echo_due[sonar]
            if awaited or sonar.receipt == self._logged[sonar]:
                continue
            self._logged[sonar], outcome = sonar.receipt, self.sonars.outcome(sonar)
            if sonar.receipt == Receipt.OTHER_PROFILE:
                outcome += '; nothing more is sent until the query {"send_to_sonar": true}'
            log.log(
                logging.INFO if sonar.receipt == Receipt.CONFIRMED else logging.WARNING, outcome
            )
        left_alone = [s.name for s in self.sonars.all if s.receipt == Receipt.OTHER_PROFILE]
        if self.sonars.all and left_alone != self._left_alone:
            with suppress(OSError):  # a full disk has its own warning
                write_note(self._note, left_alone=left_alone)
                self._left_alone = left_alone

    def receipts(self) -> dict[str, str]:
        return {sonar.name: str(sonar.receipt) for sonar in self.sonars.all}
