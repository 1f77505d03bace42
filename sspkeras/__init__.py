"""Sound speed profiles from satellite SST: the shore library, with xarray in and out."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
