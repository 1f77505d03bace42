"""The docs are true: their commands run, their links and names exist, and api.md is current.

Every `sh` and `python` block runs by default, with nothing to opt in. A page's blocks run in order,
in one folder and one namespace. A `text` block straight after one is what it must print.

When you add a block:
- If it reads a file that the page doesn't make, add a made-up one to `made_up_files`.
- If it is slow, never ends, or needs the network or hardware, add a pattern to `NOT_RUN`.
"""

import gzip
import re
import runpy
import shlex
import shutil
import socket
import subprocess
from pathlib import Path

import click
import matplotlib
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from click.testing import CliRunner
from markdown_it import MarkdownIt

import sspkeras.cli
import sspkeras_edge
import sspkeras_edge.cli

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
PROGRAMS = {"sspkeras": sspkeras.cli.main, "sspkeras-edge": sspkeras_edge.cli.main}
# These only touch the page's folder. Other programs (pip, docker, curl) are never started.
FILE_TOOLS = ("cat", "head", "sed")
# A command or Python block that matches is only parsed, and its options and names looked up.
NOT_RUN = {
    r"^sspkeras (train|export) |sspkeras\.(train|export_\w+|load_keras)\(": "needs TensorFlow",
    r"^sspkeras fetch |--latest|--rockblock |--send ": "needs the network",
    r"^sspkeras-edge run ": "never ends",
    r"tflite_runtime": "needs NumPy 1",
}
NUMBER = re.compile(r"(\d+\.\d+)")
API = runpy.run_path(str(ROOT / "scripts" / "make_api_reference.py"))

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@pytest.fixture(scope="module")
def made_up_files(tmp_path_factory):
    """The files that the docs' examples name. Every value is made up."""
    folder = tmp_path_factory.mktemp("docs")
    days = pd.date_range("2026-08-01", "2026-08-07").union([pd.Timestamp.now("UTC").date()])
    grid = {"time": pd.to_datetime(days), "lat": np.arange(-29.5, 35), "lon": np.arange(70.5, 195)}
    for name, variable, value, units in [
        ("oisst", "sst", 28.5, "Celsius"),
        ("sst", "sst", 28.5, "Celsius"),
        ("duacs", "adt", 1.2, "m"),
    ]:
        (folder / name).mkdir()
        field = xr.DataArray(value, grid, list(grid), variable, {"units": units})
        field.to_netcdf(folder / name / "fields.nc")

    seabed = xr.DataArray(-5500, {"lat": [20, 30], "lon": [155, 165]}, ["lat", "lon"], "elevation")
    seabed.to_netcdf(folder / "gebco.nc")

    track = pd.DataFrame(
        {"time": "2026-08-01T10:00", "latitude": [24.5, 25.5, 26.5], "longitude": 162.5}
    )
    depth = np.arange(0, 1001, 10)
    cast = pd.DataFrame({"depth": depth, "sound_speed": 1480 + 64 * np.exp(-depth / 350)})
    casts = track.merge(cast, how="cross")
    for name, table in {
        "track.csv": track,
        "stations.csv": track.assign(sst=28.5),
        "dive.csv": casts[:21],
        "casts.csv": casts,
        "casts/casts.csv": casts,
        "argo/casts.csv": casts,
    }.items():
        (folder / name).parent.mkdir(exist_ok=True)
        table.to_csv(folder / name, index=False)

    model = sspkeras_edge.Model().path.read_bytes()
    (folder / "run").mkdir()
    (folder / "run" / "model.tflite").write_bytes(model)
    (folder / "model.tflite.gz").write_bytes(gzip.compress(model, compresslevel=0))
    (folder / "state").mkdir()
    for name in ("key", "state/key"):
        (folder / name).write_text("0123456789abcdef" * 2)
    return folder


@pytest.fixture
def in_an_offline_folder(made_up_files, tmp_path, monkeypatch):
    def refuse(*arguments, **options):
        pytest.fail("this example uses the network: add it to NOT_RUN")

    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    for method in ("bind", "connect", "connect_ex", "sendto"):
        monkeypatch.setattr(socket.socket, method, refuse)
    monkeypatch.delenv("SSPKERAS_KEY", raising=False)
    monkeypatch.chdir(shutil.copytree(made_up_files, tmp_path / "page"))
    matplotlib.use("agg")


@pytest.fixture(scope="module")
def packages():
    return API["load_packages"]()


@each_page
def test_the_examples_run_and_print_what_is_shown(page, in_an_offline_folder, capsys):
    namespace, printed = {}, None
    for token in tokens(page):
        if token.info == "text" and printed is not None:
            assert words(printed) == words(token.content, tolerance=0.11), (
                "renew the output; for the tutorial, run scripts/make_tutorial.py"
            )
        printed = None
        if token.info == "sh":
            subprocess.run(["bash", "-n", "-c", token.content], check=True)
            printed = "".join(map(run_command, commands(token.content)))
        elif token.info == "python":
            code = compile("\n" * (token.map[0] + 1) + token.content, page, "exec")
            if runs(token.content):
                exec(code, namespace)
                printed = capsys.readouterr().out
        elif token.type == "fence":
            assert not re.search(r"^sspkeras(-edge)? \w+ -", token.content, re.M), "mark it as sh"


@each_page
def test_links_and_pictures_lead_somewhere(page):
    for span in spans(page):
        link = span.attrs.get("href") or span.attrs.get("src")
        if link and "://" not in link:
            file, _, anchor = link.partition("#")
            target = page.parent / file if file else page
            assert target.exists(), link
            assert not anchor or anchor in anchors(target), link


@each_page
def test_the_names_options_and_paths_that_are_mentioned_exist(page, packages):
    inline = [span.content for span in spans(page) if span.type == "code_inline"]
    for program, name, *rest in (s.split() for s in inline if re.match(r"sspkeras\S* \w", s)):
        command = PROGRAMS[program].get_command(None, name)
        assert command, f"{program} {name}"
        known = {option for parameter in command.params for option in parameter.opts}
        assert {word for word in rest if word.startswith("--")} <= known

    code = "\n".join(inline + [t.content for t in tokens(page) if t.info in ("sh", "python")])
    dotted = re.findall(r"(?<![\w/])sspkeras(?:_edge)?(?:\.(?!yaml|json)\w+)+", code)
    for module, names in re.findall(r"^from (sspkeras\S*) import (.+)", code, re.M):
        dotted += [f"{module}.{name}" for name in names.split(", ")]
    for name in dotted:
        assert packages[name].canonical_path
    folders = "benchmarks|configs|docs|edge|scripts|sspkeras|tests"
    for path in re.findall(rf"(?<![\w/.-])(?:{folders})/[\w./-]*", code):
        assert (ROOT / path).exists(), path
    for target in re.findall(r"^make ([\w-]+)", code, re.M):
        assert re.search(rf"^{target}:", (ROOT / "Makefile").read_text(), re.M), target


def test_the_api_reference_is_current(packages):
    current = API["PAGE"].read_text("utf-8") == API["reference"](packages)
    assert current, "run `python scripts/make_api_reference.py`"


@pytest.mark.parametrize("package", [sspkeras, sspkeras_edge])
def test_the_api_reference_has_every_public_name(package, packages):
    assert API["exported"](packages[package.__name__]) == sorted(package.__all__)


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text("utf-8"))


def spans(page):
    return [span for token in tokens(page) for span in token.children or ()]


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.M)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def commands(block):
    """One a line, with continued lines joined and a here-document kept with its command."""
    found = re.finditer(r".*<<'(\w+)'\n[\s\S]*?^\1$|.+", block.replace("\\\n", ""), re.M)
    return [command[0] for command in found]


def runs(code):
    return not any(re.search(pattern, code) for pattern in NOT_RUN)


def run_command(line):
    """What it prints. Ours run in this process, which spares a second of imports each."""
    program = Path(line.split()[0]).name
    if program in FILE_TOOLS:
        return subprocess.check_output(["bash", "-o", "pipefail", "-c", line], text=True)
    if program not in PROGRAMS:
        return ""
    group, (_, name, *arguments) = PROGRAMS[program], shlex.split(line, comments=True)
    if not runs(" ".join([program, name, *arguments])):
        command = group.get_command(click.Context(group), name)
        assert command, line
        command.make_context(name, arguments)
        return ""
    result = CliRunner().invoke(group, [name, *arguments], catch_exceptions=False)
    assert result.exit_code == 0, f"{line}\n{result.output}"
    # A note means that the example's cast or SST went unused.
    assert "Note:" not in result.stderr, f"{line}\n{result.stderr}"
    return result.stdout


def words(text, tolerance=0):
    """Text and decimal numbers in turn, since the last digit may differ between processors."""
    parts = NUMBER.split(" ".join(text.split()))
    numbers = [float(number) for number in parts[1::2]]
    return parts[::2], pytest.approx(numbers, abs=tolerance) if tolerance else numbers
