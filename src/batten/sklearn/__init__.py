"""Estimators for scikit-learn's pipelines and searches. They need `batten[sklearn]`."""

from batten.sklearn.estimators import GAMClassifier, GAMRegressor

__all__ = ["GAMClassifier", "GAMRegressor"]
