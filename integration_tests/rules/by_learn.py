"""Reads predictions as JSON, and prints scikit-learn's and fairlearn's figures. It runs in .venvs/learn."""

import json
import sys

from fairlearn import metrics as fair
from sklearn import metrics

rows = json.load(sys.stdin)
label, guess, by = rows["label"], rows["guess"], {"sensitive_features": rows["by"]}
figures = {
    "accuracy": metrics.accuracy_score(label, guess),
    "precision": metrics.precision_score(label, guess),
    "recall": metrics.recall_score(label, guess),
    "f1": metrics.f1_score(label, guess),
    "mean_absolute_error": metrics.mean_absolute_error(label, rows["score"]),
    "statistical_parity": fair.demographic_parity_difference(label, guess, **by),
    "equal_opportunity": fair.true_positive_rate_difference(label, guess, **by),
    "predictive_equality": fair.false_positive_rate_difference(label, guess, **by),
}
print(json.dumps({name: float(figure) for name, figure in figures.items()}))
