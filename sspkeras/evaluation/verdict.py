"""What the numbers come to, in words, and what should make a reader doubt them."""

from collections.abc import Iterator

from sspkeras.evaluation.averages import Record
from sspkeras.evaluation.cases import NETWORK
from sspkeras.evaluation.scoring import WHOLE

BASELINES = {
    "atlas": "the atlas",
    "history": "the seasonal history",
    "start": "the model that it started from",
}
PHRASES = {
    "better": "better than",
    "worse": "worse than",
    "level": "not clearly different from",
    "unknown": "too little tested to rank against",
}
_SIMPLER = ("seof_r", "sitp", "mean")
LEAST_COVERAGE = 0.8
WORSE_PLACE = (1.1, 10)  # times the atlas's error, over at least this many profiles


def outcome(difference: Record) -> str:
    """How the network fares, given a rival's error less its own."""
    if not difference["interval_95"]:
        return "unknown"
    low, high = difference["interval_95"]
    return "better" if low > 0 else "worse" if high < 0 else "level"


def verdict(metrics: Record) -> Record:
    methods, against = metrics["methods"], {}
    for name in filter(methods.__contains__, BASELINES):
        ratio = methods[NETWORK]["rmse"][WHOLE] / max(methods[name]["rmse"][WHOLE], 1e-6)
        against[name] = {"outcome": outcome(methods[name]["minus_network"][WHOLE]), "ratio": ratio}
    grouped: dict[str, list[str]] = {}
    for name, found in against.items():
        grouped.setdefault(PHRASES[found["outcome"]], []).append(BASELINES[name])
    clauses = [f"{phrase} {' and '.join(titles)}" for phrase, titles in grouped.items()]
    outcomes = {found["outcome"] for found in against.values()}
    data = metrics["data"]
    seen = data.get("files_trained_on") or data.get("within_training", 0) > data["profiles"] / 2
    seen = seen or data.get("seen_by_start")
    setting = "On a simulated ocean" if data["simulated"] else "On data that it may have seen"
    doubtful = data["simulated"] or seen
    good = outcomes == {"better"} and not doubtful
    subject = f"{setting}, the model" if doubtful else "The model"
    return {
        "headline": f"{subject} is {', and '.join(clauses)}.",
        "grade": "good" if good else "bad" if "worse" in outcomes else "unclear",
        "against": against,
        "warnings": list(_warnings(metrics)),
    }


def _warnings(metrics: Record) -> Iterator[str]:
    data, model, count = metrics["data"], metrics["model"], metrics["data"]["profiles"]
    if data["simulated"]:
        yield "SIMULATED ocean: these figures say nothing of accuracy in real water."
    elif model["simulated"]:
        yield "This model was trained on a SIMULATED ocean."
    if data.get("files_trained_on"):
        yield (
            f"The model was fitted to {', '.join(data['files_trained_on'])}. If that is the data "
            "scored here, these figures flatter it."
        )
    if data.get("within_training"):
        yield (
            f"{data['within_training']:,} of {count:,} profiles fall within the model's training "
            f"period ({model['training']['first']} to {model['training']['last']}) and waters. "
            "If it has seen them, these figures flatter it."
        )
    if data.get("seen_by_start"):
        yield (
            f"The starting model may have seen the floats or periods of {data['seen_by_start']:,} "
            f"of these {count:,} profiles, so the figures flatter it and this model alike."
        )
    if data["unavailable"]:
        yield (
            f"The model gave no estimate for {data['unavailable']:,} more profiles (inland, in a "
            "sea that the atlas lacks, or outside its box). No method is scored on them."
        )
    if data["with_sst"] < count:
        yield f"{count - data['with_sst']:,} of {count:,} profiles had no SST of their own time."
    if (guarded := data["status"].get("climatology", 0)) > count / 10:
        yield (
            f"{guarded:,} of {count:,} answers have the status climatology: the model had no "
            "usable SST, or is in waters where it was not checked."
        )
    if (coverage := metrics["bands"][WHOLE]["inside_90"]) < LEAST_COVERAGE:
        yield f"The model is overconfident here: its 90% interval held {coverage:.0%} of the water."
    worse = [
        place_name(row["latitude"], row["longitude"])
        for row in metrics["locations"]["rows"]
        if row["profiles"] >= WORSE_PLACE[1]
        and row["rmse"][NETWORK][WHOLE] > WORSE_PLACE[0] * row["rmse"]["atlas"][WHOLE]
    ]
    if worse:
        yield f"Its error is over {WORSE_PLACE[0] - 1:.0%} above the atlas's at {'; '.join(worse)}."
    for name in _SIMPLER:
        rival = metrics["methods"].get(name)
        if rival and outcome(rival["minus_network"][WHOLE]) == "worse":
            yield f"{rival['label']} does clearly better, at {rival['rmse'][WHOLE]:.2f} m/s."
    if data["gridded"] and not data["simulated"]:
        yield "These profiles are a smoothed grid. Against real casts, every method errs more."


def place_name(latitude: float, longitude: float) -> str:
    """
    >>> place_name(-35.5, 12.25)
    '35.5°S 12.25°E'
    """
    north, east = (f"{abs(round(degrees, 2)):g}°" for degrees in (latitude, longitude))
    return f"{north}{'NS'[bool(latitude < 0)]} {east}{'EW'[bool(longitude < 0)]}"
