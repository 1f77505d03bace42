"""Imagined profiles: what an ensemble of teachers expects at places and times that no cast saw.

Casts are few, but satellite fields are plentiful. The teachers read sea level too, so a network
that learns from them finds how the pattern of SST alone betrays an eddy.
"""

from dataclasses import replace

import keras
import numpy as np
import tensorflow as tf

from sspkeras.config import Config
from sspkeras.dataset.matchups import Matchups
from sspkeras.fusion.layer import INPUT_SPECS, Fusion, Tensors
from sspkeras.models.loss import independent_error
from sspkeras.training.variation import make_daily

TEACHERS = 3
PER_MEASURED, MOST_IMAGINED = 40, 300_000
SCATTER = (1.0, 1.5)  # degrees north and east, around the measured profiles
WITH_READING, READING_SCATTER = 0.25, 0.6  # a share; Celsius, of one day about its month
_ROWS_AT_ONCE = 2000


def teacher_count(config: Config, training: Matchups) -> int:
    """By default none on a full grid, or with more profiles than they would imagine."""
    if config.network.architecture == "paper":
        return 0
    if config.training.teachers is not None:
        return config.training.teachers
    return 0 if training.gridded.mean() > 0.5 or len(training) > MOST_IMAGINED else TEACHERS


def imagine(
    fusion: Fusion, teachers: list[keras.Model], training: Matchups, seed: int
) -> Matchups | None:
    """Profiles drawn from the teachers' mean and covariance. None if the fields cover none."""
    random = np.random.default_rng(seed)
    matchups = _places(training, random)
    if not len(matchups):
        return None

    @tf.function(input_signature=[INPUT_SPECS, tf.TensorSpec((), tf.int32)], autograph=False)
    def ask(inputs: Tensors, turn: tf.Tensor) -> tuple[tf.Tensor, ...]:
        features, prior = fusion.call(inputs)
        answers, scale = [teacher(features) for teacher in teachers], prior["variability"]
        mean = sum(answer[:, :, 0] for answer in answers) / len(answers)
        # Factors mean nothing across networks, so the teachers take turns to give the scatter.
        one = tf.gather(answers, turn % len(answers))
        independent, factors = independent_error(one[:, :, 1]), one[:, :, 2:]
        expected = prior["history"] + prior["response"] + mean * scale
        return expected, independent * scale, factors * scale[:, :, None], prior["available"]

    expected, drawn = np.empty((2, len(matchups), len(matchups.depth)), np.float32)
    at_sea = np.empty(len(matchups), bool)
    for first in range(0, len(matchups), _ROWS_AT_ONCE):
        rows = slice(first, first + _ROWS_AT_ONCE)
        part = matchups[rows]
        sst = part.stencils("sst")
        warmer = random.normal(0, READING_SCATTER, len(part))
        warmer[(random.random(len(part)) > WITH_READING) | (sst.period <= 2)] = np.nan
        matchups.surface_temperature[rows] = sst.at(part.latitude, part.longitude) + warmer
        make_daily(sst, warmer, np.zeros(len(part)))
        answer = ask(part.inputs(sst), first // _ROWS_AT_ONCE)
        mean, independent, factors, available = (x.numpy() for x in answer)
        shared = factors @ random.standard_normal((len(part), factors.shape[2], 1), np.float32)
        expected[rows], at_sea[rows] = mean, available[:, 0] > 0
        drawn[rows] = (
            mean + shared[..., 0] + independent * random.standard_normal(mean.shape, np.float32)
        )
    drawn[:, np.isnan(training.sound_speed).all(0)] = np.nan  # the teachers never learnt these
    return replace(matchups, sound_speed=drawn, expected=expected)[at_sea]


def _places(training: Matchups, random: np.random.Generator) -> Matchups:
    """Near measured profiles, at any time that the fields cover up to the last of them."""
    assert training.sst
    count = min(PER_MEASURED * len(training), MOST_IMAGINED)
    unlabelled = replace(
        training,
        sound_speed=training.sound_speed[:, :0],
        platform=training.group,
        salinity=None,
        spot=None,
    )
    rarity = training.rarity()
    matchups = unlabelled[random.choice(len(training), count, p=rarity / rarity.sum())]
    periods = random.choice(np.flatnonzero(training.sst.start <= training.time.max()), count)
    start, end = training.sst.start[periods], training.sst.end[periods]
    matchups = replace(
        matchups,
        latitude=(matchups.latitude + random.normal(0, SCATTER[0], count)).clip(-90, 90),
        longitude=matchups.longitude + random.normal(0, SCATTER[1], count),
        time=start + (end - start) * random.random(count),
        gridded=np.zeros(count, bool),
    )
    return matchups[matchups.has_field("sst")]
