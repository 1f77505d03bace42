"""The filter's fitted numbers. `scripts/fit_filter.py` fits them; docs/casts.md says on what."""

import math
from typing import NamedTuple


class Scales(NamedTuple):
    """Water departs from the model in five ways, each alike over some distance and time.

    A `share` is of the model's variance. A `heave` is the metres by which layers rise and fall.
    """

    bias_km: float = 180.0  # what the model has wrong for a season; it takes the remaining share
    bias_days: float = 69.0
    eddy_km: float = 51.0
    eddy_days: float = 16.0
    eddy_share: float = 0.56
    front_km: float = 13.0
    front_days: float = 1.4
    front_share: float = 0.089
    tide_km: float = 35.0  # the internal tide
    tide_days: float = 2.4
    tide_share: float = 0.015
    tide_heave: float = 1.2
    wave_km: float = 1.2  # quicker internal waves
    wave_days: float = 0.048
    wave_share: float = 0.015
    wave_heave: float = 1.9

    # How many differences between legs weigh as much as the numbers above, when a mission's own
    # variability is learnt: for each of the three quick kinds, and for each layer.
    kind_trust: float = 1.6
    layer_trust: float = 3.4
    usual_surprise: float = 1.6  # squared departure over the model's variance; past it, that grows

    blur_metres: float = 3.0  # how far detail is smoothed once its heave is unknown, at 0 m
    seam_nodes: float = 24.0  # over which the step at a leg's end is spread
    # Vertical reach, in the logarithm of depth plus 150 m, of the errors that the model's factors
    # leave out, and of water that is stranger than the model allows.
    fine_reach: float = 0.05
    strange_reach: float = 0.5
    strange_room: float = 5.0  # extra variance, over the model's, that is not yet strange
    least_fine_share: float = 0.2

    surface_haste: float = 1.2  # how many more times as fast the slow kinds change at the surface
    tropical_size: float = 2.4  # eddies on the equator, against those of middle latitudes
    tropical_life: float = 0.81
    polar_life: float = 3.1  # likewise, beyond 60 degrees
    polar_size: float = 2.5
    shelf_size: float = 0.67  # and on a shelf, where the bias shrinks too

    def at(self, latitude: float, on_shelf: bool) -> "Scales":
        tropical = math.exp(-((latitude / 15) ** 2))
        polar = 1 / (1 + math.exp((60 - abs(latitude)) / 4))
        size = self.shelf_size if on_shelf else 1
        return self._replace(
            bias_km=self.bias_km * size,
            eddy_km=self.eddy_km * size * self.tropical_size**tropical * self.polar_size**polar,
            eddy_days=self.eddy_days * self.tropical_life**tropical * self.polar_life**polar,
        )


SCALES = Scales()
