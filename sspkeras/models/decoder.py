"""From the core's scaled departure to m/s, with the guard and the status."""

from dataclasses import asdict, dataclass, field
from typing import Any, Self

import keras
import numpy as np
import tensorflow as tf

from sspkeras.fusion.affine import Columns, Named, affine, affine_parts, floats
from sspkeras.fusion.layer import Tensors
from sspkeras.models.loss import ERROR_UNITS, independent_error
from sspkeras.models.surface import Surface
from sspkeras_edge.inference import STALE_DAYS
from sspkeras_edge.profile import Reason, Status


@dataclass(frozen=True)
class Guard:
    """How much of the network's correction is believed. A model stores its own."""

    full_trust: float = 0.6  # format 1 checked no water, and guarded where trust was below this
    kept_far: float = 0.48  # of the correction, in unchecked water
    kept_far_at_surface: float = 0.9  # more, since SST measures the surface almost directly
    surface_layer: float = 60.0  # metres
    wider_far: float = 0.25  # shares of the spread that are added
    wider_on_shelf: float = 0.75
    doubted: float = 4.5  # an anomaly of this many local standard deviations starts to be doubted
    ignored: float = 7.5
    least_believed: float = 0.4  # of the correction below the mixed layer, even then
    # In enclosed waters: m/s at the surface, the metres over which that fades, m/s at any depth,
    # the depth of a sill, and the most m/s that the water behind it may add.
    enclosed: tuple[float, ...] = 10.0, 15.0, 5.0, 100.0, 15.0
    stale_days: float = STALE_DAYS
    unlabelled_fade: float = 500.0  # metres over which the correction fades below the last label
    error_units: tuple[float, float] = ERROR_UNITS


@dataclass(frozen=True)
class Calibration:
    """What validation found. The lists are by level, and empty ones change nothing."""

    labelled: int = 0  # how many levels had labels; 0 is all
    gain: float = 1.0  # on the correction
    spread: list[float] = field(default_factory=list)  # factors on the spread
    far_spread: list[float] = field(default_factory=list)  # more, in unchecked water


_SETTINGS = {"calibration": Calibration, "guard": Guard, "surface": Surface}


@keras.saving.register_keras_serializable("sspkeras")
class Decoder(keras.layers.Layer):
    def __init__(
        self,
        depth: np.ndarray,
        architecture: str,
        calibration: Calibration | None = None,
        guard: Guard | None = None,
        surface: Surface | None = None,
    ) -> None:
        super().__init__(name="decoder", dtype="float32")
        self.depth, self.architecture = floats(depth), architecture
        self.calibration, self.guard = calibration or Calibration(), guard or Guard()
        self.surface = surface or Surface()

    def get_config(self) -> dict[str, Any]:
        settings = {name: asdict(getattr(self, name)) for name in _SETTINGS}
        return {"depth": self.depth.tolist(), "architecture": self.architecture} | settings

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        settings = (kind(**config[name]) for name, kind in _SETTINGS.items())
        return cls(config["depth"], config["architecture"], *settings)

    def call(self, departure: tf.Tensor, prior: Tensors) -> Tensors:
        # Fusion made (batch, 1, n) rows. Going back to that shape costs an exported graph nothing.
        prior = {name: tf.expand_dims(x, 1) for name, x in prior.items()}
        knows_water = "salinity" in prior  # which a model of format 1 does not
        correction, independent, factors = self._in_metres_a_second(departure, prior)
        kept, kept_at_depth, wider = self._for_place(prior)
        credible = self._credible(prior["strangeness"])
        believed = least_credible = tf.reduce_min(credible, 2, keepdims=True)
        if knows_water:  # however strange the SST, the mixed layer follows it
            believed = tf.maximum(believed, self.guard.least_believed)
            believed += (1 - believed) * prior["mixed_layer"]
            wider *= tf.exp(prior["log_spread"])
        applied = believed * (
            self._kept(correction, kept, prior) if knows_water else kept * correction
        )
        # What the guard removes might have been right, so it joins the uncertainty.
        speed, doubt, more = prior["history"] + applied, correction - applied, {}
        factors = tf.concat([factors * wider, doubt], 1)
        if knows_water:
            more["salinity"] = self.surface.salinity(prior)
            observed = self.surface.sound_speed(prior, more["salinity"])
            # The mixed layer trades the surface's estimate, and its errors, for the observation's.
            held = prior["sst_sharpness"] * prior["mixed_layer"]
            speed += held * (observed - speed[:, :, :1])
            speed = tf.maximum(speed, self.surface.slowest(more["salinity"], self.depth))
            own = held * self.surface.spread(prior) + self._unknown_water(prior)
            factors = tf.concat([factors - held * factors[:, :, :1], own], 1)
            independent *= 1 - held * floats(np.exp(-self.depth / self.guard.surface_layer))
        squares = tf.square(tf.concat([factors, independent * wider], 1))
        rows = {
            "sound_speed": speed,
            "sound_speed_std": tf.sqrt(tf.reduce_sum(squares, 1, keepdims=True)),
            "deep_sound_speed": prior["deep"],
            "history": prior["history"],
            **more,
        }

        familiar = prior["checked"] - prior["enclosed"] if knows_water else kept_at_depth
        vouched = tf.minimum(prior["sst_usable"], least_credible * familiar) >= 0.5
        stale, available = prior["sst_age"] > self.guard.stale_days, prior["available"] > 0.5
        status = tf.where(stale, float(Status.STALE), float(Status.OK))
        status = tf.where(vouched, status, float(Status.CLIMATOLOGY))
        status = tf.where(available, status, float(Status.UNAVAILABLE))
        # Chosen, not added: some kernels turn a NaN into a number as they clamp a sum.
        return {
            **{name: tf.squeeze(tf.where(available, x, np.nan), 1) for name, x in rows.items()},
            "covariance_factors": tf.where(available, tf.transpose(factors, (0, 2, 1)), np.nan),
            "status": tf.cast(tf.reshape(status, (-1,)), tf.int32),
            **(self._about_the_place(prior, credible, available) if knows_water else {}),
        }

    def _in_metres_a_second(self, departure: tf.Tensor, prior: Tensors) -> list[tf.Tensor]:
        """(batch, n, depth): the correction, the independent error and the error's factors."""
        variability, levels = prior["variability"], len(self.depth)
        departure = tf.transpose(departure, (0, 2, 1))
        # Below the deepest label the network was never corrected: its last level fades out instead.
        source = np.minimum(np.arange(levels), (self.calibration.labelled or levels) - 1)
        learnt = np.exp((self.depth[source] - self.depth) / self.guard.unlabelled_fade)
        if source[-1] < levels - 1:
            departure = tf.gather(departure, source, axis=2) * learnt
        if self.architecture == "paper":  # it gives no covariance, so the EOFs stand in
            eofs = tf.reshape(prior["eofs"], (-1, prior["eofs"].shape[2] // levels, levels))
            return [departure * variability, self.guard.error_units[1] * variability, eofs]
        correction, raw, factors = tf.split(departure, [1, 1, departure.shape[1] - 2], 1)
        independent = independent_error(raw, self.guard.error_units) * learnt
        independent += np.sqrt(1 - learnt**2)
        correction = correction * variability + prior["response"]
        return [correction, independent * variability, factors * variability]

    def _for_place(self, prior: Tensors) -> list[tf.Tensor]:
        """The share of the correction kept, by level and at depth, and the factor on the spread."""
        guard, gain = self.guard, self.calibration.gain
        spread, far_spread = (
            np.array(factors or np.ones(len(self.depth)))
            for factors in (self.calibration.spread, self.calibration.far_spread)
        )
        shallow = np.exp(-self.depth / guard.surface_layer)
        kept_far = guard.kept_far + (guard.kept_far_at_surface - guard.kept_far) * shallow
        wider_far = (1 + guard.wider_far) * far_spread - 1

        def shares(far: np.ndarray, shelf: np.ndarray) -> list[np.ndarray]:
            kept = [gain * (1 - far * (1 - share)) for share in (kept_far, guard.kept_far)]
            return [*kept, (1 + wider_far * far + guard.wider_on_shelf * shelf) * spread]

        if "checked" in prior:  # a float nearby is not enough: validation must vouch for the place
            far = 1 - prior["checked"]
            return affine_parts(shares, far, prior["shelf"] * far)
        far = affine(lambda trust: [1 - trust / guard.full_trust], prior["trust"])
        return affine_parts(shares, tf.maximum(far, prior["shelf"]), prior["shelf"])

    def _kept(self, correction: tf.Tensor, share: tf.Tensor, prior: Tensors) -> tf.Tensor:
        """The linear response to a field holds in any water. The network's own part may not, and
        with no field to go on, it is mere prejudice unless it was checked."""
        has_field = tf.maximum(prior["sst_is_field"], prior["sea_level_usable"])
        own_share = share * tf.maximum(has_field, prior["checked"])
        if self.architecture == "paper":  # it has no linear part
            return own_share * correction
        linear_share = share + has_field * (self.calibration.gain - share)
        return own_share * (correction - prior["response"]) + linear_share * prior["response"]

    def _credible(self, strangeness: tf.Tensor) -> tf.Tensor:
        """(batch, 1, 2): by field, 1 until its anomaly is doubted, and 0 once it is ignored."""
        ignored, span = self.guard.ignored, self.guard.ignored - self.guard.doubted
        return tf.minimum(tf.nn.relu(affine(lambda x: [(ignored - x) / span], strangeness)), 1)

    def _unknown_water(self, prior: Tensors) -> tf.Tensor:
        """In an enclosed water, rivers may freshen the top, and a sill keep shallow water below."""
        fresh, metres, everywhere, sill, most = self.guard.enclosed
        level = int(np.abs(self.depth - sill).argmin())
        trapped = tf.abs(prior["water"] - prior["water"][:, :, level : level + 1])
        usual = floats(everywhere + fresh * np.exp(-self.depth / metres))
        return prior["enclosed"] * (
            usual + tf.minimum(trapped * floats(0.7 * (self.depth > sill)), most)
        )

    def _about_the_place(
        self, prior: Tensors, credible: tf.Tensor, available: tf.Tensor
    ) -> Tensors:
        def margins(known: Columns) -> Columns:
            """Each is positive where its reason holds."""
            return {
                "NO_SST": 0.5 - known["sst_usable"],
                "OLD_SST": known["sst_age"] - self.guard.stale_days,
                "SST_IGNORED": 0.5 - known["sst_credible"],
                "SHELF": known["shelf"] - 0.5,
                "UNTESTED": 0.5 - known["checked"],
                "ENCLOSED": known["enclosed"] - 0.5,
                "SEA_LEVEL_IGNORED": known["sea_level_ignored"] - 0.5,
            }

        heeded = prior["sea_level_usable"] * credible[:, :, 1:]
        known = {name: prior[name] for name in ("sst_usable", "shelf", "checked", "enclosed")} | {
            "sst_age": prior["sst_age"] * tf.minimum(2 * prior["sst_usable"], 1),
            "sst_credible": credible[:, :, :1],
            "sea_level_ignored": tf.minimum(prior["sea_level_given"], 1) - heeded,
        }
        holding = Named(tf.concat(list(known.values()), 2), list(known)).mapped(margins)
        bits = floats([Reason[name] for name in holding.names])
        reasons = tf.reduce_sum(tf.where(available & (holding.tensor > 0), bits, 0.0), 2)
        numbers = {
            "seabed": tf.where(available, tf.exp(prior["log_depth"]), np.nan),
            "mean_topography": tf.where(prior["sea_level_fitted"] > 0, prior["topography"], np.nan),
            "reasons": tf.cast(reasons, tf.int32),
        }
        return {name: tf.reshape(x, (-1,)) for name, x in numbers.items()}
