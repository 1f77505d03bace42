"""Every level with its spread, never thinned or extended: JSON, CSV and the terminal's table."""

import csv
import io
import json
from collections.abc import Iterable
from typing import Any

import numpy as np

from sspkeras_edge.acoustics import OUTER_BEAM, Survey, depth_error_std
from sspkeras_edge.profile import MARK, Profile, Reason
from sspkeras_edge.writers.labelled import FORMAT_VERSION, LabelledProfile
from sspkeras_edge.writers.variables import BY_LEVEL, BY_PROFILE, VARIABLES

BEAM_ANGLES = (0.0, 15.0, 30.0, 45.0, 55.0, 60.0, OUTER_BEAM, 70.0, 75.0)
DECIMALS = 3
UNITS = (
    "Depth in m; sound speed and its standard deviation in m/s; in-situ temperature in Celsius; "
    "practical salinity; coarse seabed in m"
)
_IN_HEADING = ("sst_age", "casts_used")  # and so not columns of one profile's CSV


def as_dict(
    profile: Profile,
    *,
    bottom_depth: float | None = None,
    model: str = "",
    simulated: bool = False,
    survey: Survey | None = None,
) -> dict[str, Any]:
    """The content of a .json file, in plain Python types, with None for what doesn't exist.

    Parameters
    ----------
    profile, bottom_depth, model, simulated, survey
        As for `write_profile`.

    Examples
    --------
    >>> from sspkeras_edge import Estimator
    >>> profile = Estimator().estimate(-20.3, 80.4, "2026-02-01", sst=27.0, step=50)
    >>> as_dict(profile, bottom_depth=125)["depth"]
    [0.0, 50.0, 100.0, 125.0]
    """
    return _content(LabelledProfile(profile, bottom_depth, model, simulated, survey))


def as_table(estimate: LabelledProfile) -> str:
    """A heading and one line a level, for a terminal."""
    profile = estimate.above_seabed
    columns = [["depth (m)", *(f"{depth:9.10g}" for depth in plain_numbers(profile.depth))]]
    for name, values in _plain(profile, BY_LEVEL).items():
        heading = VARIABLES[name].heading
        columns.append([heading, *(f"{value:z{len(heading)}.2f}" for value in values)])
    return "\n".join([*_summary(estimate), "", *map("  ".join, zip(*columns, strict=True))])


def json_text(estimate: LabelledProfile) -> str:
    return json.dumps(_content(estimate), allow_nan=False) + "\n"


def csv_text(estimate: LabelledProfile) -> str:
    profile, text = estimate.above_seabed, io.StringIO()
    columns = [["depth", *(f"{depth:.10g}" for depth in plain_numbers(profile.depth))]]
    for name, value in _plain(profile, VARIABLES).items():
        if name in BY_LEVEL:
            columns.append([name, *(f"{number:z.{DECIMALS}f}" for number in value)])
        elif name not in _IN_HEADING:
            cell = str(profile.reasons) if name == "reasons" else value
            columns.append([name] + [cell] * len(profile.depth))
    text.writelines(f"# {comment}\n" for comment in (*_summary(estimate), UNITS))
    csv.writer(text, lineterminator="\n").writerows(zip(*columns, strict=True))
    return text.getvalue()


def json_preamble(model: str, simulated: bool) -> dict[str, Any]:
    return {"format": MARK, "version": FORMAT_VERSION, "model": model, "simulated": simulated}


def plain_numbers(values: Any, decimals: int = DECIMALS) -> Any:
    """A number or a list for JSON, which has no NaN."""
    rounded = np.round(np.asarray(values, float), decimals)
    return np.where(np.isnan(rounded), np.array(None), rounded).tolist()


def _plain(profile: Profile, names: Iterable[str]) -> dict[str, Any]:
    """Those variables as text holds them: rounded numbers, and an enum's words."""
    plain = {}
    for name in names:
        kind, value = VARIABLES[name].kind, getattr(profile, name)
        if kind in (float, np.ndarray):
            plain[name] = plain_numbers(value)
        elif kind is Reason:
            plain[name] = value.words
        else:
            plain[name] = int(value) if kind is int else str(kind(value))
    return plain


def brief_fields(estimate: LabelledProfile) -> dict[str, Any]:
    """Where, when and on what an estimate rests, without its profile."""
    profile = estimate.profile
    return {
        "time": estimate.time,
        "latitude": round(profile.latitude, 6),
        "longitude": round(profile.longitude, 6),
        **_plain(profile, ("status", "sst_age", "casts_used", "reasons")),
        "simulated": bool(estimate.simulated),
    }


def advice_lines(estimate: LabelledProfile) -> list[str]:
    survey, advice = estimate.survey or Survey(), estimate.advice
    usable = f"to {advice.usable_angle:g} degrees" if advice.usable_angle else "none"
    if advice.cast_needed:
        verdict = f"yes, for beams to {survey.swath:g} degrees"
    else:
        verdict = f"no, beams to {survey.swath:g} degrees are within the tolerance"
    return [
        f"Usable beams: {usable}, for {survey.standard} ({advice.allowance:.2f} m) at 95%",
        f"Cast needed: {verdict}",
    ]


def advice_fields(estimate: LabelledProfile) -> dict[str, Any]:
    survey, advice = estimate.survey or Survey(), estimate.advice
    return {
        "usable_angle": advice.usable_angle,
        "cast_needed": advice.cast_needed,
        "survey": vars(survey)
        | {
            "tolerance": survey.standard,
            "bottom_depth": round(advice.bottom_depth, DECIMALS),
            "allowance": round(advice.allowance, DECIMALS),
        },
    }


def _depth_error(estimate: LabelledProfile, angle: Any) -> Any:
    column, seabed = estimate.water_column, estimate.seabed
    return depth_error_std(column, angle, bottom_depth=seabed, draft=estimate.draft)


def _summary(estimate: LabelledProfile) -> list[str]:
    seabed, (layer, axis) = estimate.seabed, estimate.ducts
    lowest = min(seabed, estimate.profile.whole.depth[-1])
    error = _depth_error(estimate, OUTER_BEAM)
    layer_text = f"{lowest:g} m or more" if layer == lowest else f"{layer:g} m"
    axis_text = f"none above {lowest:g} m" if np.isnan(axis) else f"{axis:g} m"
    coarse = f"Seabed: about {seabed:g} m by a coarse map; --bottom-depth gives the true depth"
    error_text = "the beam turns back" if np.isnan(error) else f"{error:.2%} of depth (1 std)"
    return [
        *estimate.heading,
        *[coarse] * estimate.seabed_is_coarse,
        f"Sonic layer depth: {layer_text}; channel axis: {axis_text}",
        f"Depth error at {OUTER_BEAM:g} degrees over a {seabed:g} m seabed: {error_text}",
        *advice_lines(estimate),
    ]


def _content(estimate: LabelledProfile) -> dict[str, Any]:
    profile, (layer, axis) = estimate.above_seabed, estimate.ducts
    error = _depth_error(estimate, BEAM_ANGLES)
    return {
        **json_preamble(estimate.model, bool(estimate.simulated)),
        "time": estimate.time,
        "latitude": plain_numbers(profile.latitude, 6),
        "longitude": plain_numbers(profile.longitude, 6),
        **_plain(profile, BY_PROFILE),
        "sonic_layer_depth": plain_numbers(layer),
        "channel_axis": plain_numbers(axis),
        "depth_error": {
            "bottom_depth": plain_numbers(estimate.seabed),
            "bottom_is_coarse": estimate.seabed_is_coarse,
            "beam_angle": list(BEAM_ANGLES),
            "std_percent": plain_numbers(100 * error, 4),
        },
        **advice_fields(estimate),
        "depth": plain_numbers(profile.depth),
        **_plain(profile, BY_LEVEL),
    }
