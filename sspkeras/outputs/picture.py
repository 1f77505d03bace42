"""One estimate as a picture, with its band and its depth error by beam angle."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sspkeras.outputs.colours import BLUE, GREEN, GREY, SAND
from sspkeras_edge.acoustics import ANGLES, Survey
from sspkeras_edge.profile import Z_90
from sspkeras_edge.writers import LabelledProfile

_UPPER_OCEAN = 300.0  # m: where most of the structure and the doubt are


def write_png(estimate: LabelledProfile, path: Path) -> None:
    bottom = float(estimate.above_seabed.depth[-1])
    figure = Figure(figsize=(10, 7), layout="constrained")
    deep = bottom > 1.5 * _UPPER_OCEAN
    panels = figure.subplot_mosaic([["whole", "upper" if deep else "error"], ["whole", "error"]])
    _draw_profile(panels["whole"], estimate, bottom)
    panels["whole"].legend(loc="best")
    if deep:
        _draw_profile(panels["upper"], estimate, _UPPER_OCEAN)
    _draw_advice(panels["error"], estimate)
    title = estimate.heading[0]
    figure.suptitle("\n".join(estimate.heading), fontsize=11)
    figure.savefig(path, format="png", dpi=130, metadata={"Software": None, "Title": title})


def _draw_profile(axes: Axes, estimate: LabelledProfile, bottom: float) -> None:
    profile = estimate.above_seabed
    shown = slice(int(np.searchsorted(profile.depth, bottom)) + 1)
    depth, speed = profile.depth[shown], profile.sound_speed[shown]
    band = Z_90 * profile.sound_speed_std[shown]
    axes.plot(speed, depth, color=BLUE, label="Estimate")
    axes.fill_betweenx(
        depth, speed - band, speed + band, color=BLUE, alpha=0.22, lw=0, label="90% interval"
    )
    layer, axis = estimate.ducts
    for name, level, style in (("Sonic layer depth", layer, "--"), ("Channel axis", axis, ":")):
        if 0 < level < bottom:
            axes.axhline(level, color=GREY, lw=1, ls=style, label=f"{name}, {level:g} m")
    if estimate.seabed < bottom:
        label = f"Coarse seabed, about {estimate.seabed:g} m"
        axes.axhspan(estimate.seabed, bottom, color=SAND, alpha=0.5, lw=0, label=label)
    axes.set(ylim=(bottom, 0), xlabel="Sound speed (m/s)", ylabel="Depth (m)")
    axes.locator_params("x", nbins=6)
    axes.ticklabel_format(useOffset=False)
    axes.grid(alpha=0.25)


def _draw_advice(axes: Axes, estimate: LabelledProfile) -> None:
    advice, survey = estimate.advice, estimate.survey or Survey()
    percent = 100 * advice.error_bound / advice.bottom_depth
    limit = 100 * advice.allowance / advice.bottom_depth
    seabed = f"{estimate.seabed:g} m{', coarse seabed' * estimate.seabed_is_coarse}"
    axes.fill_between(ANGLES, percent, color=BLUE, alpha=0.22, lw=0, label="95% of soundings")
    axes.plot(ANGLES, percent, color=BLUE)
    axes.axhline(limit, color=GREY, lw=1, ls="-.", label=survey.standard)
    if advice.usable_angle:
        label = f"Usable to {advice.usable_angle:g} degrees"
        axes.axvspan(0, advice.usable_angle, color=GREEN, alpha=0.15, lw=0, label=label)
    verdict = "A cast is needed" if advice.cast_needed else "No cast is needed"
    axes.set_title(f"{verdict} for beams to {survey.swath:g} degrees", fontsize=10)
    axes.set(xlim=(0, ANGLES[-1]), xlabel="Beam angle from the vertical (degrees)")
    axes.set(ylim=(0, 2.5 * max(limit, percent[0])), ylabel=f"Depth error (% of {seabed})")
    axes.legend(loc="upper left")
    axes.grid(alpha=0.25)
