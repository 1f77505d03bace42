import gzip

import numpy as np
import pytest
from click.testing import CliRunner

from sspkeras_edge.cli import main
from sspkeras_edge.errors import InputError
from sspkeras_edge.inference.model import (
    BUILT_IN,
    Model,
    read_description,
    selftest,
    with_description,
)
from sspkeras_edge.store.install import install_model, installed_model, roll_back


@pytest.fixture
def variant(tmp_path):
    """Saves the built-in model under a name, with its graph or a stored answer changed."""

    def save(name, *, graph=None, **shifts):
        content = BUILT_IN.read_bytes()
        description = read_description(content, BUILT_IN) | {"name": name}
        answers = description["selftest"]["outputs"]
        for output, shift in shifts.items():
            answers[output] = (np.array(answers[output], float) + shift).tolist()
        path = tmp_path / f"{name}.tflite"
        path.write_bytes(
            with_description(graph or content[: description["graph_bytes"]], description)
        )
        return path

    return save


def installed_name(state):
    path = installed_model(state)
    return path and Model(path).description["name"]


@pytest.mark.parametrize(
    "shift", [{"sound_speed": 2}, {"sound_speed": np.nan}, {"sound_speed_std": 2}, {"status": 1}]
)
def test_selftest_notices_any_wrong_answer(variant, shift):
    with pytest.raises(InputError, match=f"{next(iter(shift))} is off by"):
        selftest(Model(variant("wrong", **shift)))


def test_the_built_in_model_passes():
    assert "passed" in CliRunner().invoke(main, ["selftest"]).stdout


def test_install_keeps_the_last_model_to_fall_back_on(variant, tmp_path, caplog):
    state, zipped = tmp_path / "state", tmp_path / "second.tflite.gz"
    assert installed_model(state) is None
    install_model(variant("first"), state)
    zipped.write_bytes(gzip.compress(variant("second").read_bytes(), 1))
    for _ in range(2):
        current = install_model(zipped, state)
    assert installed_name(state) == "second"

    current.write_bytes(current.read_bytes()[:-100])
    assert installed_name(state) == "first" and "falling back" in caplog.text
    install_model(variant("third"), state)
    roll_back(state)
    assert installed_name(state) == "first"
    assert roll_back(state) is None


def test_a_model_that_fails_changes_nothing(variant, tmp_path):
    state, cut = tmp_path / "state", tmp_path / "cut.tflite.gz"
    install_model(variant("good"), state)
    cut.write_bytes(gzip.compress(BUILT_IN.read_bytes(), 1)[:-9])
    for path, cause in [
        (variant("wrong", sound_speed=2), "not installed: failed its self-test"),
        (variant("unreadable", graph=bytes(64)), "not installed"),
        (cut, "not a gzip file, or damaged"),
    ]:
        result = CliRunner().invoke(main, ["install", str(path), "--state", str(state)])
        assert result.exit_code == 1 and result.stderr.startswith(f"Error: {path}: {cause}")
        assert result.stderr.count("\n") == 1
    assert installed_name(state) == "good"
    assert [path.name for path in (state / "models").iterdir()] == ["current.tflite"]
