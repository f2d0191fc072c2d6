"""Principal components of standardised features."""

import numpy as np


def principal_components(values: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each component's share of the variance, falling, and a row with its unit eigenvector.

    scikit-learn's PCA takes no weights. A missing value counts as the mean.
    """
    present = ~np.isnan(values)
    means = weights @ np.where(present, values, 0) / (weights @ present)
    centred = np.where(present, values - means, 0)
    covariance = (centred.T * weights) @ centred
    spreads = np.sqrt(np.diag(covariance).clip(min=np.finfo(float).tiny))
    variances, vectors = np.linalg.eigh(covariance / np.outer(spreads, spreads))
    variances, vectors = variances[::-1].clip(min=0), vectors.T[::-1]
    largest = np.take_along_axis(vectors, abs(vectors).argmax(axis=1)[:, None], axis=1)
    return variances / variances.sum(), vectors * np.sign(largest)
