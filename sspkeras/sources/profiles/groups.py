"""A large archive of profiles, read a group of files at a time, through Dask, and never twice."""

import json
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sspkeras.parallel import map_chunks
from sspkeras.sources.inputs import Source
from sspkeras.sources.profiles.files import ProfileFiles
from sspkeras.workspace import Workspace
from sspkeras_edge.files import atomic_path
from sspkeras_edge.reading import Measurements

GROUP_BYTES, GROUP_FILES = 100_000_000, 500


class Levelled(NamedTuple):
    """`about` has a value for each profile, and `values` is (quantity, profile, depth)."""

    about: dict[str, np.ndarray]
    values: np.ndarray
    rejected: Counter[str]


Leveller = Callable[[tuple[np.ndarray, Measurements]], Levelled]


def read_in_groups(
    reading: ProfileFiles, level: Leveller, settings: tuple, workspace: Workspace
) -> Iterator[Levelled]:
    """`level` of every batch of `reading`. `settings` are all that shapes them, besides files."""
    files = reading.sources
    groups = _groups(files)
    kept = [
        workspace.path(f"profiles-{n}.npz", *settings, *files[group])
        for n, group in enumerate(groups)
    ]
    waiting = [n for n, path in enumerate(kept) if not path.exists()]
    # A cluster's workers don't share our working folder.
    named = [Path(file).absolute() for file in files] if workspace.scheduler else files
    results = map_chunks(
        partial(_read_group, level),
        (reading.of_casts_in(named[groups[n]]) for n in waiting),
        scheduler=workspace.scheduler,
    )
    staged = workspace.stage("Reading profiles", results, len(kept) - len(waiting), len(kept))
    for arrays, n in zip(staged, waiting, strict=True):
        with atomic_path(kept[n]) as scratch:
            np.savez(scratch, allow_pickle=False, **arrays)

    left: list[Source] = []
    for group, path in zip(groups, kept, strict=True):
        with np.load(path) as stored:
            arrays = dict(stored)
        left += [files[group][n] for n in arrays.pop("left")]
        if arrays:
            values, rejected = arrays.pop("values"), json.loads(str(arrays.pop("rejected")))
            arrays["source"] += group.start
            yield Levelled(arrays, values, Counter(rejected))
    # Gridded files must be read together, and a file that is passed over must be named.
    reading.sources = left
    for batch in map_chunks(level, reading.batches()):
        batch.about["source"] += len(files)
        yield batch
    reading.sources = files


def _groups(files: Sequence[Path]) -> list[slice]:
    groups, first, size = [], 0, 0
    for stop, file in enumerate(files, 1):
        size += file.stat().st_size
        if size >= GROUP_BYTES or stop - first == GROUP_FILES or stop == len(files):
            groups.append(slice(first, stop))
            first, size = stop, 0
    return groups


def _read_group(level: Leveller, reading: ProfileFiles) -> dict[str, np.ndarray]:
    """All its batches as one. `left` numbers the files that gave none."""
    batches = list(map(level, reading.batches()))
    arrays = {"left": np.array([n for n in range(len(reading.sources)) if n not in reading.gave])}
    if batches:
        about, values, rejected = zip(*batches, strict=True)
        arrays |= {key: np.concatenate([one[key] for one in about]) for key in about[0]}
        arrays["values"] = np.concatenate(values, 1)
        arrays["rejected"] = np.array(json.dumps(sum(rejected, Counter()), default=int))
    return arrays
