"""A finished job's bins as a scikit-learn transformer, which also works without scikit-learn."""

import warnings
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, Self, get_args

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fedwarren.frames import in_plain_types
from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.service import BAD_USAGE
from fedwarren.jobs.spec.documents import suggestion
from fedwarren.workers.protocols.binning.bins import Bins, Encoding, FeatureBins
from fedwarren.workers.protocols.binning.points import REASONS, SCORE, points_columns, points_names
from fedwarren.workers.protocols.dataset import column_key
from fedwarren.workers.tables import dataset_from_frame

if TYPE_CHECKING or find_spec("sklearn") is None:

    class _Transformer:
        def fit_transform(self: Any, X: pd.DataFrame, y: object = None) -> Any:
            return self.fit(X, y).transform(X)

else:
    from sklearn.base import BaseEstimator, TransformerMixin

    class _Transformer(TransformerMixin, BaseEstimator):
        def __sklearn_tags__(self):
            tags = super().__sklearn_tags__()
            tags.requires_fit = False
            tags.input_tags.allow_nan = tags.input_tags.string = True
            return tags


class BinTransformer(_Transformer):
    """Gives each value its bin's WOE, number or points. Get one from `Result.transformer`.

    The bins are the job's, so `fit` learns nothing. `model` is that field of run.json, and is all
    that a pickle keeps of the job. Points come with `score`, and with `reasons` three of those.
    """

    # For a pickle that has none of its own.
    reasons = False

    def __init__(
        self,
        model: Mapping[str, Any],
        encode: Encoding = "woe",
        features: Sequence[str] | None = None,
        reasons: bool = False,
    ) -> None:
        self.model = model
        self.encode = encode
        self.features = features
        self.reasons = reasons

    def __repr__(self, *_: object, **__: object) -> str:
        return f"BinTransformer(encode={self.encode!r}, features={self.features!r})"

    def fit(self, X: pd.DataFrame, y: object = None) -> Self:
        """Check that X has the features."""
        dataset = dataset_from_frame(_checked(X).head(0))
        for feature in self._chosen():
            dataset.kind(feature.name)
        self.n_features_in_ = X.shape[1]
        self.feature_names_in_ = np.array(X.columns, object)
        return self

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        """A column for each feature, with the index of X. Other columns of X are passed over."""
        is_first = Bins.from_run({"model": self.model}).version == 1
        dataset, features = dataset_from_frame(_checked(X), is_first), self._chosen()
        assigned, unlisted = [feature.assign(dataset) for feature in features], []
        if self.encode == "points":
            columns = points_columns(features, assigned, None, self.reasons)
        else:
            pairs = zip(features, assigned, strict=True)
            columns = {feature.name: feature.encode(codes, self.encode) for feature, codes in pairs}
        for feature, codes in zip(features, assigned, strict=True):
            if count := feature.count_unlisted(codes):
                unlisted.append(f"{count:,} of '{feature.name}'")
        if unlisted:
            warnings.warn(
                f"Some values fall in bins that held no rows in the job, whose WOE is 0: "
                f"{', '.join(unlisted)}.",
                stacklevel=2,
            )
        cells = {name: column.to_numpy(zero_copy_only=False) for name, column in columns.items()}
        return pd.DataFrame(cells, index=X.index)

    def get_feature_names_out(self, input_features: object = None) -> NDArray[np.object_]:
        if self.encode != "points":
            return np.array([feature.name for feature in self._chosen()], object)
        reasons = REASONS if self.reasons else ()
        return np.array([*points_names(self._chosen(), None), SCORE, *reasons], object)

    def _chosen(self) -> list[FeatureBins]:
        if self.encode not in get_args(Encoding):
            raise FedwarrenError(
                BAD_USAGE, f"`encode` is 'woe', 'bin' or 'points', not {self.encode!r}."
            )
        if self.reasons and self.encode != "points":
            raise FedwarrenError(BAD_USAGE, "`reasons` needs `encode='points'`.")
        bins = Bins.from_run({"model": self.model})
        if self.encode == "points":
            return bins.encoded_as("points").features  # A score needs all of the model's.
        features = bins.features
        if self.features is None:
            return features
        by_key = {column_key(feature.name): feature for feature in features}
        wanted = [self.features] if isinstance(self.features, str) else list(self.features)
        for name in wanted:
            if column_key(name) not in by_key:
                hint = suggestion(name, [feature.name for feature in features])
                raise FedwarrenError(BAD_USAGE, f"The job binned no feature '{name}'.{hint}")
        return [by_key[key] for key in dict.fromkeys(map(column_key, wanted))]


def _checked(X: object) -> pd.DataFrame:
    if not isinstance(X, pd.DataFrame):
        raise FedwarrenError(
            BAD_USAGE,
            f"Features are found by name, so X must be a pandas DataFrame, not {type(X).__name__}. "
            "In a Pipeline, put this step first or call `set_output(transform='pandas')`.",
        )
    return in_plain_types(X)
