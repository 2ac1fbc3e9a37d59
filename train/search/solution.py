"""A finished search, and the model that it stands for."""

from dataclasses import dataclass

import numpy as np

from cauchynet.runtime import Model
from cauchynet.runtime.arrays import Floats, Mask
from cauchynet.runtime.provenance import WidthScores
from cauchynet.train.data.samples import Samples
from cauchynet.train.data.scaling import Scaling, scaled, unscaled
from cauchynet.train.search.distillation import Copy
from cauchynet.train.search.ranges import DOUBTS, with_ranges
from cauchynet.train.search.width import Search
from cauchynet.train.solver.candidate import Candidate
from cauchynet.train.solver.levenberg_marquardt import posterior_variance

SURE = 5.0  # standard deviations


@dataclass(frozen=True)
class Solution:
    """The mean of ``members`` is the model."""

    scaling: Scaling
    search: Search
    members: list[Candidate]
    copy: Copy | None = None  # if that is what the one member is

    def model(self) -> Model:
        """With its margins and bounds. A curve has been checked between its rows, so it is trusted everywhere."""
        if (copy := self.copy) and copy.teachers:
            model, active = self.scaling.model(self.members), self.scaling.active
            return with_ranges(model, self.scaling.samples.x, lambda z: copy.uncertainty(z.T[active]).T / DOUBTS)
        is_trusted = self.search.is_curve or not self.members[0].hidden
        # With more than a parameter for every other row, the posterior is surer than it has reason to be.
        is_short = not is_trusted and 2 * self.members[0].determined > self.search.rows.y.size
        model, doubt = self.scaling.model(self.members), None if is_trusted else self._doubt
        return with_ranges(model, self.scaling.samples.x, doubt, most_excess=0.25 if is_short else 1.0)

    def sizes(self) -> tuple[WidthScores, ...]:
        """The error on the fitted rows of the best candidate of each width."""
        options = {hidden: [candidate] for hidden, candidate in self.search.frontier.items()}
        options[sum(member.hidden for member in self.members)] = self.members
        each = 2 * (len(self.scaling.inputs) + len(self.scaling.outputs))
        scores = {h: self.scaling.scores(options[h]) for h in sorted(options)}
        return tuple(WidthScores(one.rmse, one.max_error, h, h * each) for h, one in scores.items())

    def is_sure_against(self, others: Samples) -> Mask:
        """Whether each of these rows is further from the fit than the fit's own doubt there could explain."""
        if not self.members[0].hidden or not len(others):
            return np.ones(len(others), bool)
        z = np.nan_to_num(scaled(self.scaling.inputs, others.x)).clip(-1, 1)
        t = self.scaling.model(self.members).core.evaluate(z)
        reach = SURE * np.sqrt(self._doubt(z) ** 2 + self.members[0].noise)
        low, high = (unscaled(self.scaling.outputs, t + sign * reach) for sign in (-1, 1))
        return np.asarray(((others.y < low) | (others.y > high)).any(axis=1))

    def _doubt(self, z: Floats) -> Floats:
        z = np.ascontiguousarray(z.T[self.scaling.active])
        among = np.var([member.predict(z) for member in self.members], axis=0)
        return np.asarray(np.sqrt(posterior_variance(self.search.rows, self.members[0], z) + among).T)
