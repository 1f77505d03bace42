"""Every level with its spread, never thinned or extended: JSON, CSV and the terminal's table."""

import json
from typing import Any

import numpy as np

from sspkeras_edge.acoustics import OUTER_BEAM, depth_error_std, ducts
from sspkeras_edge.profile import MARK, Profile, Status
from sspkeras_edge.writers.estimate import FORMAT_VERSION, Estimate

BEAM_ANGLES = (0.0, 15.0, 30.0, 45.0, 55.0, 60.0, OUTER_BEAM, 70.0, 75.0)
DECIMALS = 3
UNITS = "Depth in m; sound speed and its standard deviation in m/s"


def as_dict(
    profile: Profile, *, bottom_depth: float | None = None, model: str = "", simulated: bool = False
) -> dict[str, Any]:
    """The content of a .json file, in plain Python types, with None for what doesn't exist."""
    return _content(Estimate(profile, bottom_depth, model, simulated))


def as_table(
    profile: Profile, *, bottom_depth: float | None = None, model: str = "", simulated: bool = False
) -> str:
    """A heading and one line a level, for a terminal."""
    estimate = Estimate(profile, bottom_depth, model, simulated)
    rows = [f"{depth:9.10g}  {speed:17.2f}  {std:9.2f}" for depth, speed, std in _levels(estimate)]
    columns = "depth (m)  sound speed (m/s)  std (m/s)"
    return "\n".join([*estimate.heading, *acoustic_summary(estimate), "", columns, *rows])


def json_text(estimate: Estimate) -> str:
    return json.dumps(_content(estimate), allow_nan=False) + "\n"


def csv_text(estimate: Estimate) -> str:
    status = Status(estimate.profile.status)
    comments = [*estimate.heading, *acoustic_summary(estimate), UNITS]
    rows = [
        f"{depth:.10g},{speed:.{DECIMALS}f},{std:.{DECIMALS}f},{status}"
        for depth, speed, std in _levels(estimate)
    ]
    columns = "depth,sound_speed,sound_speed_std,status"
    return "\n".join([*(f"# {comment}" for comment in comments), columns, *rows, ""])


def json_preamble(model: str, simulated: bool) -> dict[str, Any]:
    return {"format": MARK, "version": FORMAT_VERSION, "model": model, "simulated": simulated}


def acoustic_summary(estimate: Estimate) -> list[str]:
    profile = estimate.above_seabed
    bottom = profile.depth[-1]
    layer, axis = ducts(profile.depth, profile.sound_speed)
    error = depth_error_std(estimate.profile, bottom_depth=bottom)
    layer_text = f"{bottom:g} m or more" if layer == bottom else f"{layer:g} m"
    axis_text = f"none above {bottom:g} m" if np.isnan(axis) else f"{axis:g} m"
    error_text = "the beam turns back" if np.isnan(error) else f"{error:.2%} of depth (1 std)"
    return [
        f"Sonic layer depth: {layer_text}; channel axis: {axis_text}",
        f"Depth error at {OUTER_BEAM:g} degrees over a {bottom:g} m seabed: {error_text}",
    ]


def plain_numbers(values: Any, decimals: int = DECIMALS) -> Any:
    """A number or a list for JSON, which has no NaN."""
    rounded = np.round(np.asarray(values, float), decimals)
    return np.where(np.isnan(rounded), np.array(None), rounded).tolist()


def _levels(estimate: Estimate) -> list[list[float]]:
    profile = estimate.above_seabed
    return plain_numbers(np.stack([profile.depth, profile.sound_speed, profile.sound_speed_std], 1))


def _content(estimate: Estimate) -> dict[str, Any]:
    profile = estimate.above_seabed
    bottom = profile.depth[-1]
    layer, axis = ducts(profile.depth, profile.sound_speed)
    error = depth_error_std(estimate.profile, BEAM_ANGLES, bottom_depth=bottom)
    return {
        **json_preamble(estimate.model, bool(estimate.simulated)),
        "time": estimate.time,
        "latitude": plain_numbers(profile.latitude, 6),
        "longitude": plain_numbers(profile.longitude, 6),
        "status": str(Status(profile.status)),
        "sst_age": plain_numbers(profile.sst_age),
        "casts_used": int(profile.casts_used),
        "sonic_layer_depth": plain_numbers(layer),
        "channel_axis": plain_numbers(axis),
        "depth_error": {
            "bottom_depth": plain_numbers(bottom),
            "beam_angle": list(BEAM_ANGLES),
            "std_percent": plain_numbers(100 * error, 4),
        },
        "depth": plain_numbers(profile.depth),
        "sound_speed": plain_numbers(profile.sound_speed),
        "sound_speed_std": plain_numbers(profile.sound_speed_std),
    }
