"""Training and validation share no float, and no period."""

import numpy as np
import pytest

from sspkeras.config import Config
from sspkeras.dataset.splits import read_split
from sspkeras.history.atlas import built_in_atlas


@pytest.fixture(scope="module")
def floats(tmp_path_factory):
    """Thirty floats, each with a cast a month for a year, and the SST at each."""
    folder, random = tmp_path_factory.mktemp("floats"), np.random.default_rng(0)
    casts, sst = ["platform,time,latitude,longitude,depth,sound_speed"], ["time,lat,lon,sst"]
    for name, month in np.ndindex(30, 12):
        place = f"2020-{month + 1:02}-{name % 28 + 1:02},{random.uniform(20, 25):.2f},160.5"
        casts += [f"F{name},{place},{z},{1535 - z / 20}" for z in range(0, 200, 20)]
        sst.append(f"{place},26")
    for name, lines in (("casts", casts), ("sst", sst)):
        (folder / f"{name}.csv").write_text("\n".join(lines))

    def split(**training):
        files = {"profiles": str(folder / "casts.csv"), "sst": str(folder / "sst.csv")}
        return read_split(Config(**files, training=training), built_in_atlas())

    return split


def test_a_float_is_wholly_in_validation_or_in_one_fold(floats):
    split = floats()
    assert len(split.training) + len(split.validation) == 360
    assert len(set(split.validation.platform)) == 4
    assert not set(split.validation.platform) & set(split.training.platform)
    assert len(set(zip(split.training.platform, split.fold, strict=True))) == 26
    assert len(set(split.fold)) > 2


@pytest.mark.parametrize("training", [{"hold_out": "time"}, {"validation_from": "2020-10-01"}])
def test_validation_by_time_is_later_than_all_training(floats, training):
    split = floats(**training)
    assert split.training.time.max() < split.validation.time.min()
    assert 40 < len(split.validation) <= 90
