import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

SHARED = Path(__file__).resolve().parents[2] / "shared"


def _shared_folder(name):
    folder = SHARED / name
    if not folder.is_dir():
        stop = pytest.fail if os.environ.get("SSPKERAS_REQUIRE_SHARED") else pytest.skip
        stop(f"the real data in ../shared/{name} are absent")
    return folder


@pytest.fixture(scope="session")
def ocean():
    return _shared_folder("ocean")


@pytest.fixture(scope="session")
def formats():
    return _shared_folder("formats")
