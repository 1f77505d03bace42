"""Estimates as files, tables and xarray datasets: one profile, a list of points or a box."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
