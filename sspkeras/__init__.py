"""Sound speed profiles from satellite SST: the shore library, with xarray in and out."""

from typing import TYPE_CHECKING

from sspkeras_edge.lazy import lazy_names

if TYPE_CHECKING:
    from sspkeras.config import load_config as load_config
    from sspkeras.evaluation.api import evaluate as evaluate
    from sspkeras.export.api import export_model as export_model
    from sspkeras.export.api import export_saved_model as export_saved_model
    from sspkeras.inspection import inspect as inspect
    from sspkeras.link import pack as pack
    from sspkeras.models.graph import load_keras as load_keras
    from sspkeras.prediction import Predictor as Predictor
    from sspkeras.sources import read_casts as read_casts
    from sspkeras.sources import read_profiles as read_profiles
    from sspkeras.training.api import train as train
    from sspkeras_edge.errors import InputError as InputError
    from sspkeras_edge.geo import Box as Box
    from sspkeras_edge.profile import Status as Status

_HOMES = {
    "Box": "sspkeras_edge.geo",
    "InputError": "sspkeras_edge.errors",
    "Predictor": "sspkeras.prediction",
    "Status": "sspkeras_edge.profile",
    "evaluate": "sspkeras.evaluation.api",
    "export_model": "sspkeras.export.api",
    "export_saved_model": "sspkeras.export.api",
    "inspect": "sspkeras.inspection",
    "load_config": "sspkeras.config",
    "load_keras": "sspkeras.models.graph",
    "pack": "sspkeras.link",
    "read_casts": "sspkeras.sources",
    "read_profiles": "sspkeras.sources",
    "train": "sspkeras.training.api",
}
__all__ = list(_HOMES)
__getattr__ = lazy_names(__name__, _HOMES)
