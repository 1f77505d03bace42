"""Training as a library call. TensorFlow is imported only once the request is known to be sound."""

from collections.abc import Sequence
from pathlib import Path

from rich.console import Console

from sspkeras.config import Config, load_config
from sspkeras.quiet import import_tensorflow
from sspkeras.training.folder import RunFolder
from sspkeras.workspace import Workspace


def train(
    config: str | Path | Config,
    out: str | Path,
    *,
    data: str | Path | None = None,
    overwrite: bool = False,
    quiet: bool = False,
    devices: Sequence[str] | None = None,
    scheduler: str | None = None,
) -> Path:
    """Train a model and write the run folder `out`. Called again after a kill, it resumes.

    `scheduler` is the address of a Dask cluster, which then reads the profiles and fields. Its
    workers must see the files at the same paths.
    """
    config = config if isinstance(config, Config) else load_config(config, data)
    folder = RunFolder(out, overwrite)
    import_tensorflow()
    from sspkeras.training.run import run_training

    console = Console(quiet=quiet, markup=False, highlight=False, soft_wrap=True)
    with folder.attempt():
        run_training(config, folder, Workspace(folder.work, scheduler, console), devices)
    return Path(out)
