"""The YAML file that describes a training run."""

from contextlib import suppress
from datetime import date, datetime
from difflib import get_close_matches
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
import yaml
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PrivateAttr,
    ValidationError,
    model_validator,
)

from sspkeras.levels import DEEPEST, model_levels
from sspkeras_edge.errors import InputError
from sspkeras_edge.geo import GLOBE, Box, check_position
from sspkeras_edge.times import parse_time

Paths = Annotated[list[str], BeforeValidator(lambda v: [v] if isinstance(v, str) else v or [])]
Year = Annotated[int, Field(ge=1900, le=2200)]
Quantity = Literal[
    "temperature", "salinity", "sound_speed", "pressure", "depth",
    "latitude", "longitude", "time", "sst", "sea_level",
]  # fmt: skip
_PAPER_TRAINING = {"epochs": 100, "batch_size": 16, "learning_rate": 1e-3}
_FILE_KEYS = ("profiles", "spots", "sst", "sea_level", "atlas")


class _Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, keys: Any) -> Any:
        for key in keys if isinstance(keys, dict) else ():
            if key not in cls.model_fields:
                close = get_close_matches(str(key).lower(), cls.model_fields, 1)
                hint = f"; did you mean {close[0]!r}?" if close else ""
                raise ValueError(f"unknown key {key!r}{hint}")
        return {} if keys is None else keys


class Depth(_Section):
    max: float = Field(default=2000, ge=100, le=DEEPEST)
    step: float | None = Field(default=None, ge=1, le=100)

    @property
    def levels(self) -> np.ndarray:
        return model_levels(self.max, self.step)


class UpperTemperature(_Section):
    """A gridded mean temperature of the top `depth` metres."""

    files: Paths
    variable: str
    depth: float = Field(ge=50, le=2000)
    last_year: Year | None = None


class Network(_Section):
    architecture: Literal["compact", "paper"] = "compact"
    attention: bool = True


class Training(_Section):
    seed: int = Field(default=0, ge=0, lt=2**31)
    epochs: int = Field(default=20, ge=1)
    teachers: int | None = Field(default=None, ge=0, le=16)
    batch_size: int = Field(default=128, ge=1)
    learning_rate: float = Field(default=5e-3, gt=0)
    patience: int = Field(default=12, ge=1)
    hold_out: Literal["auto", "time", "float"] = "auto"
    validation_share: float = Field(default=0.15, gt=0, le=0.5)
    validation_from: date | None = None
    precision: Literal["auto", "float32", "mixed_float16", "mixed_bfloat16"] = "auto"


class Report(_Section):
    compare_without_attention: bool = False
    locations: list[tuple[float, float]] = []


class Config(_Section):
    name: str = "sspkeras model"
    simulate: bool = False
    box: tuple[float, float, float, float] | None = None
    years: tuple[Year | date, Year | date] | None = None
    profiles: Paths = []
    spots: Paths = []
    sst: Paths = []
    sea_level: Paths = []
    upper_temperature: UpperTemperature | None = None
    atlas: Paths = []
    variables: dict[Quantity, str] = {}
    cast_position: tuple[float, float] | None = None
    cast_time: datetime | date | None = None
    start_from: str | None = None
    depth: Depth = Depth()
    network: Network = Network()
    training: Training = Training()
    report: Report = Report()
    _folder: Path = PrivateAttr(Path())

    @model_validator(mode="before")
    @classmethod
    def _papers_defaults(cls, keys: Any) -> Any:
        with suppress(TypeError, KeyError):  # validation says what is wrong with a section
            if keys["network"]["architecture"] == "paper":
                return keys | {"training": _PAPER_TRAINING | (keys.get("training") or {})}
        return keys

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.simulate and (self.profiles or self.sst or not self.box or not self.years):
            raise ValueError("simulate needs box and years, and takes no profiles or sst")
        if not self.simulate and not (self.profiles and self.sst):
            raise ValueError("both profiles and sst must name files")
        if self.period and self.period[0] >= self.period[1]:
            raise ValueError("years must be [first, last]")
        if self.cast_position:
            check_position(*self.cast_position)
        if self.depth.step and self.network.architecture != "paper":
            raise ValueError(
                "depth: step is for the paper's network; predict --step gives any step"
            )
        if self.start_from and (self.atlas or self.report.compare_without_attention):
            raise ValueError("start_from brings its own atlas, and has no twin without attention")
        _ = self.area
        return self

    @property
    def folder(self) -> Path:
        """What relative paths start from."""
        return self._folder

    @property
    def area(self) -> Box:
        return Box(*self.box) if self.box else GLOBE

    @property
    def period(self) -> tuple[np.datetime64, np.datetime64] | None:
        """From the start of the first year or date to the end of the last."""
        if not self.years:
            return None
        first, last = (np.datetime64(str(limit)) for limit in self.years)
        return first.astype("datetime64[s]"), (last + 1).astype("datetime64[s]")

    @property
    def time_of_casts(self) -> np.datetime64 | None:
        return parse_time(self.cast_time.isoformat()) if self.cast_time else None

    def paths(self, key: str) -> list[Path]:
        named = getattr(self, key)
        return [self.folder / Path(path).expanduser() for path in getattr(named, "files", named)]

    def file_names(self) -> list[str]:
        """The data's names without their folders, which are no business of a shared model."""
        return [Path(path).name for key in _FILE_KEYS for path in getattr(self, key)]

    def resolved(self) -> dict[str, Any]:
        """Every setting, defaults too, with paths that hold from any folder."""
        paths = {key: [str(path.absolute()) for path in self.paths(key)] for key in _FILE_KEYS}
        settings: dict[str, Any] = self.model_dump(mode="json") | paths
        if layer := settings["upper_temperature"]:
            layer["files"] = [str(path.absolute()) for path in self.paths("upper_temperature")]
        return settings


class _StrictLoader(yaml.SafeLoader):
    """PyYAML would let the second of two equal keys silently replace the first."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict:
        keys = [key.value for key, _ in node.value]
        if repeated := [key for key in keys if keys.count(key) > 1]:
            raise ValueError(f"the key {repeated[0]!r} appears twice")
        return super().construct_mapping(node, deep)


def load_config(path: str | Path, data: str | Path | None = None) -> Config:
    """Read a config file, or a built-in one by name, such as `demo`."""
    built_in = files("sspkeras.configs") / f"{Path(path).stem}.yaml"
    source = built_in if str(path) == Path(path).stem and built_in.is_file() else Path(path)
    if not source.is_file():
        raise InputError(f"{path}: no such config file")
    try:
        keys = yaml.load(source.read_bytes(), _StrictLoader)
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(f"{path}: not valid YAML: {' '.join(str(error).split())}") from None
    except RecursionError:
        raise InputError(f"{path}: not a config: it is nested too deeply") from None
    if not isinstance(keys, dict):
        cause = "is empty" if keys is None else "must hold `key: value` lines"
        raise InputError(f"{path}: the config {cause}")
    try:
        config = Config.model_validate(keys)
    except ValidationError as error:
        first = error.errors()[0]
        named = (part for part in first["loc"] if isinstance(part, str) and part.isidentifier())
        place = "".join(f"{part}: " for part in named)
        cause = first["msg"].removeprefix("Value error, ")
        raise InputError(f"{path}: {place}{cause}") from None
    config._folder = Path(data) if data else Path(path).parent
    return config
