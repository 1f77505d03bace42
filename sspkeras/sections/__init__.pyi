from .formats import check_section_output as check_section_output
from .formats import write_section as write_section
from .route import Route as Route
from .seabed import check_at_sea as check_at_sea
from .seabed import seabed_along as seabed_along
from .section import Section as Section
