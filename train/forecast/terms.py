"""Choose a forecaster's window and terms, and the simple forecasts that those terms can express."""

import dataclasses

import numpy as np

from cauchynet.runtime.arrays import Array
from cauchynet.runtime.forecast.lags import MAX_WINDOW, Lags, Profile, Trend

MAX_SEASON = MAX_WINDOW // 2
MAX_SEASONS = 3
_KNOTS = 4
# The window's share of the history. The rest gives examples with a full window, and many series need less of it.
_LONE_SHARE, _PANEL_SHARE, _PANEL = 0.66, 0.8, 20
_MEDIAN_WINDOW = 90  # in a shorter one, a third is too little to show a slope
_PLAIN_LEVELS = (3, 4, 9, 14, 24, 48, 96)


def has_room(season: int, length: int) -> bool:
    """Whether a history shows enough of a second cycle to tell how well the first predicts it."""
    return length >= 1.5 * season + 2


def choose_lags(seasons: tuple[int, ...], count: int, length: int, horizon: int) -> Lags:
    """For `count` series of about `length` readings."""
    room = min(max(int(length * (_PANEL_SHARE if count >= _PANEL else _LONE_SHARE)), 4), MAX_WINDOW)
    reach = max(1, min(horizon, length // 3))
    return _seasonal(seasons, room, reach, horizon) if seasons else _plain(min(room, _PLAIN_LEVELS[-1]), reach)


def choose_knots(lags: Lags) -> Array:
    return np.unique(np.round(np.geomspace(1, lags.reach, _KNOTS)))


def _seasonal(seasons: tuple[int, ...], room: int, reach: int, horizon: int) -> Lags:
    short = seasons[0]
    recent = max(short, min(12, room // 2))
    profiles = []
    for season in seasons:
        cycles = max(1, min((room - recent) // season, 7 if season == short else 6))
        profiles.append(Profile(season, 1, widths=_distinct(1, short)))
        if season == short and cycles > 4:
            profiles.append(Profile(season, 3, trimmed=True, widths=_distinct(1, short)))
        if cycles > 1:
            trimmed = cycles > (4 if season == short else 2)
            profiles.append(Profile(season, cycles, trimmed, _distinct(1, 2, short // 4 + 1, short)))
    window = recent + max(profile.season * profile.cycles for profile in profiles)
    trends = [_long_trend(short, window, unit=short)]
    if horizon > short:
        trends += dict.fromkeys([dataclasses.replace(trends[0], season=short), Trend(short, short, short)])
    last = len(profiles) - 1
    first_misses, last_misses = _misses(profiles, 0), _misses(profiles, last)
    contrasts: list[tuple[int, ...]] = [(last_misses[0],), (last_misses[-1],)]
    if last:
        rival = max(index for index in range(last) if profiles[index].season == short)
        contrasts += [(rival, last), (first_misses[-1],)]
    # A lone season is often weak, and then the latest readings matter more.
    levels = _distinct(2, short) if len(seasons) > 1 else _distinct(2, min(3, short), min(6, short), short)
    return Lags(window, recent, reach, tuple(profiles), levels, tuple(trends), tuple(contrasts))


def _plain(window: int, reach: int) -> Lags:
    recent = min(12, window // 2)
    profiles = tuple(Profile(1, cycles) for cycles in _distinct(2, min(6, window - recent)))
    levels = _distinct(*(min(level, window) for level in _PLAIN_LEVELS))
    width = max(1, window // 8)
    trends = (_long_trend(width, window, unit=1), Trend(max(1, window // 24), max(2, window // 6)))
    return Lags(window, recent, reach, profiles, levels, trends, ((0,), (len(profiles) + len(levels) - 1,)))


def _long_trend(width: int, window: int, unit: int) -> Trend:
    """Over the whole window, by distances that are multiples of `unit`."""
    third = (window - width) // (3 * unit) * unit
    if window >= _MEDIAN_WINDOW and third:
        return Trend(width, third, median=True)
    return Trend(width, (window - width) // unit * unit)


def _distinct(*counts: int) -> tuple[int, ...]:
    return tuple(sorted(set(counts)))


def _misses(profiles: list[Profile] | tuple[Profile, ...], index: int) -> range:
    """Where one profile's misses stand among the terms."""
    start = len(profiles) + sum(len(profile.widths) for profile in profiles[:index])
    return range(start, start + len(profiles[index].widths))


def simple_forecasts(lags: Lags) -> Array:
    """[forecasts, terms]: the weights of the naive and seasonal naive forecasts, moving averages and their kin."""
    term = np.eye(lags.n_terms)
    first_trend = lags.n_terms - len(lags.trends)
    trend = term[first_trend]
    flat = [0 * trend, *term[first_trend - len(lags.levels) : first_trend]]
    forecasts: list[Array] = []
    for index, profile in enumerate(lags.profiles):
        repeats = [term[at] for at, one in enumerate(lags.trends, first_trend) if one.season == profile.season]
        (forecasts if profile.season > 1 else flat).append(term[index])
        for miss in _misses(lags.profiles, index):
            # Adding a profile's miss carries the trend on; the last two take half or all of it back.
            moved = term[index] + term[miss] + sum(repeats[:1])
            forecasts += [(term[index] + moved) / 2, moved, moved - trend / 2, moved - trend]
    return np.array(forecasts + [level + share * trend for level in flat for share in (0, 0.5, 1)])
