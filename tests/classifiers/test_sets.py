"""Sets of events, their images, and principal components."""

import jax
import numpy as np
import pytest
from scipy.stats import norm
from sklearn.decomposition import PCA
from sklearn.preprocessing import scale

from bsmkit.classifiers.backend import keras
from bsmkit.classifiers.components import principal_components
from bsmkit.classifiers.image_layers import Convolutions, DenseOnHistogram
from bsmkit.classifiers.images import images, pixels
from bsmkit.classifiers.sets import Pool, auc_of_sets, without_negative_weights

RANGES = [(130, 2000), (-4, 4)]


def pool(weights, first=0):
    return Pool(first + np.arange(len(weights)), weights, weights)


def test_images_are_those_of_histogram2d_with_the_overflow_at_the_edge():
    rng = np.random.default_rng(0)
    x, y = 100 + rng.exponential(600, (30, 20)), rng.normal(0, 3, (30, 20))
    ours = images(pixels(x.ravel(), y.ravel(), 29, RANGES).reshape(30, 20), 29)
    for image, *own in zip(ours, x.clip(130, 2000), y.clip(-4, 4), strict=True):
        assert image == pytest.approx(np.histogram2d(*own, 29, RANGES)[0] / 20)


def test_the_image_layers_equal_keras_own_on_the_dense_image():
    rng = np.random.default_rng(0)
    sets = rng.integers(29**2, size=(5, 40))
    dense, layers = images(sets, 29)[..., None], keras.layers
    plain = [layers.ZeroPadding2D(((0, 3), (0, 3)))]
    for filters, stride in ((4, 2), (8, 1)):
        plain += [
            layers.Conv2D(filters, 3, stride, "same", activation="relu"),
            layers.MaxPooling2D(),
        ]
    plain += [layers.Permute((3, 1, 2)), layers.Flatten()]
    for ours, theirs in (
        (Convolutions(29, [4, 8]), plain),
        (
            DenseOnHistogram(29, 6, "relu", kernel_initializer="zeros"),
            [layers.Flatten(), layers.Dense(6, "relu")],
        ),
    ):
        reference = keras.Sequential([keras.Input((29, 29, 1)), *theirs])
        reference.set_weights([rng.normal(size=w.shape) for w in reference.weights])
        ours.build(sets.shape)
        ours.set_weights(reference.get_weights())
        assert np.asarray(jax.jit(ours.call)(sets)) == pytest.approx(
            reference.predict_on_batch(dense), abs=1e-4
        )


def test_one_deal_uses_each_event_once_and_weights_set_the_chances():
    rng = np.random.default_rng(0)
    once = pool(np.ones(103)).sets(5, rng)
    assert (once.members.shape, len(np.unique(once.members))) == ((20, 5), 100)
    weighted = pool(np.repeat([3.0, 1.0], 500)).sets(10, rng, at_least=2000)
    assert np.mean(weighted.members < 500) == pytest.approx(0.75, abs=0.002)
    assert weighted.independent == pytest.approx(80)


def test_a_mixed_set_has_a_binomial_number_of_signal_events():
    sets = pool(np.ones(900)).mixed_sets(
        pool(np.ones(900), 900), 0.25, 20, np.random.default_rng(0), 4000
    )
    counts = (sets.members < 900).sum(axis=1)
    assert (counts.mean(), counts.var()) == pytest.approx((5, 3.75), rel=0.06)


def test_negative_weights_cancel_where_they_lie():
    rng = np.random.default_rng(0)
    x = np.concatenate([rng.normal(size=3000), rng.normal(2, 0.3, 600), rng.normal(2, 0.3, 600)])
    signed = np.repeat([1.0, 1.0, -1.0], [3000, 600, 600])
    cancelled = without_negative_weights(x[:, None], signed)
    assert cancelled.min() >= 0
    assert cancelled.sum() == pytest.approx(3000)
    assert cancelled @ x / 3000 == pytest.approx(signed @ x / 3000, abs=0.015)


def test_the_error_is_the_scatter_between_samples_however_many_sets_are_drawn():
    rng, found = np.random.default_rng(0), []
    for _ in range(150):
        x = rng.normal(np.repeat([0.2, 0.0], 600))
        sets = tuple(pool(np.ones(600), first).sets(10, rng, 600) for first in (0, 600))
        found.append(auc_of_sets(tuple(x[own.members].sum(axis=1) for own in sets), sets))
    aucs, errors = np.transpose(found)
    assert aucs.mean() == pytest.approx(norm.cdf(0.2 * np.sqrt(10 / 2)), abs=0.012)
    assert errors.mean() == pytest.approx(aucs.std(), rel=0.17)


def test_components_are_scikit_learns_and_a_weight_counts_as_copies():
    rng = np.random.default_rng(0)
    values, copies = rng.normal(size=(300, 4)) @ rng.normal(size=(4, 4)), rng.integers(1, 4, 300)
    shares, vectors = principal_components(values, copies.astype(float))
    reference = PCA().fit(scale(np.repeat(values, copies, axis=0)))
    assert shares == pytest.approx(reference.explained_variance_ratio_)
    assert np.abs(vectors) == pytest.approx(np.abs(reference.components_))
