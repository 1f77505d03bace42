"""Estimates as files, tables and xarray datasets: one profile, a list of points or a box."""

from sspkeras.outputs.dataset import describe_variables, profile_dataset
from sspkeras.outputs.formats import (
    BATCH_ENDINGS,
    POINT_ENDINGS,
    check_output,
    write_box,
    write_estimates,
    write_point,
)
from sspkeras.outputs.terminal import print_estimates

__all__ = [
    "BATCH_ENDINGS",
    "POINT_ENDINGS",
    "check_output",
    "describe_variables",
    "print_estimates",
    "profile_dataset",
    "write_box",
    "write_estimates",
    "write_point",
]
