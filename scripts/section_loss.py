"""Draw transmission loss across the Gulf Stream, through our section and through the atlas's.

python scripts/section_loss.py SST SEA_LEVEL [BATHYMETRY]

PyRAM runs both, from the RAM files that `sspkeras section` writes. This renews
docs/section-loss.png, and the figures that docs/sections.md quotes.
"""

import re
import sys
import tempfile
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np

ENDS, TIME = [(39.5, -68.0), (35.2, -66.3)], "2018-03-15"
FREQUENCY, SOURCE_DEPTH, RECEIVER_DEPTH = 50.0, 100.0, 100.0
PAGE = Path(__file__).resolve().parents[1] / "docs" / "sections.md"
PICTURE = PAGE.with_name("section-loss.png")
_SMOOTHING = 10_000.0  # m: averaging intensity over this much range hides the interference


def read_ram_input(path: Path) -> dict[str, Any]:
    """PyRAM's arguments. It reads no files, so this takes the values in RAM 1.5's own order."""
    lines = path.read_text().splitlines()[1:]
    rows = ([float(word) for word in line.partition("!")[0].split()] for line in lines)

    def block() -> np.ndarray:
        return np.array(list(takewhile(lambda row: row[0] >= 0, rows)))

    names = "freq zs zr rmax dr ndr zmax dz ndz zmplt c0 np ns rs".split()  # noqa: SIM905
    settings = dict(zip(names, [x for _ in range(4) for x in next(rows)], strict=True))
    settings |= {name: int(settings[name]) for name in ("ndr", "ndz", "np", "ns")}
    seabed, starts, water = block(), [0.0], []
    while True:
        water.append(block())
        speed, density, loss = block(), block(), block()
        if (start := next(rows, None)) is None:
            break
        starts += start
    del settings["rs"], settings["zmax"]  # PyRAM adds an absorbing floor of its own
    sediment = {"cb": speed[:1, 1:], "rhob": density[:1, 1:], "attn": loss[:1, 1:]}
    sediment |= {"z_sb": np.zeros(1), "rp_sb": np.zeros(1), "rbzb": seabed}
    speeds = np.array(water)[..., 1].T
    return settings | sediment | {"z_ss": water[0][:, 0], "rp_ss": np.array(starts), "cw": speeds}


def run_pyram(path: Path) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Ranges and depths in metres, and the loss in dB as (depth, range)."""
    from pyram.PyRAM import PyRAM

    result = PyRAM(**read_ram_input(path)).run()
    return result["Ranges"], result["Depths"], result["TL Grid"]


def smoothed(ranges: np.ndarray, loss: np.ndarray) -> np.ndarray:
    from scipy.ndimage import convolve1d

    width = round(_SMOOTHING / (ranges[1] - ranges[0]))
    return -10 * np.log10(convolve1d(10 ** (-loss / 10), np.ones(width) / width, axis=-1))


def main(sst: str, sea_level: str, bathymetry: str | None = None) -> None:
    from matplotlib.figure import Figure
    from PIL import Image

    import sspkeras
    from sspkeras.history.atlas import built_in_atlas
    from sspkeras_edge.times import day_of_year

    ours = sspkeras.Predictor(sst=sst, sea_level=sea_level).section(
        ENDS, TIME, bathymetry=bathymetry
    )
    place = ours.latitude, ours.longitude, day_of_year(ours.time)
    usual = replace(ours, sound_speed=built_in_atlas().sound_speed(*place, ours.depth))
    figure = Figure(figsize=(9, 8), layout="constrained")
    *panels, line = figure.subplots(3, sharex=True)
    at_receiver = []
    for axes, name, section in zip(panels, ("sspkeras", "The atlas"), (ours, usual), strict=True):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "ram.in")
            sspkeras.write_section(section, path, frequency=FREQUENCY, source_depth=SOURCE_DEPTH)
            ranges, depth, loss = run_pyram(path)
        shown = axes.pcolormesh(ranges / 1000, depth, loss, cmap="viridis_r", vmin=70, vmax=115)
        seabed = section.bathymetry
        axes.fill_between(seabed.range / 1000, seabed.depth, depth[-1], color="#cdbb96")
        axes.set(ylim=(depth[-1], 0), ylabel="Depth (m)", title=name)
        at_receiver.append(smoothed(ranges, loss[depth.searchsorted(RECEIVER_DEPTH)]))
        line.plot(ranges / 1000, at_receiver[-1], label=name)
    figure.colorbar(shown, ax=panels, label="Transmission loss (dB)")
    line.set(ylim=(110, 65), xlabel="Range (km)", ylabel=f"Loss at {RECEIVER_DEPTH:g} m (dB)")
    line.set_xlim(0, ranges[-1] / 1000)
    line.legend()
    figure.savefig(PICTURE, dpi=100)
    Image.open(PICTURE).convert("RGB").quantize(64).save(PICTURE, optimize=True)

    difference = abs(np.subtract(*at_receiver))
    figures = (
        f"The speeds differ by up to {abs(ours.sound_speed - usual.sound_speed).max():.0f} m/s. "
        f"The loss at {RECEIVER_DEPTH:g} m, averaged over {_SMOOTHING / 1000:g} km, differs by "
        f"{difference.mean():.1f} dB on average and {difference.max():.0f} dB at most."
    )
    PAGE.write_text(re.sub("(?m)^The speeds differ .*", figures, PAGE.read_text("utf-8")), "utf-8")
    print(*ours.heading, figures, sep="\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
