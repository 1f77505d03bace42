"""Which variable of a file holds which quantity: CF metadata first, providers' names second."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import xarray as xr

from sspkeras.sources.inputs import label
from sspkeras.sources.netcdf.opening import numbers
from sspkeras_edge.errors import InputError, Unsuitable
from sspkeras_edge.reading import NAMES, to_standard, vertical_kind

_UNITS = {"latitude": "degrees?_?n(orth)?", "longitude": "degrees?_?e(ast)?", "time": ".* since .*"}
ARGO_ANALYSIS = re.compile("(BOA|GDCSM)_Argo", re.I)  # on pressures, and dated by their names


def attribute(variable: xr.Variable | xr.Dataset, name: str) -> str:
    return str(variable.attrs.get(name, variable.encoding.get(name, ""))).strip()


@dataclass(frozen=True)
class Measure:
    """A variable, and what it holds exactly: `potential_temperature`, say."""

    kind: str
    name: str
    variable: xr.Variable
    source: str

    def read(self, selection: Mapping | None = None) -> xr.Variable:
        """A part of it in Celsius, metres, dbar or m/s."""
        part = self.variable.isel(selection or {}, missing_dims="ignore")
        units, place = attribute(self.variable, "units"), f"{self.source}: {self.name}"
        return xr.Variable(part.dims, to_standard(numbers(part), self.kind, units, place))


@dataclass(frozen=True)
class Contents:
    """A dataset's variables by quantity. `named` maps quantities to names that the user gave."""

    dataset: xr.Dataset
    named: Mapping[str, str] = field(default_factory=dict)

    @property
    def source(self) -> str:
        return label(self.dataset)

    def __getitem__(self, name: str) -> xr.Variable:
        return self.dataset.variables[name]

    def spelt(self, name: str) -> str | None:
        """The variable of this name in any letter case."""
        if name in self.dataset.variables:
            return name
        return next(
            (str(n) for n in self.dataset.variables if str(n).lower() == name.lower()), None
        )

    def find(self, quantity: str) -> str | None:
        if quantity in self.named and (name := self.spelt(self.named[quantity])):
            return name
        known = NAMES[quantity]
        names = f"{known.anywhere} {known.in_netcdf}".split()
        ranked = []
        for order, (key, variable) in enumerate(self.dataset.variables.items()):
            name, units = str(key), attribute(variable, "units").lower()
            by_standard = attribute(variable, "standard_name") in known.cf_standard.split()
            by_name = names.index(name.lower()) if name.lower() in names else len(names)
            by_units = quantity in _UNITS and re.fullmatch(_UNITS[quantity], units) is not None
            by_units |= quantity == "time" and variable.dtype.kind == "M"
            by_units &= not re.search("bnds|bounds", name)
            if by_standard or by_name < len(names) or by_units:
                ranked.append((not by_standard, by_name, variable.dims != (key,), order, name))
        return min(ranked)[-1] if ranked else None

    def position(self) -> tuple[xr.Variable, xr.Variable] | None:
        latitude, longitude = self.find("latitude"), self.find("longitude")
        if not (latitude and longitude):
            return None
        north, east = (
            xr.Variable(self[name].dims, numbers(self[name]).astype(float))
            for name in (latitude, longitude)
        )
        return _along_one_axis(north), _along_one_axis(east)

    def grid_axes(self) -> tuple[xr.Variable, xr.Variable]:
        """The position, which a gridded field can't do without."""
        if (position := self.position()) is None:
            raise self.lacks("latitude and longitude", "latitude", "longitude")
        return position

    def measure(self, quantity: str, name: str | None = None) -> Measure | None:
        name = name or self.find(quantity)
        if name is None:
            return None
        variable, kind = self[name], quantity
        said = attribute(variable, "standard_name") or f"{name} {attribute(variable, 'long_name')}"
        if quantity == "temperature" and re.search("conservative|bigthetao", said, re.I):
            kind = "conservative_temperature"
        elif quantity == "temperature" and re.search("potential|theta|ptemp|votemper", said, re.I):
            kind = "potential_temperature"
        elif quantity == "salinity" and "absolute" in said.lower():
            kind = "absolute_salinity"
        return Measure(kind, name, variable, self.source)

    def water(self) -> dict[str, Measure]:
        """Those of temperature, salinity and sound speed that are there and are needed."""
        quantities = ("temperature", "salinity", "sound_speed")
        found = {q: measure for q in quantities if (measure := self.measure(q))}
        if "sound_speed" in found and "sound_speed" in self.named:
            found.pop("salinity", None)
        elif "temperature" in found and "salinity" in found:
            found.pop("sound_speed", None)
        if not found:
            raise self.lacks("temperature and salinity, or sound speed", *quantities)
        return found

    def vertical(self, dims: tuple) -> Measure:
        """The depth or pressure that goes with data on `dims`. Its units decide which it is."""
        quantities = sorted(("pressure", "depth"), key=lambda q: q not in self.named)
        options = [(q, self.find(q)) for q in quantities]
        options += [("", str(d)) for d in dims if d in self.dataset.variables]
        taken = {self.find(q) for q in ("latitude", "longitude", "time", "cast")}
        for quantity, name in options:
            if name is None or name in taken or not set(self[name].dims) <= set(dims):
                continue
            units = attribute(self[name], "units")
            if kind := vertical_kind(units):
                return Measure(kind, name, self[name], self.source)
            if quantity in self.named or (not units and re.match("dep|pr|z$", name, re.I)):
                bare = self[name].copy(deep=False)
                bare.attrs.pop("units", None)
                return Measure(quantity or "depth", name, bare, self.source)
            if not units and ARGO_ANALYSIS.match(Path(self.source).name):
                return Measure("pressure", name, self[name], self.source)
            if quantity or attribute(self[name], "axis") == "Z":
                raise InputError(
                    f"{self.source}: {name} is in neither metres nor dbar; name it as depth or "
                    "pressure under `variables` in the config"
                )
        raise self.lacks("depth or pressure", "depth", "pressure")

    def lone_indices(self, measure: Measure, axes: tuple) -> dict:
        """Index 0 of each dimension besides `axes`, such as `zlev`. A longer one is refused."""
        others = {dim: size for dim, size in measure.variable.sizes.items() if dim not in axes}
        for dim, size in others.items():
            if size != 1:
                raise InputError(f"{self.source}: {measure.name} has an unknown dimension, {dim}")
        return dict.fromkeys(others, 0)

    def lacks(self, what: str, *quantities: str) -> Unsuitable:
        held = ", ".join(str(name) for name in list(self.dataset.data_vars)[:8]) or "nothing"
        asked = [repr(self.named[q]) for q in quantities if q in self.named]
        advice = (
            f"no variable is called {' or '.join(asked)}"
            if asked
            else "a config can name the variable under `variables`"
        )
        return Unsuitable(self.source, f"no {what}", f"it holds {held}; {advice}")


def _along_one_axis(coordinate: xr.Variable) -> xr.Variable:
    """A coordinate that was stored as a mesh, back as the axis that it repeats."""
    if coordinate.ndim == 2 and min(coordinate.shape) > 1:
        for dim in coordinate.dims:
            if (coordinate == coordinate.isel({dim: 0})).all():
                return coordinate.isel({dim: 0})
    return coordinate
