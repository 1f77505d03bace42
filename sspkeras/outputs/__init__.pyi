from .dataset import as_dataset as as_dataset
from .dataset import as_grid as as_grid
from .dataset import profile_dataset as profile_dataset
from .formats import check_output as check_output
from .formats import write_box as write_box
from .formats import write_estimates as write_estimates
from .formats import write_point as write_point
from .terminal import print_estimates as print_estimates
