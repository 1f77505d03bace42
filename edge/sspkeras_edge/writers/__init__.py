"""One estimate, in the formats that sonar and acoustics software read."""

from sspkeras_edge.writers.formats import ENDINGS, check_output, write_profile
from sspkeras_edge.writers.tables import as_dict, as_table

__all__ = ["ENDINGS", "as_dict", "as_table", "check_output", "write_profile"]
