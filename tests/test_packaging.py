"""Both wheels hold all they need. `.ci/run` also installs them, away from the checkout."""

import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
NOT_SOURCE = shutil.ignore_patterns(".*", "build", "runs", "tests", "*.egg-info", "__pycache__")


@pytest.mark.parametrize(
    ("project", "packages"),
    [(".", ["sspkeras", "edge/sspkeras_edge"]), ("edge", ["edge/sspkeras_edge"])],
)
def test_a_wheel_holds_every_file_of_its_packages(tmp_path, project, packages):
    source = shutil.copytree(ROOT, tmp_path / "source", ignore=NOT_SOURCE)
    build = ["-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, source / project]
    subprocess.run([sys.executable, *build], check=True, capture_output=True)
    held = set(zipfile.ZipFile(next(tmp_path.glob("*.whl"))).namelist())
    wanted = {
        path.relative_to((source / package).parent).as_posix()
        for package in packages
        for path in (source / package).rglob("*")
        if path.is_file()
    }
    assert "sspkeras_edge/data/global.tflite" in wanted
    assert wanted - held == set()
    assert ("sspkeras/configs/demo.yaml" in held) == (project == ".")
