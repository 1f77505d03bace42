"""The sonars that a profile goes to, and what each is known to be using."""

import re
import select
import socket
import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from enum import StrEnum

from sspkeras_edge.errors import InputError
from sspkeras_edge.link import ports
from sspkeras_edge.profile import LOWEST_SEABED, Profile
from sspkeras_edge.sonar.datagrams import Speeds, profile_datagram, read_echo
from sspkeras_edge.writers import LabelledProfile

_SIS_PORTS = {"sis4": 4001, "sis5": 14002}
_TARGET = re.compile(r"(sis4|sis5|s12)://([\w.-]+)(?::(\d{1,5}))?/?", re.ASCII | re.IGNORECASE)
_REMEMBERED = 16  # profiles sent, any of which the operator may yet accept


class Receipt(StrEnum):
    """What is known of the last profile that was sent."""

    NOT_SENT = "not sent"
    SENT = "sent"  # to software that gives no echo
    UNCONFIRMED = "unconfirmed"
    CONFIRMED = "confirmed"
    OTHER_PROFILE = "other profile"  # the sonar uses one that did not come from here


class Sonar:
    """One target: `sis4://HOST[:PORT]`, `sis5://HOST[:PORT]` or `s12://HOST:PORT`."""

    def __init__(self, target: str, *, apply: bool) -> None:
        if not (match := _TARGET.fullmatch(target)):
            raise InputError(f"--send {target}: give sis4://HOST, sis5://HOST or s12://HOST:PORT")
        kind, host = match[1].lower(), match[2]
        port = int(match[3] or _SIS_PORTS.get(kind, 0))
        if not 0 < port < 1 << 16:
            raise InputError(f"--send {target}: give the port that it listens on, 1 to 65535")
        try:
            self.address = socket.gethostbyname(host), port
        except (OSError, UnicodeError):
            raise InputError(f"--send {target}: there is no computer named {host}") from None
        self.name = f"{kind}://{host}:{port}"
        self.echoes = kind in _SIS_PORTS
        self.applies = apply and self.echoes
        self.receipt = Receipt.NOT_SENT
        self.last_sent: Profile | None = None
        self._sent: deque[Speeds] = deque(maxlen=_REMEMBERED)

    def send(self, estimate: LabelledProfile) -> None:
        """SIS takes nothing that ends above 12000 m. Others get only the water there is."""
        deepest = estimate.bottom_depth or max(estimate.seabed, estimate.profile.whole.depth[-1])
        datagram, speeds = profile_datagram(
            estimate.profile,
            LOWEST_SEABED if self.echoes else deepest,
            apply=self.applies,
            simulated=estimate.simulated,
        )
        try:
            with socket.socket(type=socket.SOCK_DGRAM) as out:
                out.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 1 << 16)
                out.sendto(datagram, self.address)
        except OSError as error:
            raise InputError(f"cannot send to {self.name}: {error.strerror}") from None
        self.last_sent = estimate.profile
        self._sent.append(speeds)
        self.receipt = Receipt.UNCONFIRMED if self.echoes else Receipt.SENT

    def hear(self, in_use: Speeds) -> None:
        """Until we have sent one, the profile in use is merely the one that ours is to replace."""
        if not self._sent:
            return
        if in_use.same_as(self._sent[-1]):
            self.receipt = Receipt.CONFIRMED
        elif any(in_use.same_as(earlier) for earlier in self._sent):
            self.receipt = Receipt.UNCONFIRMED
        else:
            self.receipt = Receipt.OTHER_PROFILE


class Sonars:
    """Every target, and the one socket on which their echoes come. Close it after use."""

    def __init__(self, targets: Sequence[str], *, apply: bool, echo: str) -> None:
        self.all = [Sonar(target, apply=apply) for target in targets]
        hosts = [sonar.address[0] for sonar in self.all if sonar.echoes]
        if apply and not hosts:
            raise InputError("--apply needs --send sis4://HOST or sis5://HOST")
        self.echo_socket = None
        if hosts:
            local = all(host.startswith("127.") for host in hosts)
            try:
                self.echo_socket = ports.listen(
                    echo, ports.LOOPBACK if local else ports.EVERY_NETWORK
                )
            except InputError as error:
                raise InputError(f"--echo: {error}") from None
            self.echo_socket.setblocking(False)

    def close(self) -> None:
        if self.echo_socket:
            self.echo_socket.close()

    def hear(self) -> None:
        """Take the echoes that have come. Another computer's are about another sonar."""
        with suppress(OSError):  # there are no more
            while self.echo_socket:
                datagram, (host, _) = self.echo_socket.recvfrom(ports.LONGEST_DATAGRAM)
                speakers = [s for s in self.all if s.echoes and s.address[0] == host]
                if speakers and (in_use := read_echo(datagram)):
                    for sonar in speakers:
                        sonar.hear(in_use)

    def await_echoes(self, seconds: float) -> None:
        """An echo of another profile doesn't end the wait: it may have crossed with ours."""
        deadline = time.monotonic() + seconds
        while self.echo_socket and (left := deadline - time.monotonic()) > 0:
            if all(sonar.receipt == Receipt.CONFIRMED for sonar in self.all if sonar.echoes):
                return
            select.select([self.echo_socket], [], [], left)
            self.hear()

    def outcome(self, sonar: Sonar) -> str:
        """A sonar's receipt, in words for its operator."""
        if sonar.receipt == Receipt.UNCONFIRMED and self.echo_socket:
            advice = "" if sonar.applies else "accept the profile in SIS, and "
            words = (
                f"sent, but no echo came; {advice}check that SIS sends its profile to UDP port "
                f"{self.echo_socket.getsockname()[1]} of this computer"
            )
        else:
            words = {
                Receipt.NOT_SENT: "nothing has been sent",
                Receipt.SENT: "sent; this format has no echo",
                Receipt.CONFIRMED: "confirmed: the sonar's echo shows this profile in use",
                Receipt.OTHER_PROFILE: "the sonar's echo shows another profile in use",
            }[sonar.receipt]
        return f"{sonar.name}: {words}"
