"""The service's sockets and threads. A fault in one part is logged once, and the rest go on."""

import logging
import os
import select
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from itertools import chain

from sspkeras_edge import times
from sspkeras_edge.errors import InputError
from sspkeras_edge.link import ports
from sspkeras_edge.link.nmea import Fix, read_sentences
from sspkeras_edge.reading.live import split_lines
from sspkeras_edge.service.mailbox import Mailbox
from sspkeras_edge.service.onboard import Onboard
from sspkeras_edge.service.settings import Settings

log = logging.getLogger(__name__)

_TICK_SECONDS = 0.5
_REOPEN_SECONDS = 2
_RETRY_SECONDS = 10  # for a profile that could not be made, written or sent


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
    """Serve until SIGTERM or SIGINT; on Windows, until Ctrl+C or Ctrl+Break."""
    feeds = filter(None, (settings.nmea, settings.ctd))
    if settings.modem or any(ports.udp_address(port) is None for port in feeds):
        ports.check_serial_library()
    if settings.watch and not settings.watch.is_dir():
        raise InputError(f"{settings.watch}: no such folder to watch")
    stop, faults = threading.Event(), Faults()
    for name in {"SIGTERM", "SIGINT", "SIGBREAK"} & set(dir(signal)):
        signal.signal(getattr(signal, name), lambda *_: stop.set())
    with ExitStack() as stack:
        queries = stack.enter_context(ports.listen(settings.listen))
        queries.setblocking(False)
        onboard = Onboard(settings)
        stack.callback(onboard.sonar_feed.sonars.close)
        stack.callback(onboard.navigation.save, at_once=True)
        stack.callback(_keep_measurements, onboard, faults, stopping=True)
        jobs: list[Callable[[], None]] = []
        if settings.nmea:
            follow = partial(_follow_nmea, onboard, faults)
            jobs.append(_feed("NMEA", settings.nmea, settings.nmea_baud, follow, faults))
        if settings.ctd:
            follow = partial(_follow_ctd, onboard, ports.udp_address(settings.ctd) is not None)
            jobs.append(_feed("CTD", settings.ctd, settings.ctd_baud, follow, faults))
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
    next_profile, every, sonars = 0.0, onboard.settings.every, onboard.sonar_feed.sonars
    sockets = [queries, *filter(None, [sonars.echo_socket])]
    while True:
        with faults.of("watched folder"):
            onboard.scan_folders()
        with faults.of("model"):
            onboard.load_model()
        onboard.navigation.save()
        _keep_measurements(onboard, faults)
        onboard.sonar_feed.follow()
        if onboard.news.is_set() or time.monotonic() >= next_profile:
            onboard.news.clear()
            next_profile = time.monotonic() + min(every, _RETRY_SECONDS)
            with faults.of("profile"):
                onboard.write_profiles()
                next_profile = time.monotonic() + every
        onboard.anticipate()
        next_tick = time.monotonic() + _TICK_SECONDS
        while (left := next_tick - time.monotonic()) > 0:
            ready = select.select(sockets, [], [], left)[0]
            if sonars.echo_socket in ready:
                sonars.hear()
            if queries in ready:
                # The asker has gone. Windows reports that on the next read, as a reset.
                with suppress(OSError):
                    datagram, asker = queries.recvfrom(ports.LONGEST_DATAGRAM)
                    queries.sendto(onboard.answer(datagram), asker)
        yield


def _keep_measurements(onboard: Onboard, faults: Faults, *, stopping: bool = False) -> None:
    onboard.measuring.digest(stopping=stopping)
    if stopping or onboard.measuring.is_time_to_save():
        with faults.of("keeping measurements"):
            onboard.measuring.store.save()
            onboard.sst.save()


def _feed(
    name: str, port: str, baud: int, follow: Callable[[Iterator[bytes]], None], faults: Faults
) -> Callable[[], None]:
    """A job that hands `follow` the bytes of a serial port, or of `udp:[HOST:]PORT`, for ever."""
    if (address := ports.udp_address(port)) is not None:
        feed = ports.listen(address, shared=True)
        host, number = feed.getsockname()
        reach = f", from this computer only: udp:{ports.EVERY_NETWORK}:{number} hears the network"
        log.info("taking %s on UDP %s:%d%s", name, host, number, reach * (host == ports.LOOPBACK))
        return partial(follow, iter(partial(feed.recv, ports.LONGEST_DATAGRAM), None))

    def follow_serial() -> None:
        while True:
            with faults.of(name), ports.open_serial(port, baud) as line:
                chunks = iter(partial(line.read, 4096), None)
                first = next(chunks)  # a port may open, and yet not work
                faults.clear(name)
                log.info("%s: reading %s", name, port)
                follow(chain([first], chunks))
            time.sleep(_REOPEN_SECONDS)

    return follow_serial


def _follow_nmea(onboard: Onboard, faults: Faults, chunks: Iterator[bytes]) -> None:
    for sentence in read_sentences(chunks):
        if isinstance(sentence, Fix):
            onboard.navigation.update(sentence)
        else:
            with faults.of("NMEA water temperature"):
                onboard.take_water_temperature(sentence.celsius)


def _follow_ctd(onboard: Onboard, datagrams: bool, chunks: Iterator[bytes]) -> None:
    for line in split_lines(chunks, datagrams=datagrams):
        onboard.measuring.take_line(line)


def _keep_checking(onboard: Onboard, device: str, faults: Faults) -> None:
    def seconds() -> float:
        try:
            return times.unix_seconds(onboard.navigation.now().time)
        except InputError:  # the date is unknown, but the clock still measures intervals
            return times.unix_seconds(times.now())

    settings, surfaced = onboard.settings, onboard.navigation.surfaced
    mailbox = Mailbox(
        open_port=partial(ports.open_serial, device, settings.modem_baud),
        deliver=onboard.receive_or_keep,
        now=seconds,
        note=settings.state / "notes" / "mailbox.json",
        interval=settings.check_every * 3600,
        most_per_day=settings.checks_per_day,
        retry_every=settings.retry_every,
    )
    while True:
        for event in (onboard.check_wanted, surfaced):
            if event.is_set():
                event.clear()
                mailbox.hurry(asked=event is onboard.check_wanted)
        with faults.of("mailbox's count"):
            if mailbox.is_time():
                with faults.of("modem"):
                    mailbox.fetch()
        onboard.check_wanted.wait(min(settings.retry_every, 1))


def _tell_systemd(state: bytes) -> None:
    if sys.platform == "linux" and (address := os.environ.get("NOTIFY_SOCKET")):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as notify, suppress(OSError):
            notify.sendto(state, socket.MSG_DONTWAIT, address.replace("@", "\0", address[0] == "@"))
