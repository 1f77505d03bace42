"""The model in use, and its estimates from all that the vehicle holds."""

import gc
import logging
import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from sspkeras_edge.geo import distance_km
from sspkeras_edge.inference import STALE_DAYS, Estimator, SurfaceGrid
from sspkeras_edge.profile import Reason
from sspkeras_edge.service.acoustic_queries import survey_labels
from sspkeras_edge.service.navigation import KnownPosition
from sspkeras_edge.service.queries import Query
from sspkeras_edge.service.settings import Settings
from sspkeras_edge.store.clock import Now, doubted
from sspkeras_edge.store.inbox import Inbox
from sspkeras_edge.store.install import installed_model, model_paths
from sspkeras_edge.store.local_sst import LocalSst
from sspkeras_edge.store.samples import SampleStore
from sspkeras_edge.store.state import file_version
from sspkeras_edge.times import DAY_SECONDS, unix_seconds
from sspkeras_edge.writers import LabelledProfile

log = logging.getLogger(__name__)

# A vehicle asks many times a second, and this near the last answer the sea is the same.
_SAME_KM, _SAME_SECONDS = 0.01, 2


class _Kept(NamedTuple):
    terms: object  # all but the place and time, which must be just the same
    labels: dict[str, Any]
    estimate: LabelledProfile


class Estimating:
    """It keeps its last estimate, and the packets' cells, until told to `forget` them."""

    def __init__(self, settings: Settings, inbox: Inbox, sst: LocalSst, store: SampleStore) -> None:
        self._settings, self._inbox, self._sst, self._store = settings, inbox, sst, store
        self._model_version: object = None
        self._estimator: Estimator | None = None
        self._kept: _Kept | None = None
        self._fields = lru_cache(maxsize=16)(self._read_fields)

    def load_model(self) -> bool:
        """Take up any that has been installed or rolled back to. Gives whether there was one."""
        settings = self._settings
        version = settings.model or [file_version(path) for path in model_paths(settings.state)]
        if self._estimator and version == self._model_version:
            return False
        self._estimator = self._kept = None
        gc.collect()  # so that two models are never in memory together
        self._estimator = Estimator(settings.model or installed_model(settings.state))
        self._model_version = version
        log.info("using the model %s", self._estimator.model.path)
        return True

    @property
    def estimator(self) -> Estimator:
        while self._estimator is None:  # the last one failed to load, and will raise its cause
            self.load_model()
        return self._estimator

    def forget(self) -> None:
        """What an estimate rests on has changed, or may have."""
        self._kept = None
        self._fields.cache_clear()

    def estimate(self, query: Query, position: KnownPosition, now: Now) -> LabelledProfile:
        # A position of days ago casts the same doubt on an answer as a guessed time.
        lost = position.age is None or position.age > STALE_DAYS * DAY_SECONDS
        terms, kept = (query.step, lost, now.guessed), self._kept
        labels = survey_labels(query, self._settings) | self.estimator.model.label
        if kept and kept.terms == terms and self._serves(kept.estimate, position, now.time):
            if kept.labels == labels:
                return kept.estimate
            profile = kept.estimate.profile
        else:
            north, east, _ = position
            days = unix_seconds(now.time) / DAY_SECONDS
            # Which packets count changes only at midnight.
            field, sea_level = self._fields(
                math.floor(north), math.floor(east), (math.floor(days) + math.ceil(days)) / 2
            )
            profile = self.estimator.estimate(
                north,
                east,
                now.time,
                sst=self._sst.with_field(field),
                sea_level=sea_level,
                casts=self._store.filter,
                step=query.step,
            )
            profile = now.qualify(doubted(profile, Reason.POSITION_GUESSED) if lost else profile)
        estimate = LabelledProfile(profile, **labels)
        self._kept = _Kept(terms, labels, estimate)
        return estimate

    def _serves(self, kept: LabelledProfile, position: KnownPosition, time: np.datetime64) -> bool:
        """Never for an earlier time, nor for a later one by which another sample may count."""
        profile, (north, east, _) = kept.profile, position
        later = 0 if self._store.last_time > profile.time else _SAME_SECONDS
        near = distance_km(profile.latitude, profile.longitude, north, east) <= _SAME_KM
        return bool(near and 0 <= (time - profile.time).astype(int) <= later)

    def _read_fields(
        self, south: int, west: int, day: float
    ) -> tuple[SurfaceGrid | None, SurfaceGrid | None]:
        return self._inbox.surface_at(south, west, np.datetime64(int(day * DAY_SECONDS), "s"))
