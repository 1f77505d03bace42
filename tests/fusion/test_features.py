"""The graph's features and its guard, against the same stated plainly, one row at a time."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.interpolate import RegularGridInterpolator

from export_samples import built_in
from sspkeras.fusion.features import COLUMN, CONTEXT, SURROUNDINGS, FeatureSet
from sspkeras.fusion.layer import Fusion
from sspkeras.fusion.probes import draw_inputs
from sspkeras.fusion.tables import CHANNELS, EOFS, NORMAL_TERMS, WAVES
from sspkeras.history.seasons import harmonics
from sspkeras.levels import typical_spread
from sspkeras.models.decoder import Calibration, Decoder, Guard
from sspkeras.models.graph import stages
from sspkeras.models.storage import load_keras
from sspkeras_edge.geo import Box
from sspkeras_edge.profile import Status

OPEN_OCEAN = {"north": Box(32, 38, -62, -48), "south": Box(-44, -38, 14, 30)}
SETTINGS = FeatureSet()
RELEASED = Path(__file__).parents[1] / "released"


def at(tables, table, latitude, longitude):
    """Every channel of a table, bilinear between the centres of its cells."""
    codes = tables[table].codes
    step = tables.degrees / len(codes)
    axes = [edge + step * (np.arange(n) + 0.5) for edge, n in zip(tables.corner, codes.shape)]  # noqa: B905
    between = RegularGridInterpolator(axes, codes.astype(float))([latitude, longitude])[0]
    return tables[table].decoded(between)


def plain_field(tables, row, field):
    """The field's anomaly and normal as functions of position, and how far to believe them."""
    position = np.array([row["latitude"], row["longitude"]], float)
    north, east = np.floor(position)[:, None] + np.arange(-1.5, 3)
    cells = [[at(tables, "surface", y, x) for x in east] for y in north]
    terms = np.array([[[c[f"{field}_{t}"][0] for t in NORMAL_TERMS] for c in r] for r in cells])
    age, period = row[f"{field}_age"], row[f"{field}_period"]
    normal = terms @ harmonics(row["day_of_year"] - age - period / 2)
    normal_at = RegularGridInterpolator((north, east), normal)

    has_normal = [[field == "sst" or c["sea_level_fitted"][0] > 0.5 for c in r] for r in cells]
    present = (row[f"{field}_mask"] > 0) & has_normal
    anomaly = row[field] - (normal if period else normal_at(position))

    def within(reach):
        away = abs(position[:, None] - [north, east])
        return np.outer(*np.maximum(1 - away / reach, 0))

    cover = within(2)[present].sum() / 4
    usual = np.average(anomaly[present], weights=within(2)[present]) if cover else 0
    usable = min(8 * within(1.5)[present].sum(), 2 * (1 - age / SETTINGS.oldest_days), 1)
    anomaly = np.where(present, anomaly, usual) * usable
    freshness = usable * np.exp(-abs(age + period / 2) / SETTINGS.fresh_days)
    facts = {
        "usable": usable,
        "cover": usable * cover,
        "freshness": freshness,
        "sharpness": usable * np.exp(-(max(age, 0) + period) / SETTINGS.sharp_days),
        "drift_days": freshness * (age + period / 2),
        "wider": np.average(anomaly, weights=within(2.5)),
        "is_reading": usable * (period == 0),
    }
    return RegularGridInterpolator((north, east), anomaly), normal_at, facts


def plain_hint(context, anomaly_at, position):
    """The sea level anomaly that the SST suggests."""
    nine = np.array(
        [[anomaly_at(position + np.array([y, x]))[0] for x in (-1, 0, 1)] for y in (-1, 0, 1)]
    )
    patterns = {
        "own": nine[1, 1],
        "around": (nine.sum() - nine[1, 1]) / 8,
        "northward": (nine[2] - nine[0]).mean(),
        "eastward": (nine[:, 2] - nine[:, 0]).mean(),
    }
    from_field = sum(value * context[f"hint_{name}"] for name, value in patterns.items())
    from_reading, share = nine[1, 1] * context["hint_reading"], context["sst_is_reading"]
    return (share * from_reading + (1 - share) * from_field) * context["sst_freshness"]


def plain_features(tables, row):
    position, depth = np.array([row["latitude"], row["longitude"]], float), tables.depth
    poleward = np.tanh(position[0] / SETTINGS.equator_width)
    north, east = np.eye(2)
    mean, shapes, surface = (at(tables, name, *position) for name in ("mean", "shapes", "surface"))
    waves = harmonics(row["day_of_year"])[1:]
    numbers = surface | at(tables, "local", *position) | at(tables, "seabed", *position)
    context, around, column = {name: x[0] for name, x in numbers.items()}, {}, dict(shapes)
    scale_of = {feature.name: feature.scale for feature in SURROUNDINGS}

    for field, unit in (("sst", 1), ("sea_level", 0.1)):
        anomaly_at, normal_at, facts = plain_field(tables, row, field)
        anomaly = anomaly_at(position)[0]
        context |= {f"{field}_{name}": value for name, value in facts.items()}
        context[f"{field}_standard_anomaly"] = anomaly / np.exp(context[f"{field}_log_spread"])
        context[f"{field}_wider_excess"] = facts["wider"] - anomaly
        lasting = anomaly * facts["freshness"]
        if field == "sst":
            context["hinted_sea_level"] = plain_hint(context, anomaly_at, position)
        else:
            lasting += context["hinted_sea_level"] * (1 - facts["freshness"])
        column[f"{field}_response"] = lasting / unit * shapes[f"per_{field}"]
        for name, value_at in ((f"{field}_anomaly", anomaly_at), (f"{field}_normal", normal_at)):
            context[name] = here = value_at(position)[0]
            nine = np.array(
                [[value_at(np.add(position, [y, x]))[0] for x in (-1, 0, 1)] for y in (-1, 0, 1)]
            )
            around[name] = nine * (1 + poleward) / 2 + nine[::-1] * (1 - poleward) / 2 - here
            context[f"curvature_{name}"] = 0
            for way, (low, _, high), degrees in zip(
                ("north", "east"), (nine[:, 1], nine[1]), position, strict=True
            ):
                slope = bounded((high - low) / scale_of[name])
                context[f"drift_{way}_{name}"] = slope * facts["drift_days"]
                curvature = bounded((high + low - 2 * here) / scale_of[name])
                context[f"curvature_{name}"] += curvature * np.cos(np.pi * degrees) ** 2 / 2

    angles = np.radians(position)
    place = {"annual_cos": waves[0], "annual_sin": waves[1], "poleward": poleward}
    place |= {"cos_longitude": np.cos(angles[1]), "sin_longitude": np.sin(angles[1])}
    context |= {f"local_{name}": value * poleward for name, value in place.items()}
    context |= {f"trusted_{name}": value * mean["trust"][0] for name, value in place.items()}
    context |= {"trust": mean["trust"][0], "cos_twice_latitude": np.cos(2 * angles[0])}

    def change(way):
        ends = [at(tables, "mean", *position + sign * way)["annual"] for sign in (1, -1)]
        return ends[0] - ends[1]

    season = waves @ [at(tables, "seasons", *position)[name] for name in WAVES]
    water = mean["annual"] + season - SETTINGS.pressure_gradient * depth
    slope = np.gradient(water) / np.gradient(depth)
    column |= {"season": season, "vertical_change": slope * (30 + 0.08 * depth)}
    column |= {"poleward_change": change(north) * poleward, "eastward_change": change(east)}
    least = SETTINGS.least_variability * typical_spread(depth)
    variability = np.sqrt(sum(shapes[name] ** 2 for name in EOFS) + least**2)
    column = {name: value / variability for name, value in column.items()}
    column["history_less_pressure"] = water
    column["mixed_layer"] = np.exp(-((depth / 200) ** 2) - ((water - water[0]) / 2.5) ** 2)
    column["log_variability"] = np.log(variability / typical_spread(depth))
    return {"column": column, "surroundings": around, "context": context}


def bounded(value):
    return SETTINGS.bound * np.tanh(value / SETTINGS.bound)


@pytest.mark.parametrize("box", OPEN_OCEAN.values(), ids=list(OPEN_OCEAN))
def test_every_feature_is_what_its_name_says(box):
    tables = stages(built_in())[0].tables.cropped(box)
    inputs = draw_inputs(tables, 40, seed=4)
    assert {0, 1, 30} == set(inputs["sst_period"])
    assert 0 < inputs["sst_mask"].mean() < 1
    found, _ = Fusion([tables], SETTINGS).call(inputs)
    for number in range(40):
        plain = plain_features(tables, {name: rows[number] for name, rows in inputs.items()})
        for group, declared in (
            ("column", COLUMN),
            ("surroundings", SURROUNDINGS),
            ("context", CONTEXT),
        ):
            graph = found[group][number].numpy()
            for index, (name, _, scale, centre) in enumerate(declared):
                expected = bounded((plain[group][name] - centre) / scale)
                np.testing.assert_allclose(
                    graph[..., index].squeeze(), expected, atol=0.004, err_msg=name
                )


def test_the_tables_hold_the_declared_channels():
    tables = stages(built_in())[0].tables
    declared = {name: [channel.name for channel in channels] for name, channels in CHANNELS.items()}
    assert {name: list(table.channels) for name, table in tables.lookups.items()} == declared


@pytest.mark.parametrize(
    ("trust", "shelf", "strangeness", "age", "status"),
    [
        (1, 0, 1, 0, Status.OK),
        (1, 0, 1, 4, Status.STALE),
        (0.3, 0, 5, 0, Status.OK),
        (0, 0, 1, 0, Status.CLIMATOLOGY),
        (1, 1, 1, 0, Status.CLIMATOLOGY),
        (1, 0, 9, 0, Status.CLIMATOLOGY),
    ],
)
def test_the_guard_keeps_a_share_and_doubts_the_rest(trust, shelf, strangeness, age, status):
    depth, guard = np.array([0.0, 60, 1000]), Guard()
    calibration = replace(Calibration(), gain=0.9, spread=[1.1, 1.2, 1.3])
    departure = np.random.default_rng(0).normal(size=(3, 4)).astype(np.float32)
    history, variability, response = np.array([[1500, 1490, 1480], [3, 2, 1], [2, 1, 0]])
    prior = {"history": history, "variability": variability, "response": response, "deep": [1500]}
    prior |= {"trust": [trust], "shelf": [shelf], "strangeness": [strangeness], "sst_age": [age]}
    prior |= {"available": [1], "sst_usable": [1]}
    prior = {name: np.array([values], np.float32) for name, values in prior.items()}
    found = Decoder(depth, "compact", calibration).call(departure[None], prior)

    far = max(1 - trust / guard.full_trust, shelf, 0)
    kept_far = np.interp(np.exp(-depth / 60), [0, 1], [guard.kept_far, guard.kept_far_at_surface])
    believed = np.interp(strangeness, [guard.doubted, guard.ignored], [1, 0])
    correction = departure[:, 0] * variability + response
    applied = 0.9 * believed * (1 - far + far * kept_far) * correction
    own = np.hypot(0.03 + 0.3 * np.exp(departure[:, 1]), np.hypot(*departure[:, 2:].T))
    wider = (1 + guard.wider_far * far + guard.wider_on_shelf * shelf) * np.array([1.1, 1.2, 1.3])
    spread = np.hypot(own * variability * wider, correction - applied)
    np.testing.assert_allclose(found["sound_speed"][0], history + applied, atol=1e-3)
    np.testing.assert_allclose(found["sound_speed_std"][0], spread, atol=1e-3)
    np.testing.assert_array_equal(found["history"][0], history)
    assert found["status"][0] == status


@pytest.mark.parametrize("stored", [None, RELEASED / "box-1.keras"])
def test_changing_a_table_moves_those_cells_by_that_much_and_no_others(stored):
    table = stages(load_keras(stored) if stored else built_in())[0].tables["mean"]
    change = np.zeros((*table.codes.shape[:2], table.channels["annual"]), np.float32)
    change[5, 6] = 3 * np.exp(-np.arange(change.shape[2]) / 12)
    after = table.changed({"annual": change})
    assert np.argwhere((after.codes != table.codes).any(2)).tolist() == [[5, 6]]
    new, old = (t.decoded(t.codes[5, 6]) for t in (after, table))
    np.testing.assert_allclose(new["annual"] - old["annual"], change[5, 6], atol=0.6)
    assert new["trust"] == old["trust"]
