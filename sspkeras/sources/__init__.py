"""Providers' and instruments' files, read into one layout each for profiles, surface and atlas."""

from sspkeras.sources.atlas import read_atlas
from sspkeras.sources.inputs import Files
from sspkeras.sources.profiles.api import read_casts, read_profiles
from sspkeras.sources.profiles.files import profile_sources
from sspkeras.sources.surface.archive import SurfaceArchive, open_surface

__all__ = [
    "Files",
    "SurfaceArchive",
    "open_surface",
    "profile_sources",
    "read_atlas",
    "read_casts",
    "read_profiles",
]
