"""Every input of the compact network, with its unit, and the constants that shape them.

A model stores its own `FeatureSet`. So what is declared here is what new models get, and changing
it leaves stored models alone. To add a feature, declare it here and compute it in `compact.py`.
"""

from dataclasses import dataclass, field
from math import log
from typing import NamedTuple

from sspkeras.levels import PRESSURE_GRADIENT, TYPICAL_SPREAD
from sspkeras_edge.inference import OLDEST_DAYS, SEA_LEVEL_RANGE, SST_RANGE

FIELDS = ("sst", "sea_level")
Scalings = dict[str, tuple[float, float]]  # each feature's centre and scale, in the network's order
Pair = tuple[float, float]  # for SST in degrees Celsius, then for sea level in metres


class Feature(NamedTuple):
    """The network is given (value - centre) / scale, gently bounded."""

    name: str
    unit: str
    scale: float = 1.0
    centre: float = 0.0


# At each depth. "Local" is the unit of the local variability at that depth, the EOFs' total size.
COLUMN = (
    Feature("history_less_pressure", "m/s", 25, centre=1485),
    Feature("log_variability", "log of the typical spread"),
    Feature("vertical_change", "local"),  # of the history, over a thermocline's usual heave
    Feature("poleward_change", "local"),  # of the annual mean, over two degrees
    Feature("eastward_change", "local"),
    Feature("season", "local"),  # the history less its annual mean
    Feature("per_sst", "local"),  # the linear response to a degree of SST
    Feature("per_sea_level", "local"),  # and to a decimetre of sea level
    Feature("sst_response", "local"),  # those responses to today's anomalies
    Feature("sea_level_response", "local"),
    Feature("eof_1", "local"),
    Feature("eof_2", "local"),
    Feature("eof_3", "local"),
    Feature("mixed_layer", "0 to 1", 0.5),  # how like the surface the history's water is
)
# At the position and eight points a degree around it, less the position's own. Poleward is up.
SURROUNDINGS = (
    Feature("sst_anomaly", "degC", 0.5),
    Feature("sea_level_anomaly", "m", 0.08),
    Feature("sst_normal", "degC", 1.5),
    Feature("sea_level_normal", "m", 0.15),
)
# At the position.
CONTEXT = (
    Feature("sst_anomaly", "degC"),
    Feature("sea_level_anomaly", "m", 0.12),
    Feature("sst_standard_anomaly", "local standard deviations", 1 / 0.7),
    Feature("sea_level_standard_anomaly", "local standard deviations", 1 / 0.7),
    Feature("sst_wider_excess", "degC", 0.5),  # the whole stencil's anomaly, less the position's
    Feature("sea_level_wider_excess", "m", 0.1),
    Feature("sst_usable", "0 to 1"),  # 0 where the field is missing or too old
    Feature("sea_level_usable", "0 to 1"),
    Feature("sst_cover", "0 to 1"),  # the share of the nearby cells that hold a value
    Feature("sea_level_cover", "0 to 1"),
    Feature("sst_freshness", "0 to 1"),  # how much of the anomaly will have lasted until now
    Feature("sea_level_freshness", "0 to 1"),
    Feature("sst_sharpness", "0 to 1"),  # 1 for this moment's SST, nearly 0 for a month's mean
    Feature("sst_log_spread", "log degC", centre=log(0.7)),  # of the anomalies here
    Feature("sea_level_log_spread", "log m", centre=log(0.07)),
    Feature("sst_normal", "degC", 10, centre=15),
    Feature("local_annual_cos", "-1 to 1"),  # the season, reversed in the south
    Feature("local_annual_sin", "-1 to 1"),
    Feature("cos_twice_latitude", "-1 to 1"),
    Feature("trust", "0 to 1"),  # 0 far from any training profile
    # Times the trust: where nothing was measured, the place and the date must say nothing.
    Feature("trusted_annual_cos", "-1 to 1"),
    Feature("trusted_annual_sin", "-1 to 1"),
    Feature("trusted_cos_longitude", "-1 to 1"),
    Feature("trusted_sin_longitude", "-1 to 1"),
    Feature("trusted_poleward", "-1 to 1"),
    # What a coarse field hides: its slope times the days for which an eddy has drifted, and the
    # curvature that interpolating between cells flattens.
    Feature("drift_north_sst_anomaly", "as in SURROUNDINGS, times days", 12),
    Feature("drift_north_sea_level_anomaly", "as in SURROUNDINGS, times days", 12),
    Feature("drift_east_sst_anomaly", "as in SURROUNDINGS, times days", 12),
    Feature("drift_east_sea_level_anomaly", "as in SURROUNDINGS, times days", 12),
    Feature("curvature_sst_anomaly", "as in SURROUNDINGS"),
    Feature("curvature_sea_level_anomaly", "as in SURROUNDINGS"),
    Feature("curvature_sst_normal", "as in SURROUNDINGS"),
    Feature("curvature_sea_level_normal", "as in SURROUNDINGS"),
    Feature("sea_level_fitted", "0 to 1"),  # whether the place has a normal sea level
    Feature("sst_is_reading", "0 to 1"),
    Feature("hinted_sea_level", "m", 0.06),  # the anomaly that the pattern of SST suggests
    Feature("hint_reading", "m for a degree", 0.04),  # how sea level goes with SST here
    Feature("log_depth", "log m", 1.5, centre=log(3000)),  # of the seabed
)


def _scalings(features: tuple[Feature, ...]) -> Scalings:
    return field(default_factory=lambda: {f.name: (f.centre, f.scale) for f in features})


@dataclass(frozen=True)
class FeatureSet:
    """All that shapes a model's features, apart from its tables."""

    architecture: str = "compact"
    column: Scalings = _scalings(COLUMN)  # noqa: RUF009 (each is a dataclass field)
    surroundings: Scalings = _scalings(SURROUNDINGS)  # noqa: RUF009
    context: Scalings = _scalings(CONTEXT)  # noqa: RUF009
    bound: float = 4.0  # on features, so that strange water can't swamp the network's int8 range
    fresh_days: float = 60.0  # how long an anomaly lasts
    sharp_days: float = 8.0  # how soon a day's SST comes to say no more than the month's
    oldest_days: float = OLDEST_DAYS  # a field fades out over the second half of these
    longest_period: float = 400.0  # days
    lowest: Pair = SST_RANGE[0], SEA_LEVEL_RANGE[0]  # a value beyond these counts as missing
    highest: Pair = SST_RANGE[1], SEA_LEVEL_RANGE[1]
    field_noise: Pair = 0.6, 0.07  # what daily fields and a warming ocean add to a month's spread
    response_units: Pair = 1.0, 0.1  # the anomalies for which the tables give the responses
    typical_spread: tuple[float, float, float] = TYPICAL_SPREAD
    least_variability: float = 0.2  # of the typical spread
    pressure_gradient: float = PRESSURE_GRADIENT
    heave: tuple[float, float] = 30.0, 0.08  # metres, and more for each metre of depth
    equator_width: float = 3.0  # degrees over which "poleward" turns round
    mixed_layer: tuple[float, float] = (
        2.5,
        200.0,
    )  # m/s from the surface's, and m, at which it fades
    shelf_edge: tuple[float, float] = 120.0, 300.0  # metres: wholly a shelf, and not at all
    smooth: bool = True  # from cell to cell


def of_fields(*quantities: str) -> list[str]:
    """
    >>> of_fields("anomaly", "age")
    ['sst_anomaly', 'sea_level_anomaly', 'sst_age', 'sea_level_age']
    """
    return [f"{field}_{quantity}" for quantity in quantities for field in FIELDS]
