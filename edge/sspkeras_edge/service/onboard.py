"""What the service knows and does, apart from its sockets and threads."""

import gc
import json
import logging
import threading
import zlib
from contextlib import suppress
from time import monotonic
from typing import Any

from sspkeras_edge.errors import InputError
from sspkeras_edge.files import write_atomically
from sspkeras_edge.geo import parse_position
from sspkeras_edge.inference.estimator import Estimator
from sspkeras_edge.inference.stencil import STALE_DAYS
from sspkeras_edge.link.ports import LONGEST_DATAGRAM
from sspkeras_edge.profile import Profile, Reason
from sspkeras_edge.service.acoustic_queries import survey_labels
from sspkeras_edge.service.folder import CastFolder, WatchedFolder
from sspkeras_edge.service.measuring import Measuring
from sspkeras_edge.service.navigation import KnownPosition, Navigation
from sspkeras_edge.service.profile_files import ProfileFiles
from sspkeras_edge.service.queries import Query, parse_query, read_request
from sspkeras_edge.service.replies import profile_reply
from sspkeras_edge.service.settings import Settings
from sspkeras_edge.service.sonar_feed import SonarFeed
from sspkeras_edge.store.clock import Now, doubted
from sspkeras_edge.store.inbox import MOST_PACKETS, Inbox
from sspkeras_edge.store.install import installed_model, model_paths
from sspkeras_edge.store.local_sst import LocalSst
from sspkeras_edge.store.state import exclusive, file_version, make_folder
from sspkeras_edge.times import parse_time
from sspkeras_edge.writers import LabelledProfile

log = logging.getLogger(__name__)

_RETRY_SECONDS = 600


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
        take_file = self.measuring.take_file
        self._cast_files = settings.watch and CastFolder(settings.watch, take_file, settings.out)
        self._refused = WatchedFolder(settings.state / "refused", self.receive)
        self._next_retry = 0.0
        log.info("taking only packets %s", "made with the key" if self.inbox.key else "with no key")
        self._model_version: object = None
        self._estimator: Estimator | None = None
        self.load_model()

    def load_model(self) -> Estimator:
        """The model in use, after taking up any that has been installed or rolled back to."""
        state = self.settings.state
        version = self.settings.model or [file_version(path) for path in model_paths(state)]
        if self._estimator is None or version != self._model_version:
            self._estimator = None
            gc.collect()  # so that two models are never in memory together
            self._estimator = Estimator(self.settings.model or installed_model(state))
            self._model_version = version
            log.info("using the model %s", self._estimator.model.path)
            self.news.set()
        return self._estimator

    def receive(self, message: bytes) -> None:
        log.info("received %s", self.inbox.receive(message, self.navigation.known_time()))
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

    def estimate(self, query: Query) -> tuple[Profile, KnownPosition, Now]:
        position, now = self._where_and_when(query)
        where = position.latitude, position.longitude, now.time
        field, sea_level = self.inbox.surface_at(*where)
        sst = self.sst.with_field(field)
        measured = self.measuring.store.filter
        profile = self.load_model().estimate(
            *where, sst=sst, sea_level=sea_level, casts=measured, step=query.step
        )
        # A position of days ago casts the same doubt on an answer as a guessed time.
        if position.age is None or position.age > STALE_DAYS * 86400:
            profile = doubted(profile, Reason.POSITION_GUESSED)
        return now.qualify(profile), position, now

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
            self.news.set()

    def write_profiles(self) -> None:
        try:
            profile, _, _ = self.estimate(Query(step=self.settings.step))
        except InputError as error:
            self._files.withdraw(str(error), self._labels())
            raise
        try:
            self._files.write(profile, self._labels())
        finally:  # a full disk is no reason to leave the sonar behind
            self.sonar_feed.offer(LabelledProfile(profile, **self._labels()))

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
        self._take_sst(query)
        reply = self._obey(query.orders)
        if query.samples is not None:
            reply |= self.measuring.take_samples(query.samples)
        if query.samples is not None or self.settings.ctd:
            reply["last_sample"] = self.measuring.last_sample()
        if (query.orders or query.samples is not None) and not query.asks:
            return reply
        profile, position, now = self.estimate(query)
        reply |= profile_reply(profile, query, self._labels(query))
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

    def _labels(self, query: Query | None = None) -> dict[str, Any]:
        return survey_labels(query or Query(), self.settings) | self.load_model().model.label


def _encoded(reply: dict[str, Any]) -> bytes:
    return json.dumps(reply, separators=(",", ":")).encode() + b"\n"
