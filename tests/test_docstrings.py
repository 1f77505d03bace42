"""Every example in both packages' docstrings runs, each module's in an empty folder."""

import doctest
from importlib import import_module
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
# Their modules import TensorFlow, or their examples take seconds.
SLOW = {"evaluation", "export", "fusion", "models", "training"}


def modules_with_examples():
    for package in (ROOT / "sspkeras", ROOT / "edge" / "sspkeras_edge"):
        for path in sorted(package.rglob("*.py")):
            if ">>> " in path.read_text(encoding="utf-8"):
                parts = path.relative_to(package.parent).with_suffix("").parts
                marks = [pytest.mark.slow] if parts[1] in SLOW else []
                yield pytest.param(".".join(parts).removesuffix(".__init__"), marks=marks)


@pytest.mark.parametrize("name", list(modules_with_examples()))
def test_the_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("SSPKERAS_KEY", raising=False)
    result = doctest.testmod(import_module(name), verbose=False)
    assert result.failed == 0
