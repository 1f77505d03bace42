"""A section as the input of two propagation models: BELLHOP's rays and RAM's parabolic equation.

Only the water and the seabed's depth are estimated. The sediment and the receivers are examples.
"""

import zlib
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from sspkeras.sections.section import Section
from sspkeras_edge.errors import InputError
from sspkeras_edge.profile import MARK
from sspkeras_edge.writers import bellhop_checksum, noted, thin

USUAL_FREQUENCY = 100.0  # Hz
_USUAL_SOURCE_DEPTH = 100.0  # m
_SAND_SPEED, _SAND_DENSITY, _SAND_LOSS = 1700.0, 1.9, 0.8  # m/s, g/cm3, dB a wavelength
_REFERENCE_SPEED = 1500.0  # m/s
_SEABED_TOLERANCE = 0.5  # m
_BELLHOP_ROWS = 2000  # of depth or of seabed: what its older versions take
_RAM_SEABED_ROWS = 99  # RAM 1.5 is built for 100, and the end mark is one


class Sound(NamedTuple):
    """The source's frequency in Hz, and its depth in metres."""

    frequency: float
    depth: float

    @classmethod
    def of(cls, section: Section, frequency: float, depth: float | None) -> "Sound":
        seabed = float(section.seabed[0])
        depth = min(_USUAL_SOURCE_DEPTH, seabed / 2) if depth is None else depth
        if not 1 <= frequency <= 1e6:
            raise InputError(f"the frequency is in Hz, 1 to 1,000,000, and not {frequency:g}")
        if not 0 < depth < seabed:
            raise InputError(f"the source, at {depth:g} m, is not in the water: 0 to {seabed:g} m")
        return cls(frequency, depth)


def bellhop(section: Section, sound: Sound) -> dict[str, str]:
    """The three files' text, by ending. They give incoherent transmission loss as they stand."""
    depth, speed = _bellhop_levels(section)
    length, bottom = section.range[-1] / 1000, depth[-1]
    # A ray outside the ranges of the .ssp file is fatal, and slopes send some back past the source.
    ranges = np.r_[-2 * length, section.range / 1000, 2 * length]
    by_depth = np.pad(speed, ((1, 1), (0, 0)), "edge").T
    seabed = thin(*section.bathymetry[:2], _SEABED_TOLERANCE, _BELLHOP_ROWS)
    files = {
        ".ssp": _text([str(len(ranges)), _row(ranges, 5), *(_row(row, 2) for row in by_depth)]),
        ".bty": _text(
            ["'L'", str(len(seabed[0]))]
            + [f"{x / 1000:.5f} {z:.2f}" for x, z in zip(*seabed[:2], strict=True)]
        ),
    }
    lines = [
        f"'{MARK} section{' simulated' * section.simulated}'",
        noted(f"{sound.frequency:g}", "frequency (Hz)"),
        noted("1", "media"),
        noted("'QVWT'", "speed from the .ssp file; vacuum above; dB/wavelength; Thorp absorption"),
        noted(f"0 0.0 {bottom:.2f}", "the depths of the .ssp file, with the first profile"),
        *(f"{z:.2f} {c:.2f} /" for z, c in zip(depth, speed[0], strict=True)),
        noted("'A*' 0.0", "seabed from the .bty file. All that follows is an example"),
        noted(f"{bottom:.2f} {_SAND_SPEED} 0.0 {_SAND_DENSITY} {_SAND_LOSS} /", "sand"),
        noted("1", "sources"),
        noted(f"{sound.depth:.2f} /", "source depth (m)"),
        noted("101", "receiver depths"),
        noted(f"0.0 {bottom:.2f} /", "first and last (m)"),
        noted("501", "receiver ranges"),
        noted(f"0.0 {length:.5f} /", "first and last (km)"),
        noted("'I'", "incoherent transmission loss; C for coherent, R for rays, A for arrivals"),
        noted("1001", "beams: 0 lets BELLHOP choose"),
        noted("-45.0 45.0 /", "launch angles (degrees from the horizontal)"),
        noted(f"0.0 {bottom * 1.05:.2f} {length * 1.01:.5f}", "step (m); box (m, km)"),
        *(f"! {line}" for line in section.heading),
        *(companion_line(ending, text.encode()) for ending, text in files.items()),
    ]
    environment = _text(lines)
    return files | {".env": environment + bellhop_checksum(environment.encode())}


def companion_line(ending: str, content: bytes) -> str:
    """The .ssp and .bty files have no room for a mark, so the .env file vouches for them."""
    return f"! {ending} checksum {zlib.crc32(content):08x}"


def ram(section: Section, sound: Sound) -> dict[str, str]:
    """For RAM 1.5, whose profiles each hold from their own range on, with no blending."""
    wavelength, bottom = _REFERENCE_SPEED / sound.frequency, float(section.depth[-1])
    seabed = thin(*section.bathymetry[:2], _SEABED_TOLERANCE, _RAM_SEABED_ROWS)
    starts = (section.range[:-1] + section.range[1:]) / 2
    # RAM takes up at most one profile and one point of the seabed in each step.
    range_step = float(f"{0.9 * min(5 * wavelength, starts[0], np.diff(seabed[0]).min()):.2g}")
    depth_step = float(f"{min(wavelength / 10, bottom / 200):.2g}")
    # It moves each row to its grid, and further down if that place is taken.
    depth = np.union1d((section.depth / depth_step).round(), np.ceil(bottom / depth_step))
    depth *= depth_step
    floor, length = depth[-1] + 30 * wavelength, section.range[-1]
    outputs = max(int(length / range_step / 1000), 1), max(int(bottom / depth_step / 500), 1)
    sediment = [
        *_block([0], [_SAND_SPEED], "z cb"),
        *_block([0], [_SAND_DENSITY], "z rhob"),
        *_block([floor - 10 * wavelength, floor], [_SAND_LOSS, 10], "z attn: the floor absorbs"),
    ]
    lines = [
        noted(f"{sound.frequency:g} {sound.depth:.2f} {sound.depth:.2f}", "freq zs zr"),
        noted(f"{length:.2f} {range_step:g} {outputs[0]}", "rmax dr ndr"),
        noted(f"{floor:.2f} {depth_step:g} {outputs[1]} {bottom:g}", "zmax dz ndz zmplt"),
        noted(f"{_REFERENCE_SPEED} 6 1 0.0", "c0 np ns rs"),
        *_block(*seabed[:2], f"rb zb: the seabed, to {seabed.tolerance:g} m"),
    ]
    for row, speed in enumerate(section.sound_speed):
        lines += [noted(f"{starts[row - 1]:.2f}", "rp")] if row else []
        lines += _block(depth, np.interp(depth, section.depth, speed), "z cw") + sediment
    body = _text(lines)
    return {".in": f"{'. '.join(section.heading)}. {ram_checksum(body.encode())}\n{body}"}


def ram_checksum(body: bytes) -> str:
    """It ends the title, since RAM would take a last line for one more profile."""
    return f"Checksum {zlib.crc32(body):08x}"


def _bellhop_levels(section: Section) -> tuple[np.ndarray, np.ndarray]:
    """Whole centimetres. Of too many, those that the roughest of the profiles needs."""
    depth = np.unique(section.depth.round(2))
    if len(depth) > _BELLHOP_ROWS:
        own = [thin(section.depth, speed).depth for speed in section.sound_speed]
        depth = np.unique(np.concatenate(own))
        if len(depth) > _BELLHOP_ROWS:
            depth = depth[np.linspace(0, len(depth) - 1, _BELLHOP_ROWS).round().astype(int)]
    return depth, np.array([np.interp(depth, section.depth, row) for row in section.sound_speed])


def _block(places: Iterable[float], values: Iterable[float], note: str) -> list[str]:
    first, *rest = (f"{x:.10g} {y:.2f}" for x, y in zip(places, values, strict=True))
    return [noted(first, note), *rest, "-1 -1"]


def _row(values: np.ndarray, decimals: int) -> str:
    return " ".join(f"{value:.{decimals}f}" for value in values.tolist())


def _text(lines: list[str]) -> str:
    return "\n".join(lines) + "\n"
