from pathlib import Path

import pytest

from sspkeras.config import load_config
from sspkeras_edge.errors import InputError

FILES = "profiles: a.nc\nsst: b.nc\n"


@pytest.mark.parametrize("path", sorted((Path(__file__).parents[1] / "configs").glob("*.yaml")))
def test_a_shipped_config_loads_by_path_and_by_name(path):
    assert load_config(path).model_dump() == load_config(path.stem).model_dump()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("- a\n- b", "key: value"),
        ("profiles: [a", "not valid YAML"),
        (FILES + "training: {epoch: 3}", "training: unknown key 'epoch'; did you mean 'epochs'"),
        (FILES + "training: {epochs: 0}", "training: epochs"),
        (FILES + "box: [40, 10, 0, 5]", "S,N,W,E"),
        (FILES + "years: [2020, 2015]", "first, last"),
        (FILES + "years: [15, 20]", "years"),
        (FILES + "sst: c.nc", "'sst' appears twice"),
        ("profiles: a.nc", "both profiles and sst"),
    ],
)
def test_a_bad_config_gives_one_line_with_the_file_and_the_cause(tmp_path, text, cause):
    path = tmp_path / "run.yaml"
    path.write_text(text)
    with pytest.raises(InputError, match=cause) as error:
        load_config(path)
    assert str(error.value).startswith(str(path))
    assert "\n" not in str(error.value)


def test_paths_start_from_the_data_folder_and_years_are_inclusive(tmp_path):
    path = tmp_path / "run.yaml"
    path.write_text(FILES + "years: [2015-07-01, 2020]")
    assert load_config(path).paths("sst") == [tmp_path / "b.nc"]
    config = load_config(path, "elsewhere")
    assert config.paths("sst") == [Path("elsewhere/b.nc")]
    assert [str(limit)[:10] for limit in config.period] == ["2015-07-01", "2021-01-01"]
