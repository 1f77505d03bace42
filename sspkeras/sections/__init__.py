"""Sections: estimates along a route, down to the seabed, and the files that take them."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
