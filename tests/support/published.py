"""A worked example whose figures were published before riskwatch was written."""

import pandas as pd
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler


def published_scores():
    """The training rows with their out-of-fold scores, and the test rows with the model's."""
    features, outcome = make_classification(
        n_samples=5000, n_features=12, n_informative=7, n_redundant=2, weights=[0.9, 0.1],
        class_sep=0.9, random_state=42,
    )  # fmt: skip
    train, test, y_train, y_test = train_test_split(
        features, outcome, test_size=0.25, stratify=outcome, random_state=42
    )
    model = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
    folds = StratifiedKFold(5, shuffle=True, random_state=42)
    out_of_fold = cross_val_predict(model, train, y_train, cv=folds, method="predict_proba")[:, 1]
    held_out = model.fit(train, y_train).predict_proba(test)[:, 1]
    return (
        pd.DataFrame({"score": out_of_fold, "outcome": y_train}),
        pd.DataFrame({"score": held_out, "outcome": y_test}),
    )
