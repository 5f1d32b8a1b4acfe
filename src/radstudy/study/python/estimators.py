"""radstudy's steps and recipes as scikit-learn estimators, for numeric tables."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from radstudy.cohort.outcomes import Binary
from radstudy.runtime.arrays import Array, Floats
from radstudy.runtime.errors import RadstudyError
from radstudy.runtime.seeds import derive_seed
from radstudy.statistics.models.dataset import Cases, Dataset
from radstudy.study.python.evaluate import model_settings
from radstudy.study.python.frames import dataset_of_frame


class _Adapter(BaseEstimator):  # type: ignore[misc]
    def _training(self, X: Any, y: Any, groups: Any) -> Dataset:
        """The second of the sorted classes is the positive one, as in scikit-learn."""
        values, y = validate_data(self, X, y, ensure_all_finite="allow-nan", ensure_min_samples=2)
        check_classification_targets(y)
        self.classes_, label = np.unique(y, return_inverse=True)
        if len(self.classes_) != 2:
            raise ValueError(
                f"Only binary classification is supported. y has {len(self.classes_)} classes."
            )
        names = getattr(self, "feature_names_in_", [f"x{n}" for n in range(values.shape[1])])
        patient = None if groups is None else np.asarray(groups)
        return dataset_of_frame(
            pd.DataFrame(values, columns=names), Binary(label == 1), (), patient
        )

    def _cases(self, X: Any) -> Cases:
        check_is_fitted(self)
        return Cases(validate_data(self, X, ensure_all_finite="allow-nan", reset=False))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.target_tags.required = True
        return tags


class Transformer(TransformerMixin, _Adapter):  # type: ignore[misc]
    """Steps of `[model]` as a scikit-learn transformer, for a label of two classes.

    `fit(X, y, groups=None)` takes each row's patient as `groups`, and `transform(X)` returns an
    array whose columns `get_feature_names_out` names.

    Parameters
    ----------
    step
        A step as `[model]` names it, or a list of them. Each setting takes one value.
    seed
        Decides every random choice.

    Examples
    --------
    >>> radstudy.Transformer("standardize").fit_transform([[1.0], [3.0]], [0, 1]).tolist()
    [[-1.0], [1.0]]
    """

    def __init__(self, step: Any = ("impute", "rank"), seed: int = 0) -> None:
        self.step, self.seed = step, seed

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        data, self.transforms_ = self._training(X, y, groups), []
        for step in model_settings({"steps": self.step}, data).steps:
            if not step.supports(data.kind) or len(step.candidates()) > 1:
                raise RadstudyError(
                    f"the step '{step.name}' needs one value for each setting, and must suit a "
                    "binary label. radstudy.Classifier can tune lists of values."
                )
            step.require_known(data)
            self.transforms_.append(step.fit(data, derive_seed(self.seed, step.name)))
            data = self.transforms_[-1].on_dataset(data)
        self.columns_ = [column.name for column in data.columns]
        return self

    def transform(self, X: Any) -> Floats:
        cases = self._cases(X)
        for transform in self.transforms_:
            cases = transform.on_cases(cases)
        return cases.values

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        check_is_fitted(self)
        return np.array(self.columns_, dtype=object)


class Classifier(ClassifierMixin, _Adapter):  # type: ignore[misc]
    """A whole recipe, with its tuning, as a scikit-learn classifier of two classes.

    `fit(X, y, groups=None)` keeps the rows of each patient in `groups` together while it tunes.
    `predict_proba(X)` returns a column for each of `classes_`, and `predict(X)` the likelier.

    Parameters
    ----------
    model
        A learner's name, or the keys of `[model]`. By default, the default recipe.
    seed
        Decides every random choice.

    Examples
    --------
    >>> sizes = [[float(size)] for size in range(40)]
    >>> classifier = radstudy.Classifier("logistic").fit(sizes, ["small"] * 20 + ["large"] * 20)
    >>> classifier.predict([[5.0], [35.0]]).tolist()
    ['small', 'large']
    """

    def __init__(self, model: Any = None, seed: int = 0) -> None:
        self.model, self.seed = model, seed

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """`groups` names each row's patient, whose rows then stay together in tuning."""
        data = self._training(X, y, groups)
        self.model_ = model_settings(self.model, data).recipe(data.kind).fit(data, self.seed)
        return self

    def predict_proba(self, X: Any) -> Floats:
        cases = self._cases(X)
        positive = self.model_.score(cases)
        return np.column_stack([1 - positive, positive])

    def predict(self, X: Any) -> Array:
        called = self.predict_proba(X)[:, 1] >= 0.5
        return np.asarray(self.classes_[called.astype(int)])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags
