"""The service's sockets and threads. A fault in one part is logged once, and the rest go on."""

import logging
import os
import select
import signal
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from importlib.util import find_spec

from sspkeras_edge import times
from sspkeras_edge.errors import InputError
from sspkeras_edge.link.modem import open_serial
from sspkeras_edge.link.nmea import read_fixes
from sspkeras_edge.service.folder import WatchedFolder
from sspkeras_edge.service.mailbox import Mailbox
from sspkeras_edge.service.onboard import Onboard
from sspkeras_edge.service.settings import Settings

log = logging.getLogger(__name__)

_TICK_SECONDS = 0.5
_REOPEN_SECONDS = 2


class Faults:
    """Logs a part's fault when it begins, changes or ends, so that the log stays small."""

    def __init__(self) -> None:
        self.current: dict[str, str] = {}

    @contextmanager
    def of(self, part: str) -> Iterator[None]:
        try:
            yield
        except (InputError, OSError) as error:
            if self.current.get(part) != str(error):
                log.warning("%s: %s", part, error)
            self.current[part] = str(error)
        else:
            self.clear(part)

    def clear(self, part: str) -> None:
        if self.current.pop(part, None) is not None:
            log.info("%s: working now", part)


def run(settings: Settings) -> None:
    """Serve until SIGTERM or SIGINT."""
    nmea_by_udp = bool(settings.nmea and settings.nmea.startswith("udp:"))
    if (settings.modem or (settings.nmea and not nmea_by_udp)) and not find_spec("serial"):
        raise InputError("a serial port needs pyserial: pip install './edge[modem]'")
    if settings.watch and not settings.watch.is_dir():
        raise InputError(f"{settings.watch}: no such folder to watch")
    stop, faults = threading.Event(), Faults()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stop.set())
    with ExitStack() as sockets:
        queries = sockets.enter_context(_bind(settings.listen))
        onboard = Onboard(settings)
        jobs: list[Callable[[], None]] = []
        if settings.nmea and nmea_by_udp:
            feed = sockets.enter_context(_bind(settings.nmea.removeprefix("udp:").lstrip("/")))
            log.info("taking NMEA on UDP %s:%d", *feed.getsockname())
            jobs.append(partial(_follow, onboard, partial(feed.recv, 65536), faults))
        elif settings.nmea:
            jobs.append(partial(_follow_serial, onboard, settings.nmea, faults))
        if settings.modem:
            jobs.append(partial(_keep_checking, onboard, settings.modem, faults))
        # Daemons: the store is safe at every moment, so stopping need not wait for a session.
        threads = [threading.Thread(target=job, daemon=True) for job in jobs]
        for thread in threads:
            thread.start()
        log.info("answering queries on UDP %s:%d", *queries.getsockname())
        _tell_systemd(b"READY=1")
        for _ in _serve(onboard, queries, faults):
            if stop.is_set():
                return
            if not all(thread.is_alive() for thread in threads):
                raise InputError("a part of the service failed; it stops so as to be restarted")
            _tell_systemd(b"WATCHDOG=1")


def _serve(onboard: Onboard, queries: socket.socket, faults: Faults) -> Iterator[None]:
    """Does the chores, answers queries until the next tick, and yields."""
    settings, next_profile = onboard.settings, 0.0
    folder = settings.watch and WatchedFolder(settings.watch, onboard.receive)
    while True:
        if folder:
            with faults.of("watched folder"):
                folder.scan()
        with faults.of("model"):
            onboard.load_model()
        onboard.navigation.save()
        if onboard.news.is_set() or "profile" in faults.current or time.monotonic() >= next_profile:
            onboard.news.clear()
            next_profile = time.monotonic() + settings.every
            with faults.of("profile"):
                onboard.write_profiles()
        next_tick = time.monotonic() + _TICK_SECONDS
        while (left := next_tick - time.monotonic()) > 0:
            if select.select([queries], [], [], left)[0]:
                with suppress(OSError):  # the asker has gone
                    datagram, asker = queries.recvfrom(65536, socket.MSG_DONTWAIT)
                    queries.sendto(onboard.answer(datagram), asker)
        yield


def _follow(onboard: Onboard, read: Callable[[], bytes], faults: Faults) -> None:
    for fix in read_fixes(iter(read, None)):
        onboard.navigation.update(fix)
        faults.clear("NMEA")


def _follow_serial(onboard: Onboard, device: str, faults: Faults) -> None:
    while True:
        with faults.of("NMEA"), open_serial(device, onboard.settings.nmea_baud) as port:
            _follow(onboard, partial(port.read, 4096), faults)
        time.sleep(_REOPEN_SECONDS)


def _keep_checking(onboard: Onboard, device: str, faults: Faults) -> None:
    def seconds() -> float:
        try:
            return int(onboard.navigation.now().time.astype(int))
        except InputError:  # the date is unknown, but the clock still measures intervals
            return int(times.now().astype(int))

    settings = onboard.settings
    mailbox = Mailbox(
        open_port=partial(open_serial, device, settings.modem_baud),
        deliver=onboard.receive_or_keep,
        now=seconds,
        note=settings.state / "notes" / "mailbox.json",
        interval=settings.check_every * 3600,
        most_per_day=settings.checks_per_day,
    )
    while True:
        with faults.of("modem"):
            wanted = onboard.check_wanted.is_set()
            onboard.check_wanted.clear()
            if wanted or mailbox.is_due():
                mailbox.fetch()
        pause = settings.retry_every if "modem" in faults.current else min(mailbox.interval, 60)
        onboard.check_wanted.wait(pause)


def _bind(address: str) -> socket.socket:
    """A UDP socket on HOST:PORT. A port alone means loopback."""
    host, _, port = address.rpartition(":")
    if not (port.isascii() and port.isdigit() and int(port) < 1 << 16):
        raise InputError(f"{address!r} is not HOST:PORT or PORT, such as 127.0.0.1:10120")
    bound = socket.socket(type=socket.SOCK_DGRAM)
    try:
        bound.bind((host or "127.0.0.1", int(port)))
    except OSError as error:
        bound.close()
        raise InputError(f"cannot listen on UDP {address}: {error.strerror}") from None
    return bound


def _tell_systemd(state: bytes) -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as notify, suppress(OSError):
            notify.sendto(state, socket.MSG_DONTWAIT, address.replace("@", "\0", address[0] == "@"))
