"""Files for sonar and propagation software. Each is thinned, and ends where its reader needs."""

import zlib
from datetime import datetime
from typing import NamedTuple

import numpy as np

from sspkeras_edge.geo import wrap_longitude
from sspkeras_edge.inference.extension import extended
from sspkeras_edge.profile import LOWEST_SEABED, MARK, Status
from sspkeras_edge.writers.labelled import LabelledProfile, title

ASVP_MARK = "SSPKERAS_ESTIMATE"  # a header field can't hold a space
CARIS_START = "[SVP_VERSION_2]"
TOLERANCE = 0.02  # m/s, the rounding to two decimals included
MOST_ROWS = 570  # what Kongsberg's older sounders take; the newer ones take 1000
_ROUNDING = 0.005


class Rows(NamedTuple):
    """Straight lines through these are within `tolerance` m/s of the profile."""

    depth: np.ndarray
    sound_speed: np.ndarray
    tolerance: float

    def lines(self, end: str = "") -> list[str]:
        pairs = zip(self.depth.tolist(), self.sound_speed.tolist(), strict=True)
        return [f"{depth:.2f} {speed:.2f}{end}" for depth, speed in pairs]


def thin(
    depth: np.ndarray, sound_speed: np.ndarray, tolerance: float = TOLERANCE, most: int = MOST_ROWS
) -> Rows:
    """Rows at whole centimetres, strictly rising. The tolerance doubles if they are too many."""
    rounded = np.unique(depth.round(2))
    speed = np.interp(rounded, depth, sound_speed)
    while (kept := _douglas_peucker(rounded, speed, tolerance - _ROUNDING)).sum() > most:
        tolerance *= 2
    return Rows(rounded[kept], speed[kept], tolerance)


def kongsberg(estimate: LabelledProfile) -> str:
    """Always to 12000 m, whatever the bottom depth: the sounder takes nothing shorter."""
    time, latitude, longitude = _when_and_where(estimate)
    rows = _rows(estimate, LOWEST_SEABED)
    basis = _basis(estimate.profile.status, estimate.simulated)
    source = f"{ASVP_MARK}_{basis.upper().replace(' ', '_')}"
    header = (
        f"( SoundVelocity  1.0 0 {time:%Y%m%d%H%M} {latitude:z.8f} {longitude:z.8f} "
        f"-1 0 0 {source} P {len(rows.depth):04d} )"
    )
    return _text([header, *rows.lines()])


def caris(estimate: LabelledProfile) -> str:
    basis = estimate.profile.status, estimate.simulated
    section = caris_section(_rows(estimate), *_when_and_where(estimate), *basis)
    return caris_header(estimate.model, estimate.simulated) + section


def caris_header(model: str, simulated: bool) -> str:
    return _text([CARIS_START, title(model, simulated)], "\r\n")


def caris_section(
    rows: Rows, time: datetime, latitude: float, longitude: float, status: int, simulated: bool
) -> str:
    position = f"{_sexagesimal(latitude)} {_sexagesimal(wrap_longitude(longitude))}"
    header = f"Section {time:%Y-%j %H:%M:%S} {position} {MARK} {_basis(status, simulated)}"
    return _text([header, *rows.lines()], "\r\n")


def hypack(estimate: LabelledProfile) -> str:
    time, latitude, longitude = _when_and_where(estimate)
    header = f"FTP NEW 3 {latitude:z.9f} {longitude:z.9f} {time:%H:%M %m/%d/%Y}"
    return _text([header, *_rows(estimate).lines()], "\r\n")


def mb_system(estimate: LabelledProfile) -> str:
    """With the header by which mbsvpselect picks a profile: longitude comes first."""
    time, latitude, longitude = _when_and_where(estimate)
    rows = _rows(estimate, estimate.bottom_depth or LOWEST_SEABED)
    header = f"## MB-SVP {time:%Y/%m/%d %H:%M:%S.%f} {longitude:z.9f} {latitude:z.9f}"
    comments = [*estimate.heading, f"Depth (m) and sound speed (m/s), to {rows.tolerance:g} m/s"]
    if rows.depth[-1] > (last_level := estimate.profile.whole.depth[-1]):
        comments.append(f"Below {last_level:g} m: extended by the atlas, then by pressure alone")
    return _text([header, *(f"# {comment}" for comment in comments), *rows.lines()])


def bellhop(estimate: LabelledProfile) -> str:
    """A run of arrivals that works as it stands. Only the water is estimated.

    The receivers are near enough to be reached by steep rays: in a duct's shadow, BELLHOP's
    arrivals come from very wide beams and their times are rough.
    """
    rows = _rows(estimate)
    bottom = rows.depth[-1]
    sediment_speed = rows.sound_speed[-1] * 1.1
    text = _text(
        [
            f"'{MARK} {_basis(estimate.profile.status, estimate.simulated)}'",
            noted("1000.0", "frequency (Hz): an example"),
            noted("1", "media"),
            noted("'CVW'", "speed linear between rows; vacuum above; attenuation in dB/wavelength"),
            noted(f"0 0.0 {bottom:.2f}", f"{estimate.position} at {estimate.time}"),
            *rows.lines(" /"),
            noted("'A' 0.0", "the seabed and all that follows are examples: set your own"),
            noted(f"{bottom:.2f} {sediment_speed:.2f} 0.0 1.9 0.8 /", "a sandy half-space"),
            noted("1", "sources"),
            noted(f"{min(10, bottom / 10):.2f} /", "source depth (m)"),
            noted("4", "receiver depths"),
            noted(f"{bottom * 0.2:.2f} {bottom * 0.8:.2f} /", "first and last (m)"),
            noted("4", "receiver ranges"),
            noted(f"{bottom * 0.25e-3:.5f} {bottom * 1e-3:.5f} /", "first and last (km)"),
            noted("'A'", "arrivals; R for rays, C for transmission loss"),
            noted("0", "beams: 0 lets BELLHOP choose"),
            noted("-80.0 80.0 /", "launch angles (degrees from the horizontal)"),
            noted(f"0.0 {bottom * 1.05:.2f} {bottom * 1.05e-3:.5f}", "step (m); box (m, km)"),
        ]
    )
    return text + bellhop_checksum(text.encode())


def noted(values: str, note: str) -> str:
    """Fortran reads only as many values as it needs from a line, so a note can follow."""
    return f"{values:<32} ! {note}"


def bellhop_checksum(content: bytes) -> str:
    """A last line that shows whether someone has put their own work into the file."""
    return f"! checksum {zlib.crc32(content):08x}: once edited, this file is not replaced unasked\n"


def _rows(estimate: LabelledProfile, bottom: float | None = None) -> Rows:
    """Down to `bottom`, a given seabed, or the last level. The coarse seabed never cuts a file."""
    whole = estimate.profile.whole
    profile = extended(whole, bottom or estimate.bottom_depth or float(whole.depth[-1]))
    return thin(profile.depth, profile.sound_speed)


def _when_and_where(estimate: LabelledProfile) -> tuple[datetime, float, float]:
    profile = estimate.profile
    time = profile.time.astype("datetime64[s]").item()
    return time, float(profile.latitude), wrap_longitude(float(profile.longitude))


def _basis(status: int, simulated: bool) -> str:
    return f"{Status(status)}{' simulated' if simulated else ''}"


def _sexagesimal(degrees: float) -> str:
    """Rounded once, before it is split, so that seconds never read 60.

    >>> _sexagesimal(-0.5), _sexagesimal(12.9999999)
    ('-0:30:00.00', '13:00:00.00')
    """
    hundredths = round(degrees * 360_000)
    minutes, rest = divmod(abs(hundredths), 6000)
    return f"{'-' if hundredths < 0 else ''}{minutes // 60}:{minutes % 60:02d}:{rest / 100:05.2f}"


def _douglas_peucker(depth: np.ndarray, speed: np.ndarray, tolerance: float) -> np.ndarray:
    """Which levels to keep. Each round adds the worst level of every span that is too far off."""
    kept = np.zeros(len(depth), bool)
    kept[[0, -1]] = True
    while True:
        miss = np.abs(np.interp(depth, depth[kept], speed[kept]) - speed)
        worst_in_span = np.maximum.reduceat(miss, np.flatnonzero(kept))[kept.cumsum() - 1]
        added = (miss > tolerance) & (miss == worst_in_span)
        if not added.any():
            return kept
        kept |= added


def _text(lines: list[str], newline: str = "\n") -> str:
    return newline.join(lines) + newline
