"""Training and validation share no float, and no period."""

import numpy as np
import pytest

from sspkeras.config import Config
from sspkeras.dataset.loading import read_split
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

    spots = ["time,latitude,longitude,pressure,temperature"]
    for n in range(200):
        place = (
            f"2020-03-01T00:{n % 60:02},{random.uniform(10, 30):.2f},{random.uniform(170, 180):.2f}"
        )
        spots += [f"{place},{dbar},{30 - dbar / 15}" for dbar in (100, 150, 200)]
    stations = [casts[0]]
    for station, year in np.ndindex(25, 10):
        place = f"S{station},{2011 + year}-06-01,{20 + station / 5},159"
        stations += [f"{place},{z},{1535 - z / 20}" for z in range(0, 200, 20)]
    for name, lines in (("spots", spots), ("stations", stations)):
        (folder / f"{name}.csv").write_text("\n".join(lines))

    def split(profiles=("casts",), spots=(), **training):
        named = {"profiles": profiles, "spots": spots, "sst": ["sst"]}
        files = {key: [str(folder / f"{n}.csv") for n in names] for key, names in named.items()}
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


def test_fixed_stations_are_held_out_by_the_year_and_not_by_the_station(floats):
    split = floats(profiles=("casts", "stations"))
    kept, held = (part[part.longitude == 159] for part in (split.training, split.validation))
    assert len(set(held.platform)) == 25
    assert not set(kept.time) & set(held.time)
    assert len(set(kept.group)) == len(set(kept.time)) == 8


def test_spots_of_temperature_alone_get_a_speed_and_are_held_out_by_the_square(floats):
    split = floats(spots=("spots",))
    kept, held = (part[part.spots] for part in (split.training, split.validation))
    assert len(kept) + len(held) == 200
    squares = [set(zip(p.latitude // 5, p.longitude // 5, strict=True)) for p in (kept, held)]
    assert (len(squares[0]), len(squares[1]), squares[0] & squares[1]) == (6, 2, set())
    at_150 = kept.sound_speed[:, kept.depth == 150]
    assert at_150 == pytest.approx(1523.8, abs=1)  # 20 C, at the atlas's salinity
    assert np.isnan(kept.sound_speed[:, (kept.depth < 90) | (kept.depth > 210)]).all()
