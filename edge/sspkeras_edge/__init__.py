"""Sound speed profiles on board: NumPy in and out, no TensorFlow."""

from typing import TYPE_CHECKING

from sspkeras_edge.lazy import lazy_names

if TYPE_CHECKING:
    from sspkeras_edge.cast_files import read_casts as read_casts
    from sspkeras_edge.errors import InputError as InputError
    from sspkeras_edge.inference.estimator import Estimates as Estimates
    from sspkeras_edge.inference.estimator import Estimator as Estimator
    from sspkeras_edge.inference.model import Model as Model
    from sspkeras_edge.inference.stencil import SurfaceGrid as SurfaceGrid
    from sspkeras_edge.profile import Profile as Profile
    from sspkeras_edge.profile import Status as Status
    from sspkeras_edge.reading import Cast as Cast
    from sspkeras_edge.seawater import sound_speed as sound_speed
    from sspkeras_edge.store.inbox import Inbox as Inbox
    from sspkeras_edge.store.install import installed_model as installed_model
    from sspkeras_edge.writers import write_profile as write_profile

_HOMES = {
    "Cast": "sspkeras_edge.reading",
    "Estimates": "sspkeras_edge.inference.estimator",
    "Estimator": "sspkeras_edge.inference.estimator",
    "Inbox": "sspkeras_edge.store.inbox",
    "InputError": "sspkeras_edge.errors",
    "Model": "sspkeras_edge.inference.model",
    "Profile": "sspkeras_edge.profile",
    "Status": "sspkeras_edge.profile",
    "SurfaceGrid": "sspkeras_edge.inference.stencil",
    "installed_model": "sspkeras_edge.store.install",
    "read_casts": "sspkeras_edge.cast_files",
    "sound_speed": "sspkeras_edge.seawater",
    "write_profile": "sspkeras_edge.writers",
}
__all__ = list(_HOMES)
__getattr__ = lazy_names(__name__, _HOMES)
