"""Damages a made-up file of each text format at random, and reads it.

    python tests/support/fuzz_readers.py [SECONDS_A_FILE] [SEED]

Anything but a clear error or possible water is a fault, and so is a read that takes seconds.
"""

import logging
import random
import re
import sys
import tempfile
import time
import traceback
import warnings
from pathlib import Path

import numpy as np

from cast_samples import FILES, PLACE, WHEN
from sspkeras_edge.cast_files import inspect_casts, read_casts
from sspkeras_edge.errors import InputError
from sspkeras_edge.reading import RANGES, WATER, within

PIECES = [
    *[
        "\n",
        ",",
        ";",
        "\t",
        '"',
        "-",
        ".",
        ":",
        "=",
        "(",
        ")",
        "[",
        "]",
        "*",
        "#",
        "%",
        "/",
        "\\",
        "|",
        "e",
        "N",
        "W",
        "°",
        "\x00",
        "\r",
    ],
    *[
        "nan",
        "inf",
        "-inf",
        "1e308",
        "-1e308",
        "1e-320",
        "-999",
        "99999",
        "0",
        "00",
        "9999-99-99",
        "31/02/2024",
        "25:61",
        "²",
        "٣",
    ],
    *("", " ", "9" * 30, " " * 2000, "1 " * 500, "a," * 300, "\n" * 500, "(" * 300),
]


def damaged(content, chance):
    for _ in range(chance.choice((1, 1, 2, 4, 12))):
        parts = re.split(chance.choice((r"(\n)", r"([\d.]+)", r"(\W)", r"(\w+)")), content)
        at, other = (int(len(parts) * chance.random() ** 2) for _ in range(2))
        action = chance.randrange(6)
        if action < 2:
            parts[at] = chance.choice(PIECES)
        elif action == 2:
            parts[at] = parts[other]
        elif action == 3:
            parts[at] += "".join(parts[other : other + chance.choice((2, 20, 400))])
        elif action == 4:
            del parts[at : at + chance.choice((1, 3, 50, 10**6))]
        else:
            parts[at] = f"{chance.gauss(0, 10 ** chance.randrange(5)):.2f}"
        content = "".join(parts)
    return content


def check(path):
    try:
        inspect_casts(path)
        casts = read_casts(path, position=PLACE, time=WHEN)
    except InputError as error:
        assert path.name in str(error)
        return
    for cast in casts:
        assert abs(cast.latitude) <= 90 and abs(cast.longitude) <= 180 and not np.isnat(cast.time)
        assert within(cast.depth, RANGES["depth"]).all()
        for name in WATER:
            values = getattr(cast, name)
            assert values is None or (within(values, RANGES[name]) | np.isnan(values)).all()


def main(seconds=600.0, seed=0):
    warnings.simplefilter("error")
    logging.disable()
    faults, reads, folder = {}, 0, Path(tempfile.mkdtemp())
    for name, content in FILES.items():
        chance, end = random.Random(f"{seed} {name}"), time.process_time() + float(seconds)
        while (started := time.process_time()) < end:
            (path := folder / name).write_bytes(damaged(content, chance).encode())
            reads += 1
            try:
                check(path)
                assert time.process_time() - started < 1, "too slow"
            except Exception as error:
                where = str(traceback.extract_tb(error.__traceback__)[-1]), type(error)
                if faults.setdefault(where, reads) == reads:
                    print(path.rename(folder / f"{reads}-{name}"), traceback.format_exc(-2))
    print(f"{reads:,} damaged files, {len(faults)} kinds of fault")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
