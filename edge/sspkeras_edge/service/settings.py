"""What `sspkeras-edge run` is told. Its options, and docs/vehicle.md, explain each."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sspkeras_edge.acoustics import Survey


@dataclass(frozen=True, kw_only=True)
class Settings:
    state: Path
    model: Path | None = None
    watch: Path | None = None
    modem: str | None = None
    modem_baud: int = 19200
    check_every: float = 6.0  # hours
    checks_per_day: int = 12
    retry_every: float = 300.0  # seconds
    nmea: str | None = None
    nmea_baud: int = 4800
    ctd: str | None = None
    ctd_columns: str | None = None
    ctd_baud: int = 9600
    at: str | None = None
    time: str | None = None
    listen: str = "127.0.0.1:10120"
    out: tuple[Path, ...] = ()
    every: float = 60.0  # seconds
    step: float | None = None
    bottom_depth: float | None = None
    overwrite: bool = False
    survey: "Survey | None" = None
    send: tuple[str, ...] = ()
    apply: bool = False
    echo: str = "16103"
    echo_wait: float = 20.0  # seconds
