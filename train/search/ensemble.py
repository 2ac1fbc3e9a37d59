"""With several inputs, fits from different starts err differently, so their mean, one wider network, errs less."""

import numpy as np

from cauchynet.train import tuning
from cauchynet.train.search.moves import grown
from cauchynet.train.search.width import Search
from cauchynet.train.solver.candidate import Candidate


def ensemble(search: Search) -> list[Candidate]:
    """The search's best candidate, with as many independent fits as lower the error on rows left out."""
    best, goal = search.best, search.goal
    if not best.hidden or search.is_done(best):
        return [best]
    load = best.determined / search.rows.y.size
    hidden = min(
        round(best.hidden * float(np.clip(tuning.MOST_LOAD / max(load, 1e-9), 1, tuning.MEMBER_WIDTH))), goal.widest
    )
    if load > tuning.HEAVY_LOAD and goal.most_units >= 3 * hidden and best.noise.min() > tuning.NEARLY_EXACT:
        return _peers(search, hidden, min(tuning.PEERS, goal.most_units // hidden))
    members, refusals = [best], 0
    for count in range(2, min(tuning.MOST_MEMBERS, max(2, int(tuning.MOST_MEMBER_WORK / search.work(hidden)))) + 1):
        if sum(member.hidden for member in members) + hidden > goal.most_units or refusals == 2:
            break
        goal.report(f"fit {count}, of {hidden} units")
        (another,) = _climbed(search, hidden, 1)
        if _error(search, [*members, another]) < (1 - tuning.MEMBER_GAIN) * _error(search, members):
            members.append(another)
        else:  # one more try, unless the two fits agree, so that no mean of them could gain
            refusals += 1 if _differs(search, members, another) else 2 - refusals
    return members


def _peers(search: Search, hidden: int, count: int) -> list[Candidate]:
    """Independent fits, less the failures. The search's best is not among them: it won partly by fitting noise."""
    fits = _climbed(search, hidden, count)
    errors = np.array([_error(search, [fit]) for fit in fits])
    return [fit for fit, error in zip(fits, errors, strict=True) if error <= 1.4 * np.median(errors)]


def _differs(search: Search, members: list[Candidate], another: Candidate) -> bool:
    apart = np.mean([search.left_out(member) for member in members], axis=0) - search.left_out(another)
    return bool(np.sqrt(search.rows.mean_square(apart)).mean() > 0.4 * _error(search, members))


def _climbed(search: Search, hidden: int, count: int) -> list[Candidate]:
    """New fits, grown in stages: that finds narrow features which a start at full width misses."""
    first, *later = sorted({max(1, round(share * hidden)) for share in (0.3, 0.6, 1)})
    fits = search.refined([search.fresh(first) for _ in range(count)], tuning.MEMBER_STEPS)
    for width in later:
        fits = search.refined(
            [grown(search.rows, fit, width - fit.hidden, search.rng) for fit in fits], tuning.MEMBER_STEPS
        )
    return fits


def _error(search: Search, members: list[Candidate]) -> float:
    residuals = np.mean([search.left_out(member) for member in members], axis=0)
    return float(np.exp(np.log(search.rows.mean_square(residuals) + search.goal.noise_floor).mean() / 2))
