"""What a profile means for sound: ducts, rays, ranges, absorption and echo soundings.

Depths are metres, speeds m/s, and angles degrees from the vertical. Speed is linear between levels.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
