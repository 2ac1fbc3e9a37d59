"""With several inputs, fits from different starts err differently, so their mean, one wider network, errs less."""

import numpy as np

from cauchynet.train.lm.candidate import Candidate
from cauchynet.train.lm.engine import K
from cauchynet.train.lm.search import Search

LEAST_GAIN = K("EG", 0.01)  # the share of the error that another member must remove
MOST_MEMBERS = int(K("EM", 5))


def ensemble(search: Search, most_units: int) -> list[Candidate]:
    """The search's best candidate, and the further fits of its width that lower the error on rows left out."""
    best = search.best
    members, refusals = [best], 0
    while best.hidden and len(members) < MOST_MEMBERS and best.hidden * (len(members) + 1) <= most_units:
        search.goal.report(f"{best.hidden * len(members)} units")
        (another,) = search.try_out([search.fresh(best.hidden)], steps=int(K("ES", 48)))
        if not np.isfinite(another.evidence):
            break
        if _error(search, [*members, another]) < (1 - LEAST_GAIN) * _error(search, members):
            members.append(another)
        elif (refusals := refusals + 1) == 2:
            break
    return members


def _error(search: Search, members: list[Candidate]) -> float:
    residuals = np.mean([search.left_out(member) for member in members], axis=0)
    return float(np.exp(np.log(search.rows.mean_square(residuals) + search.goal.noise_floor).mean() / 2))
