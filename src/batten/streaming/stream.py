"""`StreamingGAM`: a changing name for a frozen state."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from numbers import Real
from os import PathLike
from typing import Any, NamedTuple, Self

from batten import storage
from batten.common import Array
from batten.data import open_source, serial_blas
from batten.design import weights_apart
from batten.families import Family, resolve
from batten.fitting import specify
from batten.model import GAM
from batten.streaming.admission import check_model
from batten.streaming.memory import Memory
from batten.streaming.state import Settings, StreamingSnapshot, StreamState, UnsolvedError


class PredictionResult(NamedTuple):
    """A stream's predictions.

    `values` is on the scale of the response. `se` belongs to `linear_predictor`, and is None
    unless it was asked for.
    """

    values: Array
    se: Array | None
    linear_predictor: Array


class StreamingGAM:
    """A generalized additive model that takes its rows in batches, in bounded memory.

    Later batches may widen a range or bring new levels. The stream holds up to 32,768 recent
    rows, and only sums over the rest.

    Parameters
    ----------
    formula, family, link, knots
        As in `gam`. The family is Gaussian if it is None.
    decay
        Each batch multiplies the weight of all earlier ones by this: above 0, and at most 1.
    smoothing_params
        One λ for each penalty, held fixed. Unset, they are estimated by REML.
    weights
        The name of a column of every batch.

    Examples
    --------
    >>> stream = StreamingGAM("y ~ s(x) + g", family="poisson")
    >>> for batch in batches:
    ...     stream.partial_fit(batch)
    >>> stream.solve().predict(new).values
    """

    _state: StreamState
    _model: GAM | None  # the state's, or one that was worked out on demand

    def __init__(
        self,
        formula: str | Sequence[str],
        *,
        family: str | Family | None = None,
        decay: float = 1.0,
        smoothing_params: Any = None,
        link: str | None = None,
        weights: str | None = None,
        knots: Mapping[Any, Any] | None = None,
    ) -> None:
        if not (isinstance(decay, Real) and 0 < decay <= 1):
            raise ValueError(f"decay must be above 0 and at most 1, such as 0.95, not {decay!r}.")
        if not isinstance(weights, str | None):
            raise ValueError("A stream's weights must be the name of a column of its batches.")
        given = specify(
            formula,
            None,
            resolve(family, link),
            weights=weights_apart(weights)[0],
            knots=knots,
            smoothing_params=smoothing_params,
        )
        check_model(given)
        own_knots = deepcopy(dict(given.options.knots))
        settings = Settings(
            given.formula.text, given.family, given.weights, own_knots, given.smoothing.held
        )
        self._become(StreamState(settings, Memory(float(decay))))

    @classmethod
    def from_state(cls, state: StreamState) -> Self:
        """A stream that carries on from another's `state`, as if it had never stopped."""
        return cls.__new__(cls)._become(state)  # noqa: SLF001

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).from_state, (self._state,)

    def __repr__(self) -> str:
        family, count = self.family.name, f"{self.n_obs:.10g}"
        return f"StreamingGAM({self.formula!r}, family={family!r}, n_obs={count})"

    def partial_fit(self, data: Any) -> Self:
        """Take in a batch, after scaling all earlier ones by `decay`.

        `data` is anything that `gam` takes, of any size. Rows with a missing value are left out,
        with a warning. A batch that raises an error changes nothing.
        """
        return self._become(self._state.with_batch(open_source(data)))

    def solve(self, *, reestimate_smoothing: bool = False) -> Self:
        """Fit the model to all batches so far, and add a snapshot to the history.

        Unless `reestimate_smoothing` is true, λ is kept once it rests on enough data. Fixed
        `smoothing_params` always win. Raises RuntimeError while there is too little data.
        """
        with serial_blas():
            return self._become(self._state.solved(bool(reestimate_smoothing)))

    def predict(self, new_data: Any, *, se: bool = False) -> PredictionResult:
        """Predict each row, with the standard errors of the linear predictor if `se` is true."""
        model = self.model
        link = model.predict(new_data, type="link", se=se)
        eta, errors = link if se else (link, None)
        values = model.family.response(eta.T.copy() if eta.ndim > 1 else eta[None].copy())
        return PredictionResult(values, errors, eta)

    def merge(self, other: "StreamingGAM") -> Self:
        """Add the batches of another stream of the same model, which is left as it is."""
        if not isinstance(other, StreamingGAM):
            raise TypeError(f"merge takes a StreamingGAM, not {type(other).__name__}.")
        if other is self:
            raise ValueError("Merging a stream with itself would count each row twice.")
        return self._become(self._state.merged(other.state))

    def reset(self) -> Self:
        """Forget the data, the solution and the history, and keep the arguments."""
        settings = replace(self._state.settings, names=None)
        return self._become(StreamState(settings, Memory(self.decay)))

    def should_refit(self, *, min_batches: int = 10) -> bool:
        """Whether at least this many batches have come since the last `solve`."""
        history = self._state.history
        return self.n_batches - (history[-1].n_batches if history else 0) >= min_batches

    def smoothing_history(self) -> list[StreamingSnapshot]:
        """A snapshot for each call of `solve`, oldest first."""
        return deepcopy(list(self._state.history))

    def summary(self) -> str:
        """The stream's settings and counts, and the size of its model. See also `model.summary`."""
        lines = {
            "Formula": self.formula if isinstance(self.formula, str) else "; ".join(self.formula),
            "Family": str(self.family),
            "Decay": f"{self.decay:g}",
            "Batches": str(self.n_batches),
            "Observations": f"{self.n_obs:.10g}",
        }
        if self.is_solved:
            model = self.model
            lines |= {"Family": str(model.family), "Total edf": f"{model.edf_total:.2f}"}
            lines |= {f"  {label}": f"{edf:.2f}" for label, edf in model.edf.items()}
            lines |= {"Scale": f"{model.scale:.6g}", "Deviance": f"{model.deviance:.6g}"}
        else:
            lines["Model"] = "not solved: too little data"
        lines["Snapshots"] = str(len(self._state.history))
        width = max(map(len, lines)) + 2
        return "\n".join(["StreamingGAM", *(f"{k + ':':<{width}}{v}" for k, v in lines.items())])

    def save(self, path: str | PathLike[str]) -> None:
        """Write the stream for `batten.load`. An old file is replaced only by a complete new one.

        The file holds the stream's recent rows, so that it can carry on as if never stopped.
        """
        storage.save(self._state, path)

    @property
    def state(self) -> StreamState:
        """All that the stream is, as frozen plain data."""
        return self._state

    @property
    def model(self) -> GAM:
        """The last solve's `GAM`, or before any solve that of all batches so far.

        Like all results, it raises RuntimeError while there is too little data.
        """
        if self._model is None:
            with serial_blas():
                self._model = self._state.solved(reestimate=True).model
        assert self._model is not None
        return self._model

    @property
    def coefficients(self) -> Array:
        """A copy of the model's coefficients."""
        return self.model.coefficients

    @property
    def smoothing_params(self) -> Array:
        """A copy of the model's λ, one for each penalty."""
        return self.model.smoothing_params

    @property
    def edf_total(self) -> float:
        """The model's effective degrees of freedom."""
        return self.model.edf_total

    @property
    def scale(self) -> float:
        """The model's dispersion: for a Gaussian, the residual variance."""
        return self.model.scale

    @property
    def formula(self) -> str | tuple[str, ...]:
        """The formula as it was given."""
        return self._state.settings.formula

    @property
    def family(self) -> Family:
        """The family as it was given. `model.family` has its estimated parameters."""
        return self._state.settings.family

    @property
    def decay(self) -> float:
        """What each batch multiplies the weight of earlier ones by."""
        return self._state.memory.decay

    @property
    def is_initialised(self) -> bool:
        """Whether any batch has come."""
        return self.n_batches > 0

    @property
    def is_solved(self) -> bool:
        """Whether there is a `model`: from `solve`, or from enough data to work one out."""
        try:
            return self.model is not None
        except UnsolvedError:
            return False

    @property
    def n_batches(self) -> int:
        """The number of batches so far, which does not decay."""
        return self._state.batches

    @property
    def n_obs(self) -> float:
        """The number of rows used so far, each counted as `decay` has left it."""
        return self._state.count

    def _become(self, state: StreamState) -> Self:
        self._state = state
        self._model = state.model
        return self
