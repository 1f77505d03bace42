"""What users stored with earlier releases still gives the answers that it gave then.

`on-board-1/` is in format 1 throughout. Its state's model is `box.tflite.gz`, which is kept once.
"""

import gzip
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import sspkeras.cli
import sspkeras_edge.cli
from sspkeras_edge import Inbox, InputError, Model
from sspkeras_edge.inference import SeaLevelRise, Stencils, model_inputs
from sspkeras_edge.link.checksum import checksum
from sspkeras_edge.service.mailbox import Mailbox
from sspkeras_edge.service.navigation import Navigation

FIXTURES = Path(__file__).parent / "on-board-1"
RELEASE = "released/3931e50"
PLACE, TIME = (-20.3, 80.4), np.datetime64("2023-01-07T06:00:00")


def run(program, *arguments):
    result = CliRunner().invoke(program.cli.main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output


def assert_same_answers(path, recorded_path):
    """Later releases may add columns."""
    found, recorded = (pd.read_csv(file, comment="#") for file in (path, recorded_path))
    pd.testing.assert_frame_equal(found[recorded.columns], recorded, rtol=0, atol=0.05)


def assert_state_answers_as_recorded(state, recorded_path):
    out, where = state.parent / "out.csv", ["--at", "-20.3,80.4", "--time", TIME]
    run(sspkeras_edge, "estimate", "--state", state, *where, "--out", out)
    assert_same_answers(out, recorded_path)


def copy_of(folder, path):
    """One that may be written to, as the shared files may not."""
    shutil.copytree(folder, path, copy_function=shutil.copyfile)
    for part in (path, *path.glob("*/")):
        part.chmod(0o755)
    return path


@pytest.fixture
def state(tmp_path):
    state = copy_of(FIXTURES / "state", tmp_path / "state")
    (state / "models").mkdir()
    model = gzip.decompress((FIXTURES / "box.tflite.gz").read_bytes())
    (state / "models" / "current.tflite").write_bytes(model)
    return state


def test_a_stored_state(state):
    assert_state_answers_as_recorded(state, FIXTURES / "on-board.csv")


def test_a_gzipped_model_needs_no_installing(state):
    gzipped = FIXTURES / "box.tflite.gz"
    assert Model(gzipped).description == Model(state / "models" / "current.tflite").description
    assert sspkeras.inspect(gzipped)["format_version"] == 1


def test_a_shared_state(shared, tmp_path):
    state = copy_of(shared(RELEASE) / "state", tmp_path / "state")
    assert_state_answers_as_recorded(state, shared(RELEASE) / "on-board.csv")


@pytest.mark.parametrize("from_shared", [False, True])
def test_a_new_state_given_a_stored_packet_and_model(shared, tmp_path, from_shared):
    folder, state = shared(RELEASE) if from_shared else FIXTURES, tmp_path / "state"
    run(sspkeras_edge, "install", folder / "box.tflite.gz", "--state", state)
    run(sspkeras_edge, "receive", folder / "packet.sbd", "--state", state)
    assert_state_answers_as_recorded(state, folder / "on-board.csv")


def test_a_shared_run(shared, ocean, tmp_path, monkeypatch):
    """The one change since is the fix for the sea's rise, so that is left out here."""
    monkeypatch.setattr(SeaLevelRise, "removed_from", lambda self, sea_level, time: sea_level)
    folder, out = shared(RELEASE), tmp_path / "out.csv"
    fields = ["--sst", ocean / "sst-monthly.nc", "--sea-level", ocean / "sea-level-monthly.nc"]
    points = ["--points", folder / "points.csv"]
    run(sspkeras, "predict", "--model", folder / "run", *points, *fields, "--out", out)
    assert_same_answers(out, folder / "ashore.csv")


def test_a_stored_model_has_a_history_that_no_sst_changes(state):
    model, place = Model(state / "models" / "current.tflite"), np.array([PLACE]).T
    cool, warm = (
        model_inputs(*place, TIME[None], Stencils.of_readings(np.array([sst])), Stencils.missing(1))
        for sst in (24.0, 28.0)
    )
    np.testing.assert_array_equal(model.history(cool), model.history(warm))
    surface = [model.run(inputs)["sound_speed"][0, 0] for inputs in (cool, warm)]
    assert surface[0] + 1 < model.history(cool)[0, 0] < surface[1] - 1


def test_the_stored_time_stands_in_for_a_lost_clock(state, monkeypatch):
    monkeypatch.setattr("sspkeras_edge.times.now", lambda: np.datetime64(0, "s"))
    monkeypatch.setattr("sspkeras_edge.store.clock.uptime", lambda: 60.0)
    monkeypatch.setattr("sspkeras_edge.store.clock._boot", lambda: "a later boot")
    assert Inbox(state).now() == (TIME + 60, True)


def test_the_services_stored_notes(state):
    seconds, notes = int(TIME.astype(int)), state / "notes"
    position = {"format_version": 1, "latitude": -20.3, "longitude": 80.4, "seconds": seconds}
    (notes / "position.json").write_text(json.dumps(position))
    assert Navigation(Inbox(state), None, TIME).position()[:2] == PLACE
    checks = {"format_version": 1, "checks": [seconds - 60], "emptied": seconds - 60}
    (notes / "mailbox.json").write_text(json.dumps(checks))
    mailbox = Mailbox(None, None, lambda: seconds, notes / "mailbox.json", 3600, most_per_day=12)
    assert (mailbox.checks_left(), mailbox.is_due()) == (11, False)


def test_a_state_from_a_later_release_is_refused(state):
    (state / "notes" / "time.json").write_text('{"format_version": 200}')
    with pytest.raises(InputError, match=r"time\.json: note format 200 needs a newer sspkeras"):
        Inbox(state).now()
    [path] = (state / "packets").iterdir()
    record = path.read_bytes()[:-4].replace(b"sspkeras inbox\x01", b"sspkeras inbox\xc8")
    path.write_bytes(record + checksum(record, None))
    with pytest.raises(InputError, match="store format 200 needs a newer sspkeras"):
        Inbox(state).surface_at(*PLACE, TIME)
