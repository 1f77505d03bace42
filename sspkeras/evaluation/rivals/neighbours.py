"""The paper's SITP and MEAN: the eight neighbouring cells' profiles, interpolated or averaged."""

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from sspkeras.dataset.matchups import Matchups
from sspkeras.history.atlas import cell_of
from sspkeras.history.filling import COLUMNS, ROWS
from sspkeras.history.kernel import totals
from sspkeras_edge.geo import distance_km, wrap_longitude

NEIGHBOURS = 8
FURTHEST = 5.0  # degrees
MONTH = 1.5  # degrees: a month away is a little further than a diagonal neighbour
NEAREST_KM = 10.0  # nearer than this gives no more weight


def from_neighbours(
    known: Matchups, wanted: Matchups, *, same_month: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """SITP and MEAN on `known.depth`, NaN where no neighbour was measured.

    A neighbour is one cell's mean profile for a month of the year or, with `same_month`, for the
    very month wanted. A gridded profile's own cell is never its neighbour.
    """
    places, member = np.unique(_places(known, same_month), axis=0, return_inverse=True)
    members = totals(member, len(places))
    position = np.column_stack([known.latitude, wrap_longitude(known.longitude)])
    latitude, longitude = (members @ position / members.sum(1)[:, None]).T
    counts = members @ np.isfinite(known.sound_speed).astype(np.float32)
    means = members @ np.nan_to_num(known.sound_speed).astype(float) / np.maximum(counts, 1)

    targets = _places(wanted, same_month)
    tree = KDTree(places, boxsize=(10 * ROWS, COLUMNS, 0 if same_month else 12 * MONTH))
    # Twice as many are fetched, since the target's own cell may come once for each nearby month.
    away, nearest = tree.query(targets, 2 * NEIGHBOURS, distance_upper_bound=FURTHEST)
    nearest = np.minimum(nearest, len(places) - 1)
    own = (places[nearest, :2] == targets[:, None, :2]).all(2) & wanted.gridded[:, None]
    usable = np.isfinite(away) & ~own
    row, rank = np.nonzero(usable & (usable.cumsum(1) <= NEIGHBOURS))
    source = nearest[row, rank]
    km = distance_km(
        wanted.latitude[row], wanted.longitude[row], latitude[source], longitude[source]
    )

    def blended(weight: np.ndarray) -> np.ndarray:
        matrix = csr_array((weight, (row, source)), (len(wanted), len(places)))
        with np.errstate(invalid="ignore"):
            return (matrix @ means / (matrix @ np.minimum(counts, 1))).astype(np.float32)

    return blended(np.maximum(km, NEAREST_KM) ** -2.0), blended(np.ones(len(km)))


def _places(matchups: Matchups, same_month: bool) -> np.ndarray:
    month = matchups.time.astype("datetime64[M]").astype(int)
    when = month * 2 * FURTHEST if same_month else month % 12 * MONTH
    return np.column_stack([*cell_of(matchups.latitude, matchups.longitude), when])
