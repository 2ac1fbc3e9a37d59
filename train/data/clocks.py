"""Local timestamps, whose clocks skip an hour in spring and repeat one in autumn."""

from __future__ import annotations

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cauchynet.runtime.errors import CauchyNetError
from cauchynet.train.data.steps import JITTER, Step

# One zone for each of the common rules; all of North America skips the same local hour.
_ZONES = (
    "Europe/Berlin",
    "America/New_York",
    "Europe/London",
    "Europe/Helsinki",
    "Australia/Sydney",
    "Pacific/Auckland",
)
_ROWS_PER_SKIP = 500  # where single hours go missing more often, one may fall on a clock change by chance


def in_zone(times: pd.Index, ids: pd.Index | None, timezone: str) -> pd.Index:
    if not isinstance(times, pd.DatetimeIndex):
        raise CauchyNetError("a time zone needs timestamps, but the times are plain numbers")
    try:
        zone = pd.Timestamp(0, tz=timezone).tz
    except (KeyError, ValueError, OSError) as error:
        raise CauchyNetError(f"unknown time zone {timezone!r}: use a name such as Europe/Berlin") from error
    if times.tz is not None:
        return times.tz_convert(zone)
    local = times.tz_localize(zone, ambiguous=_before_going_back(times, ids), nonexistent="NaT")
    for skipped in times[local.isna() & times.notna()][:1]:
        raise CauchyNetError(f"the clocks of {timezone} skipped {skipped}, so the times are not in that zone")
    return local


def _before_going_back(times: pd.DatetimeIndex, ids: pd.Index | None) -> NDArray[np.bool_]:
    """For a time that the clocks show twice, whether it is the first pass. The order of the rows tells."""
    moves = np.diff(times.asi8)
    order = slice(None, None, -1 if np.sum(moves < 0) > np.sum(moves > 0) else 1)
    rows = pd.DataFrame({"id": 0 if ids is None else ids, "time": times, "day": times.normalize()})[order]
    # A reading whose twin is absent belongs to the second pass if the time has already stepped back that day.
    back = rows.groupby(["id", "day"], dropna=False)["time"].diff().between(-pd.Timedelta(hours=1), pd.Timedelta(-1))
    has_gone_back = back.groupby([rows["id"], rows["day"]], dropna=False).cummax()
    second = rows.duplicated().where(rows.duplicated(keep=False), has_gone_back)
    return np.asarray(~second.to_numpy(bool)[order])


def zone_of_skipped_hour(times: pd.Index, step: Step) -> str | None:
    """A zone whose clocks explain why just one hour of a spring night is absent, if the other times fit it too."""
    if not isinstance(times, pd.DatetimeIndex) or times.tz is not None or (step.seconds or np.inf) > 3600:
        return None
    times, size = times.dropna().unique().sort_values(), pd.Timedelta(seconds=step.seconds)
    skips = np.flatnonzero(abs(times[1:] - times[:-1] - size - pd.Timedelta(hours=1)) <= JITTER * size)
    for zone in _ZONES if 0 < len(skips) <= max(len(times) / _ROWS_PER_SKIP, 1) else ():
        before, after = (_local(times[rows], zone) for rows in (skips, skips + 1))
        if np.any(after - before < 2 * size - JITTER * size) and not _local(times, zone).hasnans:
            return zone
    return None


def _local(times: pd.DatetimeIndex, zone: str) -> pd.DatetimeIndex:
    return times.tz_localize(zone, ambiguous="NaT", nonexistent="NaT")
