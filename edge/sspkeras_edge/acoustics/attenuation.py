"""The sound that seawater absorbs, by Francois and Garrison (1982, JASA 72, 1879-1890)."""

from typing import Any

import numpy as np

from sspkeras_edge.acoustics.column import check_depths
from sspkeras_edge.errors import InputError
from sspkeras_edge.inference import extended
from sspkeras_edge.profile import Profile

FREQUENCY_RANGE = (200.0, 1e6)  # Hz: where the equation holds
USUAL_PH = 8.0
# Pure water's term, as polynomials in temperature: up to 20 Celsius, and above.
_COLD, _WARM = [-1.5e-8, 9.11e-7, -2.59e-5, 4.937e-4], [-6.5e-10, 1.45e-7, -1.146e-5, 3.964e-4]


def francois_garrison(
    frequency: Any, *, temperature: Any, salinity: Any, depth: Any, ph: Any = USUAL_PH
) -> Any:
    """The absorption of sound in seawater, in dB/km. The arguments broadcast.

    Parameters
    ----------
    frequency : array_like
        Hz, from 200 to 1,000,000.
    temperature, salinity : array_like
        In-situ degrees Celsius, and practical salinity.
    depth : array_like
        Metres.
    ph : array_like
        It matters below about 10 kHz. The ocean's is 7.6 to 8.3.

    Examples
    --------
    >>> print(francois_garrison(50_000, temperature=27, salinity=35, depth=10, ph=8.1).round(2))
    10.71
    """
    low, high = FREQUENCY_RANGE
    frequency, temperature, salinity, depth, ph = (
        np.asarray(value, float) for value in (frequency, temperature, salinity, depth, ph)
    )
    if not np.all((low <= frequency) & (frequency <= high)):
        raise InputError(f"the frequency is in Hz, not kHz, and from {low:g} to {high:,.0f}")
    squared = (frequency / 1000) ** 2
    # The equation was fitted with this speed and this zero.
    speed, kelvin = 1412 + 3.21 * temperature + 1.19 * salinity + 0.0167 * depth, temperature + 273

    def relaxation(strength: Any, kilohertz: Any) -> Any:
        return strength / speed * kilohertz * squared / (kilohertz**2 + squared)

    boric_acid = relaxation(
        8.86 * 10 ** (0.78 * ph - 5), 2.8 * np.sqrt(salinity / 35) * 10 ** (4 - 1245 / kelvin)
    )
    magnesium_sulphate = relaxation(
        21.44 * salinity * (1 + 0.025 * temperature) * (1 - 1.37e-4 * depth + 6.2e-9 * depth**2),
        8.17 * 10 ** (8 - 1990 / kelvin) / (1 + 0.0018 * (salinity - 35)),
    )
    cold, warm = np.polyval(_COLD, temperature), np.polyval(_WARM, temperature)
    pure_water = np.where(temperature <= 20, cold, warm) * (
        1 - 3.83e-5 * depth + 4.9e-10 * depth**2
    )
    return boric_acid + magnesium_sulphate + pure_water * squared


def absorption(
    profile: Profile,
    frequency: float,
    between: tuple[float, float] | None = None,
    *,
    ph: float = USUAL_PH,
) -> Any:
    """An estimate's absorption in dB/km: at each of its depths, or the mean between two.

    Parameters
    ----------
    profile : Profile
        The estimate. It is extended below its last level as needed.
    frequency, ph : float
        As for `francois_garrison`: the first is in Hz.
    between : tuple of float, optional
        Metres, in either order. Give one depth twice for the value there.

    Examples
    --------
    >>> from sspkeras_edge import Estimator
    >>> profile = Estimator().estimate(-20.3, 80.4, "2026-02-01", sst=27.0)
    >>> round(absorption(profile, 12_000, (0, 4000)), 1)
    1.2
    """
    if between is None:
        water = {name: getattr(profile, name) for name in ("temperature", "salinity", "depth")}
        return francois_garrison(frequency, **water, ph=ph)
    check_depths(None, *between)
    top, bottom = sorted(between)
    column = extended(profile, max(bottom, 1))
    depth = np.append(top, column.depth[(column.depth > top) & (column.depth <= bottom)])
    local = np.interp(depth, column.depth, absorption(column, frequency, ph=ph))
    if len(depth) == 1:
        return float(local[0])
    return float(np.diff(depth) @ (local[1:] + local[:-1]) / 2 / (depth[-1] - top))
