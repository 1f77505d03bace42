import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

TESTS = Path(__file__).resolve().parent
SHARED = TESTS.parents[1] / "shared"
SLOW_FOLDERS = {TESTS / name for name in ("export", "fusion", "models", "training")}


def pytest_ignore_collect(collection_path, config):
    """Merely collecting the slow folders imports TensorFlow."""
    return (config.option.markexpr == "not slow" and collection_path in SLOW_FOLDERS) or None


@pytest.hookimpl(tryfirst=True)  # before `-m` selects
def pytest_collection_modifyitems(items):
    for item in items:
        if SLOW_FOLDERS.intersection(item.path.parents):
            item.add_marker(pytest.mark.slow)
    items.sort(key=lambda item: item.path.parent not in SLOW_FOLDERS)  # the longest first


@pytest.fixture(scope="session")
def shared():
    """`shared("ocean")` is that folder of ../shared. Where it is absent, the test is skipped."""

    def folder(name):
        if not (SHARED / name).is_dir():
            stop = pytest.fail if os.environ.get("SSPKERAS_REQUIRE_SHARED") else pytest.skip
            stop(f"the real data in ../shared/{name} are absent")
        return SHARED / name

    return folder


@pytest.fixture(scope="session")
def ocean(shared):
    return shared("ocean")


@pytest.fixture(scope="session")
def formats(shared):
    return shared("formats")
