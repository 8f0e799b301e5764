"""A scorecard's regression on a pooled table, by scikit-learn and textbook formulas."""

import numpy as np
import pandas as pd
from scipy.stats import norm
from sklearn.linear_model import LogisticRegression


def regress(columns, labels, weights=None):
    """The `coefficients` table for these WOE columns, indexed by feature."""
    weights = np.ones(len(labels)) if weights is None else np.asarray(weights, float)
    fit = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-13)
    chances = fit.fit(columns, labels, weights).predict_proba(columns)[:, 1]
    design = np.column_stack([np.ones(len(labels)), columns])
    information = design.T * (weights * chances * (1 - chances)) @ design
    coefficients = np.append(fit.intercept_, fit.coef_)
    errors = np.sqrt(np.diag(np.linalg.inv(information)))
    covariances = np.atleast_2d(np.cov(columns.T, aweights=weights))
    return pd.DataFrame(
        {
            "coefficient": coefficients,
            "std_error": errors,
            "p_value": 2 * norm.sf(np.abs(coefficients / errors)),
            "vif": [np.nan, *(np.diag(np.linalg.inv(covariances)) * np.diag(covariances))],
        },
        index=pd.Index(["(intercept)", *columns], name="feature"),
    )
