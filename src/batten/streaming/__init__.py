"""Models of streams: each batch joins sums of a bounded size, and the one fitter solves them."""

from batten.streaming import stored  # noqa: F401  (it registers the classes that are saved)
from batten.streaming.state import StreamingSnapshot, StreamState
from batten.streaming.stream import PredictionResult, StreamingGAM

__all__ = ["PredictionResult", "StreamState", "StreamingGAM", "StreamingSnapshot"]
