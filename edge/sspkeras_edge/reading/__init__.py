"""Measured water, and the text files that instruments and people keep it in.

Every reader gives `Measurements`. They are then `placed`, and `checked` adds the sound speed.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
