from .layers import ducts as ducts
from .rays import trace_ray as trace_ray
from .soundings import OUTER_BEAM as OUTER_BEAM
from .soundings import SOUNDING_LIMIT as SOUNDING_LIMIT
from .soundings import depth_error as depth_error
from .soundings import depth_error_std as depth_error_std
