"""The shore distribution. It carries the on-board package too, so one install gives everything."""

from setuptools import find_packages, setup

setup(
    name="sspkeras",
    version="0.1.0",
    description="Ocean sound speed profiles from satellite sea-surface temperature",
    license="MIT",
    python_requires=">=3.11",
    packages=[
        *find_packages(include=["sspkeras", "sspkeras.*"]),
        *find_packages("edge"),
        "sspkeras.configs",
    ],
    package_dir={"sspkeras_edge": "edge/sspkeras_edge", "sspkeras.configs": "configs"},
    package_data={"": ["py.typed", "*.pyi", "*.yaml", "*.jinja", "data/*", "templates/*"]},
    install_requires=[
        "ai-edge-litert>=2.4",
        "click>=8.2",
        "ctd>=1.5",
        "dask[distributed]>=2025.1",
        "gsw>=3.6.19",
        "h5py>=3.10",
        "isal>=1.7",
        "jinja2>=3.1",
        "keras>=3.16,<4",
        "lazy-loader>=0.4",
        "matplotlib>=3.9",
        "netCDF4>=1.7",
        "numpy>=2",
        "pandas>=2.2",
        "polars>=1.20",
        "psutil>=5.9",
        "pydantic>=2.7",
        "pyyaml>=6",
        "requests>=2.32",
        "rich>=13",
        "scipy>=1.13",
        "tensorflow>=2.22,<2.23",
        "tensorflow-model-optimization>=0.8.1",
        "tensorflow-serving-api>=2.21",
        "tf-keras>=2.22,<2.23",
        "threadpoolctl>=3.5",
        "xarray>=2025.8",
    ],
    extras_require={
        "gpu": ["tensorflow[and-cuda]>=2.22,<2.23"],
        "modem": ["pyserial>=3.5"],
        "test": [
            "build",
            "cf-xarray",
            "hypothesis",
            "mypy",
            "pyserial>=3.5",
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
