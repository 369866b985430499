"""AR(1) residuals: each row less its share of the one before has independent errors."""

from dataclasses import dataclass, replace

import numpy as np

from batten.design.frame import Frame, concatenate
from batten.formula import Variable


@dataclass(frozen=True)
class Serial:
    rho: float
    series: Variable | None = None  # the correlation starts afresh wherever this changes

    def last_row(self, carried: Frame | None, frame: Frame) -> Frame | None:
        return frame.between(frame.size - 1, frame.size) if frame.size else carried

    def linked(self, previous: Frame | None, frame: Frame) -> Frame:
        """The frame with the row before it in front, its `lag`, and the weights of innovations."""
        if not frame.size:
            return frame
        both = concatenate([previous or frame.between(0, 1), frame])
        follows = np.ones(frame.size, bool)
        if self.series is not None:
            follows = np.diff(both.codes(self.series)) == 0
        follows[0] &= previous is not None
        rho, (_, weights) = self.rho * follows, both.response()
        lag = rho * np.sqrt(weights[:-1] / weights[1:])
        return replace(both, lag=lag, weights=weights / np.append(1, 1 - rho**2))
