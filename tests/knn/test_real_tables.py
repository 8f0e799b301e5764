import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from tests.knn.cases import check
from tests.support.knn_oracle import pool
from tests.support.real_data import splits
from tests.support.real_knn import TABLES, real_job


@pytest.mark.parametrize(("name", "parties"), splits(TABLES, [4, 2, 3]))
def test_predictions_are_the_oracles_and_without_ties_scikit_learns(name, parties):
    job, frames = real_job(name, parties, queries=25)
    tables, _ = check(frames, **job)

    pooled = pool(job, frames)
    train, queries = pooled.matrices()
    kind = KNeighborsClassifier if job["task"] == "classify" else KNeighborsRegressor
    model = kind(5, algorithm="brute").fit(train, pooled.labels)
    distances, _ = model.kneighbors(queries, 6)
    untied = distances[:, 5] - distances[:, 4] > 1e-6
    assert untied.sum() >= 10
    ours = tables["predictions"].set_index("id")["prediction"].rename(str).loc[pooled.query_ids]
    if job["task"] == "classify":
        assert list(ours[untied]) == list(model.predict(queries[untied]))
    else:
        np.testing.assert_allclose(ours[untied], model.predict(queries[untied]), rtol=1e-12)
