"""The filter's fitted numbers. `scripts/fit_filter.py` fits them; docs/casts.md says on what."""

from typing import NamedTuple


class Scales(NamedTuple):
    """Water departs from the model in five ways, each alike over some distance and time.

    A `share` is of the model's variance. A `heave` is the metres by which layers rise and fall.
    """

    bias_km: float = 300.0  # what the model has wrong for a season; it takes the remaining share
    bias_days: float = 150.0
    eddy_km: float = 45.0
    eddy_days: float = 14.0
    eddy_share: float = 0.6
    front_km: float = 5.0
    front_days: float = 1.0
    front_share: float = 0.12
    tide_km: float = 30.0  # the internal tide
    tide_days: float = 2.0
    tide_share: float = 0.02
    tide_heave: float = 2.0
    wave_km: float = 1.5  # quicker internal waves
    wave_days: float = 0.08
    wave_share: float = 0.02
    wave_heave: float = 2.0

    # How many differences between legs weigh as much as the numbers above, when a mission's own
    # variability is learnt: for eddies, for each quicker kind, and for each layer.
    eddy_trust: float = 6.0
    quick_trust: float = 3.0
    layer_trust: float = 3.0
    usual_surprise: float = 1.5  # squared departure over the model's variance; past it, that grows

    blur_metres: float = 2.0  # how far detail is smoothed once its heave is unknown, at 0 m
    seam_nodes: float = 12.0  # over which the step at a leg's end is spread
    # Vertical reach, in the logarithm of depth plus 150 m, of the errors that the model's factors
    # leave out, and of water that is stranger than the model allows.
    fine_reach: float = 0.1
    strange_reach: float = 0.5
    least_fine_share: float = 0.1


SCALES = Scales()
