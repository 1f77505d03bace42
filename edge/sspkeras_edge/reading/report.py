"""What was read from a file of casts, and what was dropped from it, for people and programs."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from sspkeras_edge.geo import wrap_longitude
from sspkeras_edge.reading.measurements import WATER, Cast, Fault, Measurements

_ROUTINE = (Fault.AIR, Fault.SOAK, Fault.HEAVE, Fault.UPCAST, Fault.SETTLING)
_MOST_SHOWN, _MOST_NOTES = 20, 5


def describe_casts(batches: Iterable[Measurements]) -> dict[str, Any]:
    """Checked casts in plain Python types, with those that are refused."""
    casts = [cast for batch in batches for cast in _described(batch)]
    return {"format": ", ".join(dict.fromkeys(cast["format"] for cast in casts)), "casts": casts}


def _described(batch: Measurements) -> Iterator[dict[str, Any]]:
    kept, dropped = batch.measured(), batch.dropped()
    depth = np.where(kept, batch["depth"], np.nan)
    counts, top, bottom = batch.count(kept), batch.smallest(depth), batch.largest(depth)
    has = {name: batch.count(kept & np.isfinite(batch[name])) > 0 for name in WATER}
    source, placed = np.full(batch.time.shape, batch.source, object), batch.on_earth()
    for n, time in enumerate(batch.time):
        yield {
            "file": source[n],
            "format": batch.format,
            "latitude": round(float(batch.latitude[n]), 6) if placed[n] else None,
            "longitude": round(float(wrap_longitude(batch.longitude[n])), 6) if placed[n] else None,
            "time": None if np.isnat(time) else f"{time}Z",
            "platform": str(batch.platform[n]),
            "samples": int(counts[n]),
            "depth": _span(np.array([top[n], bottom[n]])),
            "quantities": [name for name in WATER if has[name][n]],
            "dropped": {
                reason: {"samples": len(depths), "depth": _span(depths)}
                for reason, depths in dropped.get(n, {}).items()
            },
            "remarks": batch.remarks[n].splitlines(),
            "refused": batch.refusal[n] or None,
        }


def _span(depths: np.ndarray) -> list[float] | None:
    known = depths[np.isfinite(depths)]
    return [round(float(end), 2) for end in (known.min(), known.max())] if known.size else None


def _metres(span: list[float] | None) -> str:
    if span is None:
        return "no known depth"
    return f"{span[0]:g} m" if span[0] == span[1] else f"{span[0]:g} to {span[1]:g} m"


def _samples(count: int) -> str:
    return f"{count:,} sample" + "s" * (count != 1)


def as_text(description: dict[str, Any]) -> str:
    """`describe_casts` for a terminal. Of many casts, it shows the first and sums up the rest."""
    casts, lines = description["casts"], []
    for cast in casts[:_MOST_SHOWN]:
        place = f"{cast['latitude']},{cast['longitude']}" if cast["latitude"] is not None else ""
        quantities = ", ".join(cast["quantities"]).replace("_", " ")
        lines += [
            f"{cast['file']}: {cast['format']}" + f", {cast['platform']}" * bool(cast["platform"]),
            f"  position: {place or 'none; give one with --cast-at'}",
            f"  time: {cast['time'] or 'none; give one with --cast-time'}",
        ]
        if cast["samples"]:
            lines.append(
                f"  kept: {_samples(cast['samples'])}, {_metres(cast['depth'])}: {quantities}"
            )
        for reason, lost in cast["dropped"].items():
            lines.append(
                f"  dropped: {_samples(lost['samples'])} {reason}, {_metres(lost['depth'])}"
            )
        lines += [f"  note: {remark}" for remark in cast["remarks"]]
        if cast["refused"] not in (None, "no position", "no time"):
            lines.append(f"  not usable: {cast['refused']}")
    if len(casts) > 1:
        all_lost: Counter[str] = Counter()
        for cast in casts:
            all_lost.update({reason: part["samples"] for reason, part in cast["dropped"].items()})
        more = f", of which {_MOST_SHOWN} are shown; --json gives all" * (len(casts) > _MOST_SHOWN)
        lines.append(f"{len(casts):,} casts{more}")
        lines.append(f"  kept: {_samples(sum(cast['samples'] for cast in casts))}")
        lines += [f"  dropped: {_samples(n)} {reason}" for reason, n in all_lost.most_common()]
        refused = Counter(cast["refused"] for cast in casts if cast["refused"])
        lines += [f"  not usable: {n:,} with {reason}" for reason, n in refused.most_common()]
    return "\n".join(lines)


def place_and_time(cast: Cast) -> str:
    """As they were read, so that a wrong header shows."""
    place = f"{cast.latitude:.4f},{cast.longitude:.4f}".replace("nan,nan", "no position")
    return f"{place} at {cast.time}Z".replace("NaTZ", "no time")


def notes_on(casts: Sequence[Cast]) -> list[str]:
    """A sentence for each file's faults and remarks. A soak or an upcast is no news."""
    lost: dict[tuple[str, str], list[np.ndarray]] = {}
    for cast in casts:
        for reason, depths in cast.dropped.items():
            if reason not in _ROUTINE:
                lost.setdefault((cast.source, reason), []).append(depths)
    notes = list(dict.fromkeys(f"{c.source}: {remark}" for c in casts for remark in c.remarks))
    for (source, reason), parts in lost.items():
        depths = np.concatenate(parts)
        what = "the salinity of " * (reason in (Fault.DEAD_CELL, Fault.UNSTABLE))
        notes.append(
            f"{source}: dropped {what}{_samples(len(depths))} {reason}, {_metres(_span(depths))}"
        )
    if len(notes) > _MOST_NOTES:
        notes[_MOST_NOTES - 1 :] = [
            f"{len(notes) - _MOST_NOTES + 1} more such notes; see `inspect`"
        ]
    return notes
