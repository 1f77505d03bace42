"""A cropped model reads the same numbers as the global one, and none outside its box."""

import numpy as np
import pytest

from export_samples import built_in
from sspkeras.fusion.features import FeatureSet
from sspkeras.fusion.layer import Fusion
from sspkeras.fusion.probes import draw_inputs
from sspkeras.models.graph import stages
from sspkeras_edge.geo import Box, wrap_longitude

BOXES = {
    "whole degrees": Box(30, 40, 150, 160),
    "half degrees": Box(-40.5, -31.5, 1.5, 22.5),
    "awkward fractions": Box(34.1, 41.49, -74.51, -60.3),
    "across the date line": Box(-10, 10, 170, -170),
    "up to the date line": Box(0, 9, 171, 180),
    "east of 180": Box(10, 20, 200, 215),
    "across Greenwich from the west": Box(-20, -10, 350, 5),
    "west of -180": Box(10, 20, -200, -190),
    "north pole": Box(80, 90, -20, 20),
    "south pole": Box(-90, -60, -60, -20),
    "a whole belt": Box(-60, -50, -180, 180),
    "nearly a belt": Box(-60, -50, 10, 7),
    "one point": Box(20, 20, 160, 160),
}


def fused(tables, architecture, latitude, longitude):
    inputs = draw_inputs(stages(built_in())[0].tables, len(latitude), seed=3)
    inputs |= {"latitude": np.float32(latitude), "longitude": np.float32(longitude)}
    features, prior = Fusion([tables], FeatureSet(architecture)).call(inputs)
    return {name: x.numpy() for name, x in (features | prior).items()}


@pytest.mark.parametrize("architecture", ["compact", "paper"])
@pytest.mark.parametrize("box", BOXES.values(), ids=list(BOXES))
def test_inside_and_on_the_edges_it_is_the_global_model(box, architecture):
    tables = stages(built_in())[0].tables
    north, east = np.meshgrid(np.linspace(box.south, box.north, 12), np.linspace(0, box.width, 12))
    place = north.ravel(), wrap_longitude(box.west + east.ravel())
    found, whole = (fused(t, architecture, *place) for t in (tables.cropped(box), tables))
    assert whole["available"].any()
    for name in whole:
        np.testing.assert_allclose(found[name], whole[name], rtol=0, atol=0.005, err_msg=name)


@pytest.mark.parametrize("box", BOXES.values(), ids=list(BOXES))
def test_just_outside_and_far_outside_are_unavailable(box):
    tables, middle = stages(built_in())[0].tables, (box.south + box.north) / 2
    places = [(box.south - 0.001, box.west), (box.north + 0.001, box.west), (-middle + 1, box.west)]
    if box.width < 360:
        beyond = [-0.001, box.width + 0.001, 180 + box.width / 2]
        places += [(middle, wrap_longitude(box.west + east)) for east in beyond]
    places = [place for place in places if not box.contains(*place)]
    found = fused(tables.cropped(box), "compact", *zip(*places, strict=True))
    assert len(places) >= 2
    assert not found["available"].any()
    assert all(np.isfinite(values).all() for values in found.values())


def test_longitudes_a_turn_apart_are_one_place():
    tables = stages(built_in())[0].tables
    for kept in (tables, tables.cropped(BOXES["east of 180"])):
        east, west = (fused(kept, "compact", [15.25], [x]) for x in (205.25, -154.75))
        assert east["available"].all()
        np.testing.assert_allclose(east["column"], west["column"], atol=1e-3)
