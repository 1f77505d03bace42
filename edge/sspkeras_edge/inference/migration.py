"""What a model file of an older format lacks, worked out from what it has.

Format 1 has none of the outputs `history`, `salinity`, `seabed`, `mean_topography` and `reasons`,
and its description has no `sea_level_rise`. Format 2 added them.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from sspkeras_edge.inference.rise import SeaLevelRise
from sspkeras_edge.inference.stencil import SST_RANGE, STALE_DAYS, Arrays, Stencils
from sspkeras_edge.profile import Reason, Status
from sspkeras_edge.times import year_of

_TEMPERATE_SPEED = 1515.0  # m/s: surface water of about 18 degrees
_USUAL_SALINITY = 35.0
_FADED_DAYS = 90.0  # from this age on, that format answers `climatology`
# The sea level of that format's built-in model, and how many years of new fields it was worth.
_BUILT_IN_YEAR, _BUILT_IN_WORTH = 2011.0, 10.0


def history_of_format_1(run: Callable[[Arrays], Arrays], inputs: Arrays) -> np.ndarray:
    """The seasonal history, which that format's guard answers when it disbelieves the SST.

    So warm water is given the coldest SST that can be sent, and cold water the warmest.
    """
    missing = Stencils.missing(len(inputs["latitude"]))
    inputs = inputs | missing.model_inputs("sst") | missing.model_inputs("sea_level")
    warm = run(inputs)["sound_speed"][:, 0] > _TEMPERATE_SPEED
    incredible = Stencils.of_readings(np.where(warm, *SST_RANGE))
    return run(inputs | incredible.model_inputs("sst"))["sound_speed"]


def rise_of_format_1(description: dict[str, Any]) -> SeaLevelRise:
    """Its normal sea level is the mean of its training years, or of their longest unbroken run."""
    training = description["training"]
    periods = year_of(np.array(training["periods"], "datetime64[s]"))
    first, last = periods[np.diff(periods).argmax()].tolist()
    year = (first + last) / 2
    if training["started_from"]:
        years = last - first if training["with_sea_level"] else 0
        year = (year * years + _BUILT_IN_YEAR * _BUILT_IN_WORTH) / (years + _BUILT_IN_WORTH)
    return SeaLevelRise(year, 0) if description["simulated"] else SeaLevelRise(year)


def borrowed_by_format_1(status: np.ndarray, sst: Stencils, lent: Arrays) -> Arrays:
    """The outputs that it lacks, from those that the built-in model gives for the same rows.

    The status is the stored model's own, so the reasons are made to agree with it.
    """
    salinity, said = np.nan_to_num(lent["salinity"], nan=_USUAL_SALINITY), lent["reasons"]
    has_sst = sst.usable & (sst.age < _FADED_DAYS)
    reasons = said & (Reason.SHELF | Reason.ENCLOSED)
    guarded = has_sst & (status == Status.CLIMATOLOGY) & (reasons == 0)
    ignored = said & (Reason.SST_IGNORED | Reason.SEA_LEVEL_IGNORED)
    reasons |= guarded * np.where(ignored, ignored, Reason.UNTESTED)
    reasons |= np.where(has_sst, (sst.age > STALE_DAYS) * Reason.OLD_SST, Reason.NO_SST)
    surfaces = {name: lent[name] for name in ("seabed", "mean_topography")}
    return {"salinity": salinity, "reasons": reasons.astype(np.int32), **surfaces}
