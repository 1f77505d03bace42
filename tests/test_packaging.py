"""Both wheels hold and declare all they need. `.ci/run` also installs them."""

import ast
import re
import runpy
import shutil
import subprocess
import sys
import tomllib
import zipfile
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
import setuptools

ROOT = Path(__file__).parents[1]
NOT_SOURCE = shutil.ignore_patterns(".*", "build", "runs", "tests", "*.egg-info", "__pycache__")


def names_of(requirements):
    return {re.match(r"[\w.-]+", line)[0].lower().replace("_", "-") for line in requirements}


def imported_by(*folders):
    """The distributions that hold what those folders' code imports, anywhere in it."""
    modules = set()
    for path in (path for folder in folders for path in (ROOT / folder).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                modules |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                modules.add(node.module.partition(".")[0])
    modules -= {*sys.stdlib_module_names, "sspkeras", "sspkeras_edge"}
    holders = packages_distributions()
    return names_of(holders.get(module, [module])[0] for module in modules)


def test_the_dependencies_are_exactly_what_is_imported(monkeypatch):
    shore, edge = {}, tomllib.loads((ROOT / "edge/pyproject.toml").read_text())["project"]
    monkeypatch.setattr(setuptools, "setup", shore.update)
    runpy.run_path(ROOT / "setup.py")
    modem = edge["optional-dependencies"]["modem"]
    assert imported_by("edge/sspkeras_edge") == names_of(edge["dependencies"] + modem)
    needed = imported_by("sspkeras", "edge/sspkeras_edge")
    assert needed == names_of(shore["install_requires"] + modem)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("project", "packages"),
    [(".", ["sspkeras", "edge/sspkeras_edge"]), ("edge", ["edge/sspkeras_edge"])],
)
def test_a_wheel_holds_every_file_of_its_packages(tmp_path, project, packages):
    source = shutil.copytree(ROOT, tmp_path / "source", ignore=NOT_SOURCE)
    # By way of a source distribution, which must therefore be whole too.
    build = ["-m", "build", "--no-isolation", "--outdir", tmp_path, source / project]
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
