"""The vehicle's own last reading of the sea-surface temperature."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from sspkeras_edge.inference import SstReading, SurfaceGrid
from sspkeras_edge.store.state import read_note, write_note
from sspkeras_edge.times import unix_seconds

# A thermometer that speaks every second would wear out an SD card, so small changes wait.
_WORTH_SAVING_DEGREES, _WORTH_SAVING_SECONDS = 0.02, 600


class LocalSst:
    """One thread may give it readings while another uses them."""

    def __init__(self, state_dir: Path) -> None:
        self._path = state_dir / "notes" / "sst.json"
        self._reading: SstReading | None = None
        if note := read_note(self._path):
            time = np.datetime64(note["seconds"], "s")
            self._reading = SstReading(note["degrees"], time, note["latitude"], note["longitude"])
        self._saved = self._reading

    def take(self, degrees: float, time: np.datetime64, latitude: float, longitude: float) -> None:
        self._reading = SstReading(degrees, time, latitude, longitude)

    def with_field(self, field: SurfaceGrid | None) -> SstReading | SurfaceGrid | None:
        """What an estimate takes as its `sst`."""
        return field if self._reading is None else replace(self._reading, field=field)

    def save(self) -> None:
        reading, saved = self._reading, self._saved
        if reading is None or (
            saved
            and abs(reading.degrees - saved.degrees) < _WORTH_SAVING_DEGREES
            and abs(reading.time - saved.time) < np.timedelta64(_WORTH_SAVING_SECONDS, "s")
            and abs(reading.latitude - saved.latitude) + abs(reading.longitude - saved.longitude)
            < _WORTH_SAVING_DEGREES
        ):
            return
        write_note(
            self._path,
            degrees=reading.degrees,
            seconds=unix_seconds(reading.time),
            latitude=reading.latitude,
            longitude=reading.longitude,
        )
        self._saved = reading
