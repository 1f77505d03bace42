"""The shore distribution. It carries the on-board package too, so one install gives everything."""

import tomllib
from pathlib import Path

from setuptools import find_packages, setup

EDGE = tomllib.loads((Path(__file__).parent / "edge/pyproject.toml").read_text("utf-8"))["project"]
TENSORFLOW = ">=2.22,<2.23"

setup(
    name="sspkeras",
    version=EDGE["version"],
    description="Ocean sound speed profiles from satellite sea-surface temperature",
    license=EDGE["license"],
    python_requires=EDGE["requires-python"],
    packages=[
        *find_packages(include=["sspkeras", "sspkeras.*"]),
        *find_packages("edge"),
        "sspkeras.configs",
    ],
    package_dir={"sspkeras_edge": "edge/sspkeras_edge", "sspkeras.configs": "configs"},
    package_data={"": ["py.typed", "*.pyi", "*.yaml", "*.jinja", "data/*", "templates/*"]},
    install_requires=[
        *EDGE["dependencies"],
        "dask>=2025.1",
        "distributed>=2025.1",
        "flatbuffers>=24",
        "h5py>=3.10",
        "isal>=1.7",
        "jinja2>=3.1",
        "keras>=3.16,<4",
        "matplotlib>=3.9",
        "netCDF4>=1.7",
        "pandas>=2.2",
        "platformdirs>=4",
        "polars>=1.20",
        "pydantic>=2.7",
        "pyyaml>=6",
        "requests>=2.32",
        "rich>=13",
        "scipy>=1.13",
        f"tensorflow{TENSORFLOW}",
        "tensorflow-model-optimization>=0.8.1",
        "tensorflow-serving-api>=2.21",
        f"tf-keras{TENSORFLOW}",
        "threadpoolctl>=3.5",
        "urllib3>=2",
        "xarray>=2025.8",
    ],
    extras_require={
        **EDGE["optional-dependencies"],
        "gpu": [f"tensorflow[and-cuda]{TENSORFLOW}"],
        "test": [
            *EDGE["optional-dependencies"]["modem"],
            "build",
            "cf-xarray",
            "griffe>=2",
            "hypothesis",
            "import-linter>=2.18",
            "markdown-it-py",
            "mypy",
            "pillow",
            "protobuf",
            "pyram>=1.3",
            "pytest",
            "pytest-xdist",
            "ruff",
            "setuptools>=77",
            "tflite-micro>=0.dev0; sys_platform == 'linux' and platform_machine == 'x86_64'",
        ],
    },
    entry_points={
        "console_scripts": [
            "sspkeras = sspkeras.cli:main",
            "sspkeras-edge = sspkeras_edge.cli:main",
        ]
    },
)
