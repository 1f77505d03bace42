"""Sending a profile to a multibeam sonar's software, and hearing which one it uses."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
