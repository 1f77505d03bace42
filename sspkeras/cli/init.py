from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from sspkeras_edge.geo import Box

_YEARS, _FIRST_SEA_LEVEL = 5, 2017
_CONFIG = """\
# A model of your own waters. Paths start from this file's folder, or from --data.
#   sspkeras fetch {path}
#   sspkeras train {path} --out run
name: {name}

# South, north, west, east, in degrees. The box runs eastward, and may cross the date line.
box: [{box}]
# The first and the last year, or dates such as 2021-07-01.
years: [{first}, {last}]

# Each is a file, a folder or a glob, or a list of them. fetch fills the first folder of each.
# Add your own casts (.nc, .cnv, .asvp, .svp, .vel, .csv) like so: profiles: [argo, my-casts]
profiles: argo
sst: sst
# Sea level helps most where there are eddies. What fetch gets serves the open ocean from
# {first_sea_level} on. For other waters or years, put DUACS files (adt) in the folder instead.
{without}sea_level: sea-level

# Fine-tune the built-in model. Remove this line to train from scratch.
start_from: global

# For casts that have no position or time of their own.
# cast_position: [{middle}]
# cast_time: {last}-06-01T12:00:00Z

# For a product whose variables aren't recognised.
# variables: {{temperature: my_temp, salinity: my_salt, depth: my_levels}}

# training:
#   epochs: {training.epochs}
#   seed: {training.seed}
"""


@click.command()
@click.option("--box", "area", required=True, metavar="S,N,W,E", help="Your waters, in degrees.")
@click.option("--years", metavar="FIRST,LAST", help=f"[default: the last {_YEARS} whole years]")
@click.option("--out", type=Path, default="sspkeras.yaml", show_default=True)
@click.option("--force", is_flag=True, help="Replace the file if it exists.")
def command(area: str, years: str | None, out: Path, force: bool) -> None:
    """Write a commented config for a new region."""
    import re
    import shlex
    from datetime import date

    from sspkeras.config import Training
    from sspkeras_edge.errors import InputError
    from sspkeras_edge.files import write_atomically
    from sspkeras_edge.geo import Box, wrap_longitude

    box, this_year = Box.parse(area), date.today().year
    if box.south == box.north or not box.width:
        raise InputError(f"the box {box} has no area; use S,N,W,E")
    span = re.fullmatch(
        r"(\d{4})(?:\s*[-,]\s*(\d{4}))?", years or f"{this_year - _YEARS},{this_year - 1}"
    )
    if not span or span[1] > (span[2] or span[1]):
        raise InputError(f"--years {years!r} is not FIRST,LAST, such as 2019,2024")
    if out.exists() and not force:
        raise InputError(f"{out} exists; choose another --out, or replace it with --force")
    path = shlex.quote(" ".join(str(out).splitlines()))
    config = _CONFIG.format(
        path=path,
        name=f"Box {box}",
        box=str(box).replace(",", ", "),
        first=span[1],
        last=span[2] or span[1],
        first_sea_level=_FIRST_SEA_LEVEL,
        without="" if _fetched_sea_level_serves(box, int(span[2] or span[1])) else "# ",
        middle=f"{(box.south + box.north) / 2:g}, {wrap_longitude(box.west + box.width / 2):g}",
        training=Training.model_validate({}),
    )
    write_atomically(out, config.encode())
    click.echo(f"Wrote {out}. Next:\n  sspkeras fetch {path}\n  sspkeras train {path} --out run")


def _fetched_sea_level_serves(box: "Box", last_year: int) -> bool:
    """It is an anomaly, of use only where the built-in model has a mean topography."""
    import numpy as np

    from sspkeras_edge.inference import Model

    latitude = np.linspace(box.south, box.north, 12)[:, None]
    mean = Model().mean_topography(latitude, np.linspace(box.west, box.west + box.width, 12))
    return last_year >= _FIRST_SEA_LEVEL and bool(np.isfinite(mean).mean() > 0.2)
