"""What the service knows and does, apart from its sockets and threads."""

import json
import logging
import threading
import zlib
from contextlib import suppress
from time import monotonic
from typing import Any

from sspkeras_edge.errors import InputError
from sspkeras_edge.files import write_atomically
from sspkeras_edge.geo import parse_position, wrap_longitude
from sspkeras_edge.link.ports import LONGEST_DATAGRAM
from sspkeras_edge.service.acoustic_queries import survey_labels
from sspkeras_edge.service.estimating import Estimating
from sspkeras_edge.service.folder import CastFolder, WatchedFolder
from sspkeras_edge.service.measuring import Measuring
from sspkeras_edge.service.navigation import KnownPosition, Navigation
from sspkeras_edge.service.profile_files import ProfileFiles
from sspkeras_edge.service.queries import Query, parse_query, read_request
from sspkeras_edge.service.replies import profile_reply
from sspkeras_edge.service.settings import Settings
from sspkeras_edge.service.sonar_feed import SonarFeed
from sspkeras_edge.store.clock import Now
from sspkeras_edge.store.inbox import MOST_PACKETS, Inbox
from sspkeras_edge.store.local_sst import LocalSst
from sspkeras_edge.store.state import exclusive, make_folder
from sspkeras_edge.times import parse_time

log = logging.getLogger(__name__)

_RETRY_SECONDS = 600
_ASKING_SECONDS = 60


class Onboard:
    def __init__(self, settings: Settings) -> None:
        self.settings, self.inbox = settings, Inbox(settings.state)
        position = parse_position(settings.at) if settings.at else None
        time = parse_time(settings.time) if settings.time else None
        self.navigation = Navigation(self.inbox, position, time)
        self.news, self.check_wanted = threading.Event(), threading.Event()
        make_folder(settings.state)
        self._files = ProfileFiles(settings)
        self.sst, self.sonar_feed = LocalSst(settings.state), SonarFeed(settings)
        self._watched = settings.watch and WatchedFolder(settings.watch, self.receive)
        self.measuring = Measuring(settings, self.navigation)
        self.measuring.store.filter.add(self.inbox.casts())
        take_file = self.measuring.take_file
        self._cast_files = settings.watch and CastFolder(settings.watch, take_file, settings.out)
        self._refused = WatchedFolder(settings.state / "refused", self.receive)
        self._next_retry = 0.0
        log.info("taking only packets %s", "made with the key" if self.inbox.key else "with no key")
        self.estimating = Estimating(settings, self.inbox, self.sst, self.measuring.store)
        self._last_question: tuple[Query, float] | None = None
        self.load_model()

    def load_model(self) -> None:
        if self.estimating.load_model():
            self.news.set()

    def receive(self, message: bytes) -> None:
        log.info("received %s", self.inbox.receive(message, self.navigation.known_time()))
        self.measuring.store.filter.add(self.inbox.casts())
        self.estimating.forget()
        self.news.set()

    def receive_or_keep(self, message: bytes) -> None:
        """A message from the modem has left the gateway for good, and may be another program's."""
        try:
            self.receive(message)
        except InputError as error:
            folder = self.settings.state / "refused"
            # Of the text, since every whole packet has the same CRC of its bytes.
            path = folder / f"{zlib.crc32(message.hex().encode()):08x}.sbd"
            with exclusive(folder):
                write_atomically(path, message)
                others = (other for other in folder.iterdir() if other != path)
                for old in sorted(others, key=lambda p: -p.stat().st_mtime)[MOST_PACKETS - 1 :]:
                    old.unlink()
            log.warning("%s: %s", path, error)

    def take_water_temperature(self, celsius: float) -> None:
        """Under water, it is not the surface's."""
        if not self.navigation.submerged():
            self._take_sst(Query(sst=celsius))

    def _take_sst(self, query: Query) -> None:
        if query.sst is not None:
            position, now = self._where_and_when(query)
            self.sst.take(query.sst, now.time, position.latitude, position.longitude)

    def _where_and_when(self, query: Query) -> tuple[KnownPosition, Now]:
        position = query.position and KnownPosition(*query.position, 0)
        now = self.navigation.now() if query.time is None else Now(query.time)
        return position or self.navigation.position(), now

    def anticipate(self) -> None:
        """Take in what is new. A vehicle that has been asking will ask again, so be ready."""
        self.estimating.forget()
        if self._last_question and monotonic() - self._last_question[1] < _ASKING_SECONDS:
            with suppress(InputError, OSError):
                self._reply_to(self._last_question[0])

    def scan_folders(self) -> None:
        """A refused packet gets another try when the clock jumps, and now and then."""
        retry = self.navigation.jumped.is_set() or monotonic() >= self._next_retry
        if retry:
            self.navigation.jumped.clear()
            self._next_retry = monotonic() + _RETRY_SECONDS
            self.news.set()
            with suppress(FileNotFoundError):
                self._refused.scan(retry=True)
        if self._watched:
            self._watched.scan(retry=retry)
        if self._cast_files and self._cast_files.scan():
            self.estimating.forget()
            self.news.set()

    def write_profiles(self) -> None:
        self.estimating.forget()
        query, settings = Query(step=self.settings.step), self.settings
        labels = survey_labels(query, settings) | self.estimating.estimator.model.label
        try:
            estimate = self.estimating.estimate(query, *self._where_and_when(query))
        except InputError as error:
            self._files.withdraw(str(error), labels)
            raise
        try:
            self._files.write(estimate.profile, labels)
        finally:  # a full disk is no reason to leave the sonar behind
            self.sonar_feed.offer(estimate)

    def answer(self, datagram: bytes) -> bytes:
        """The reply to a query, whatever it holds."""
        reply: dict[str, Any] = {}
        try:
            request = read_request(datagram)
            reply = {"id": request["id"]} if "id" in request else {}
            answer = reply | self._answer(parse_query(request))
            content = _encoded(answer)
            if len(content) > LONGEST_DATAGRAM:
                note = "temperature and salinity do not fit the datagram; give a larger step"
                content = _encoded(answer | {"temperature": None, "salinity": None, "note": note})
            if len(content) > LONGEST_DATAGRAM:
                raise InputError("the profile does not fit a datagram; give a larger step")
        except (InputError, OSError, OverflowError) as error:
            return _encoded(reply | {"error": str(error)})
        return content

    def _answer(self, query: Query) -> dict[str, Any]:
        if query.sst is not None or query.samples:
            self.estimating.forget()
        self._take_sst(query)
        reply = self._obey(query.orders)
        if query.samples is not None:
            reply |= self.measuring.take_samples(query.samples)
        if query.samples is not None or self.settings.ctd:
            reply["last_sample"] = self.measuring.last_sample()
        if (query.orders or query.samples is not None) and not query.asks:
            return reply
        reply |= self._reply_to(query)
        if query.time is None and query.is_brief:
            self._last_question = query, monotonic()
        return reply

    def _reply_to(self, query: Query) -> dict[str, Any]:
        position, now = self._where_and_when(query)
        reply = profile_reply(self.estimating.estimate(query, position, now), query)
        # The estimate may be that of a moment ago.
        east = position.longitude
        east = east if abs(east) <= 180 else wrap_longitude(east)
        reply |= {
            "time": f"{now.time}Z",
            "latitude": round(position.latitude, 6),
            "longitude": round(east, 6),
        }
        if self.settings.send:
            reply["sonars"] = self.sonar_feed.receipts()
        age = None if position.age is None else round(position.age)
        return reply | {"position_age": age, "time_guessed": now.guessed}

    def _obey(self, orders: tuple[str, ...]) -> dict[str, Any]:
        if "check_mailbox" in orders:
            if not self.settings.modem:
                raise InputError("the service was started without --modem")
            self.check_wanted.set()
        if "send_to_sonar" in orders:
            if not self.settings.send:
                raise InputError("the service was started without --send")
            self.sonar_feed.resume()
            self.news.set()
        return dict.fromkeys(orders, "requested")


def _encoded(reply: dict[str, Any]) -> bytes:
    return json.dumps(reply, separators=(",", ":")).encode() + b"\n"
