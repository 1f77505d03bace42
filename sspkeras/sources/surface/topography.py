"""The sea's mean height, which turns anomalies into absolute topography and shows another zero."""

from functools import cached_property

import numpy as np

from sspkeras.sources.surface.fields import Kind
from sspkeras_edge.errors import InputError
from sspkeras_edge.inference import OFFSETS, SEA_LEVEL_RISE, Model, Stencils, graph_position
from sspkeras_edge.times import DAY, YEAR_DAYS

_MIDDLE_OF_MEAN = np.datetime64("2003-01-01")
# The median of n cells may stray from the mean by a + b / sqrt(n) metres. In 14 years of monthly
# altimetry it strayed by up to 1.2 m for one cell, 0.34 m for 25, and 0.19 m for 400.
# A field that names its zero gets the benefit of the doubt.
_STRAY = {Kind.ABSOLUTE: (0.7, 1.0), Kind.ANOMALY: (0.7, 1.0), Kind.HEIGHT: (0.15, 1.2)}
_SURGE = 0.5  # m more, where all the cells are shallow
_DEEP = 1000.0  # m
_CELLS_CHECKED = 400


class MeanTopography:
    """A model's mean topography in metres, by whole-degree cell. NaN where it has none."""

    def __init__(self, model: Model | None) -> None:
        self._given = model
        self._table = np.full(180 * 360, np.inf, np.float32)  # until a cell is first wanted

    @cached_property
    def _model(self) -> Model:
        return self._given or Model()

    def of_cells(self, latitude: np.ndarray, longitude: np.ndarray) -> np.ndarray:
        """For the cells that hold these positions."""
        row = np.clip(np.floor(latitude).astype(int) + 90, 0, 179)
        cell = row * 360 + (np.floor(longitude).astype(int) + 180) % 360
        if (new := np.unique(cell[np.isinf(self._table[cell])])).size:
            north, east = _centres(new)
            mean = np.array(self._model.mean_topography(north, east))
            # A stencil reaches past the box of a regional model, which answers only within it.
            if (beyond := np.isnan(mean) & ~self._model.box.contains(north, east)).any():
                mean[beyond] = Model().mean_topography(north[beyond], east[beyond])
            self._table[new] = mean
        return self._table[cell]

    def around(self, latitude: np.ndarray, longitude: np.ndarray) -> np.ndarray:
        """For the cells of each position's stencil."""
        north, east = np.floor(graph_position(latitude, longitude))[:, :, None, None]
        return self.of_cells(north + OFFSETS[:, None], east + OFFSETS)

    def check_zero(
        self, globe: np.ndarray, time: np.datetime64, kind: Kind, source: object
    ) -> None:
        """Refuse a field, given as the globe's cells, that lies too high or too low all over."""
        cells = np.flatnonzero(np.isfinite(globe))
        cells = cells[:: len(cells) // _CELLS_CHECKED + 1]
        place = _centres(cells)
        mean = self.of_cells(*place)
        rise = SEA_LEVEL_RISE * ((time - _MIDDLE_OF_MEAN) / DAY) / YEAR_DAYS
        offset = globe.ravel()[cells] - (0 if kind == Kind.ANOMALY else mean) - rise
        if not (known := np.isfinite(mean)).any():
            return
        times, no_sst = np.full(len(cells), time), Stencils.missing(len(cells))
        deep = known & (self._model.answer(*place, times, no_sst, None)["seabed"] > _DEEP)
        offset = offset[deep if deep.any() else known]
        least, local = _STRAY[kind]
        allowed = least + local / np.sqrt(len(offset)) + (0 if deep.any() else _SURGE)
        if abs(median := np.median(offset)) > allowed:
            raise InputError(
                f"{source}: its sea level has another zero: it lies {abs(median):.1f} m "
                f"{'above' if median > 0 else 'below'} what altimetry gives there. "
                "Give absolute dynamic topography (adt) or its anomaly (sla)"
            )


def _centres(cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    row, column = np.divmod(cells, 360)
    return row - 89.5, column - 179.5
