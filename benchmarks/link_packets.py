"""How much SST a packet holds, against deflate.

python benchmarks/link_packets.py SST_FILES [--first 2023-01-01 --last 2023-01-31]
"""

import argparse
import time
import zlib

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sspkeras.link import fit_packet
from sspkeras.link.packing import TARGET_ERROR
from sspkeras.sources import open_surface
from sspkeras_edge.geo import GLOBE
from sspkeras_edge.inference import cut_square
from sspkeras_edge.link import STEPS, decode
from sspkeras_edge.times import parse_time

OVERHEAD = 11  # deflate gets the same header and checksum
COMPRESSORS = (zlib.Z_DEFAULT_STRATEGY, zlib.Z_HUFFMAN_ONLY, zlib.Z_RLE)


def deflate_error(values: np.ndarray, size: int) -> float:
    """The finest step that fits, with the best of three predictors and three strategies."""
    for step in np.array(STEPS) / 1000:
        levels = np.round(values / step).astype(int)
        levels -= levels[0, 0]
        eastward = np.diff(levels, axis=1, prepend=0)
        eastward[:, 0] = np.diff(levels[:, 0], prepend=0)
        planar = np.diff(np.diff(levels, axis=0, prepend=0), axis=1, prepend=0)
        for residuals in (levels, eastward, planar):
            for strategy in COMPRESSORS if np.ptp(residuals) < 256 else ():
                deflate = zlib.compressobj(9, wbits=-15, strategy=strategy)
                content = deflate.compress(residuals.astype(np.int8).tobytes()) + deflate.flush()
                if OVERHEAD + 1 + len(content) <= size:  # and a byte for the first cell
                    return float(np.sqrt(np.mean((np.round(values / step) * step - values) ** 2)))
    return np.inf


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sst")
    parser.add_argument("--first", default="2023-01-01", type=parse_time)
    parser.add_argument("--last", default="2023-01-31", type=parse_time)
    parser.add_argument("--squares", default=300, type=int)
    args = parser.parse_args()
    grid = open_surface(args.sst, "sst").grid(GLOBE, args.first, args.last)
    random = np.random.default_rng(0)
    for size, side in ((50, 10), (270, 26)):
        sea = sliding_window_view(np.isfinite(grid.values).all(0), (side, side)).all((2, 3))
        results = []
        for row, column in random.choice(np.argwhere(sea), args.squares):
            day = random.integers(len(grid.start))
            place = grid.south + row + side / 2, grid.west + column + side / 2, grid.start[day]
            packed = fit_packet(*place, sst=grid, size=size, cells=side)
            started = time.perf_counter()
            found = decode(packed.content).values[0]
            seconds = time.perf_counter() - started
            values = cut_square(grid.values, day, row, column, side)
            error = np.sqrt(np.mean((found - values) ** 2))
            default = fit_packet(*place, sst=grid, size=size).packet.header.side
            results.append((error, deflate_error(values, size), default, seconds))
        ours, deflate, default, seconds = np.array(results).T
        print(f"{side} x {side} cells in {size} bytes, {args.squares} open-ocean squares")
        for name, errors in (("packet", ours), ("deflate", deflate)):
            print(
                f"  {name:8} RMS error: median {np.median(errors):.3f} C, worst {errors.max():.3f};"
                f" {np.mean(errors <= TARGET_ERROR):.0%} are within {TARGET_ERROR:.2f} C"
            )
        print(f"  decoding: median {1000 * np.median(seconds):.1f} ms")
        print(f"  default side: median {np.median(default):g}, least {default.min():g}")


if __name__ == "__main__":
    main()
