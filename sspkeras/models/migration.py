"""Opening a `model.keras` of format 1, whose constants and layouts were in the source.

Every value here is as that release had it, and must never change.
"""

from itertools import cycle
from math import log
from typing import Any

import numpy as np

from sspkeras.fusion.features import FeatureSet, Scalings, of_fields
from sspkeras.fusion.layer import Fusion
from sspkeras.fusion.tables import LookupTable, Tables, read_arrays
from sspkeras.models.decoder import Calibration, Decoder, Guard
from sspkeras_edge.geo import Box

_WAVES = ["annual_cos", "annual_sin", "half_year_cos", "half_year_sin"]
_EOFS = ["eof_1", "eof_2", "eof_3"]
_PER_ANOMALY = ["per_sst", "per_sea_level"]
_AROUND = of_fields("anomaly", "normal")


def from_version_1(fusion: dict[str, Any], decoder: dict[str, Any]) -> tuple[Fusion, Decoder]:
    """The two layers, from their stored configs."""
    architecture = fusion["architecture"]
    spreads = decoder["spread"], decoder.get("far_spread", [])
    found = Calibration(decoder["trained"], decoder["gain"], *spreads)
    guard = Guard(
        full_trust=0.6, kept_far=0.48, kept_far_at_surface=0.9, surface_layer=60, wider_far=0.25,
        wider_on_shelf=0.75, doubted=4.5, ignored=7.5, stale_days=3, unlabelled_fade=500,
        error_units=(0.03, 0.3), least_believed=0,
    )  # fmt: skip
    return (
        Fusion([_tables(read_arrays(fusion["folds"][0]))], _features(architecture)),
        Decoder(decoder["depth"], architecture, found, guard),
    )


def _tables(stored: dict[str, np.ndarray]) -> Tables:
    levels, mean_offset = len(stored["depth"]), stored["mean_offset"]
    terms = ["mean", *_WAVES, "log_spread", "fitted"]
    normals = [f"{field}_{term}" for field in ("sst", "sea_level") for term in terms]

    def table(codes: np.ndarray, matrix: str, channels: dict[str, int]) -> LookupTable:
        zeros = np.zeros(stored[matrix].shape[1], np.float32)
        return LookupTable(codes, stored[matrix], zeros, channels)

    mean = {"annual": levels, "deep": len(mean_offset) - levels - 1, "trust": 1}
    seasons, shapes = np.split(stored["shapes"], [len(_WAVES) * len(stored["shape_matrix"])], 2)
    lookups = {
        "mean": LookupTable(stored["mean"], stored["mean_matrix"], mean_offset, mean, True),
        "shapes": table(shapes, "shape_matrix", dict.fromkeys([*_PER_ANOMALY, *_EOFS], levels)),
        "seasons": table(seasons, "shape_matrix", dict.fromkeys(_WAVES, levels)),
        "surface": table(stored["surface"], "surface_matrix", dict.fromkeys(normals, 1)),
    }
    box = Box(*stored["area"].tolist())
    return Tables(stored["depth"], box, stored["corner"], stored["coast"][..., 0], lookups)


def _features(architecture: str) -> FeatureSet:
    def scaled(names: list[str], *scales: float) -> Scalings:
        return {name: (0, scale) for name, scale in zip(names, cycle(scales or [1]))}

    changes = ["log_variability", "vertical_change", "poleward_change", "eastward_change", "season"]
    column = {"history_less_pressure": (1485.0, 25.0)}
    column |= scaled([*changes, *_PER_ANOMALY, *of_fields("response"), *_EOFS])
    trusted = ["annual_cos", "annual_sin", "cos_longitude", "sin_longitude", "poleward"]
    context = {
        **scaled(of_fields("anomaly"), 1, 0.12),
        **scaled(of_fields("standard_anomaly"), 1 / 0.7),
        **scaled(of_fields("wider_excess"), 0.5, 0.1),
        **scaled([*of_fields("usable", "cover", "freshness"), "sst_sharpness"]),
        "sst_log_spread": (log(0.7), 1),
        "sea_level_log_spread": (log(0.07), 1),
        "sst_normal": (15, 10),
        **scaled(["local_annual_cos", "local_annual_sin", "cos_twice_latitude", "trust"]),
        **scaled([f"trusted_{name}" for name in trusted]),
        **scaled([f"drift_{way}_{name}" for way in ("north", "east") for name in _AROUND[:2]], 12),
        **scaled([*(f"curvature_{name}" for name in _AROUND), "sea_level_fitted"]),
    }
    return FeatureSet(
        architecture, column, scaled(_AROUND, 0.5, 0.08, 1.5, 0.15), context,
        bound=4, fresh_days=60, sharp_days=8, oldest_days=120, longest_period=400,
        lowest=(-3, -3), highest=(40, 3), field_noise=(0.6, 0.07), response_units=(1, 0.1),
        typical_spread=(0.4, 4, 700), least_variability=0.2, pressure_gradient=0.0165,
        heave=(30, 0.08), equator_width=3, mixed_layer=(1, 1), shelf_edge=(200, 200), smooth=False,
    )  # fmt: skip
