"""Supervised models with scikit-learn's conventions."""

import json
import tempfile
from collections.abc import Mapping
from numbers import Integral, Real
from pathlib import Path
from typing import ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from knurl import _core
from knurl._types import Array, Info, Value
from knurl.runs import to_json, words_of

Column = list[float] | list[str]


def is_text(column: Value) -> bool:
    """Of a data frame's column."""
    if str(column.dtype).lower() in ("category", "categorical"):
        return True
    cells = np.asarray(column)
    return cells.dtype.kind not in "biuf" and not all(isinstance(cell, Real | None) for cell in cells_of(column))


def cells_of(column: Value) -> list[Value]:
    """With None where one is missing."""
    is_missing = column.isna() if hasattr(column, "isna") else column.is_null()
    return [None if missing else cell for cell, missing in zip(column.to_list(), is_missing.to_list(), strict=True)]


class Estimator(BaseEstimator):  # type: ignore[misc]
    """`config` has any keys of a config by their dotted names, such as {"train.epochs": 20}. Knurl chooses the rest.

    A data frame's columns may hold texts, categories and dates. Any value may be missing.
    """

    task: ClassVar[str]

    def __init__(
        self, config: Mapping[str, Value] | None = None, random_state: Value = 0, verbose: bool = False
    ) -> None:
        self.config = config
        self.random_state = random_state
        self.verbose = verbose

    def __sklearn_tags__(self) -> Value:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _features(self, X: Value, is_fitting: bool) -> dict[str, Column]:
        """Named by place, so that their order in the library is the caller's."""
        if hasattr(X, "columns"):
            validate_data(self, X, reset=is_fitting, skip_check_array=True)
            given = [X.iloc[:, i] if hasattr(X, "iloc") else X[:, i] for i in range(X.shape[1])]
            if not given or not len(X):
                raise ValueError(f"X has shape {X.shape}; expected at least one row and one column")
            if is_fitting:
                self.is_text_ = [is_text(column) for column in given]
            cells = [cells_of(column) for column in given]
        else:
            if is_fitting:
                self.is_text_ = []
            dtype = object if any(self.is_text_) else np.float64
            cells = validate_data(self, X, reset=is_fitting, dtype=dtype, ensure_all_finite="allow-nan").T.tolist()
        columns: dict[str, Column] = {}
        for place, column in enumerate(cells):
            if self.is_text_ and self.is_text_[place]:
                columns[f"x{place:06}"] = ["" if cell is None else str(cell) for cell in column]
            else:
                columns[f"x{place:06}"] = np.array(column, np.float64).tolist()
        return columns

    def _fit(self, features: dict[str, Column], targets: dict[str, Column], data: Info) -> Self:
        if all(len(column) == 1 for column in targets.values()):
            raise ValueError("X has 1 sample; expected at least two")
        given = self.random_state
        seed = given if isinstance(given, Integral) else check_random_state(given).randint(2**31 - 1)
        data |= {"dataset": "rows", "features": list(features), "target": list(targets), "missing": "impute"}
        data["test"] = 0  # The caller keeps rows for that.
        config = {"task": self.task, "seed": seed, "data": data, "train": {"tensorboard": False}}
        with tempfile.TemporaryDirectory(prefix="knurl-") as folder:
            run = Path(folder)
            words, rows = words_of(self.config), features | targets
            text = _core.train(None, to_json(config), words, run, False, self.verbose, rows, lambda step, budget: True)
            self.result_ = json.loads(text)
            files = [run / "config.yaml", *(list(run.glob("checkpoints/best/*")) or run.glob("checkpoints/last/*"))]
            self.files_ = {str(file.relative_to(run)): file.read_bytes() for file in files}
        return self

    def _outputs(self, X: Value, prefix: str) -> Array:
        """The columns of `knurl predict` whose names begin with `prefix`."""
        check_is_fitted(self, "files_")
        features = self._features(X, False)
        with tempfile.TemporaryDirectory(prefix="knurl-") as folder:
            for name, content in self.files_.items():
                Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
                Path(folder, name).write_bytes(content)
            names, rows = _core.predict(folder, features)
        wanted = [place for place, name in enumerate(names) if name.startswith(prefix)]
        return np.array([[row[place] for place in wanted] for row in rows], np.float64)


class Classifier(ClassifierMixin, Estimator):  # type: ignore[misc]
    __doc__ = f"Predicts a class. {Estimator.__doc__}"
    task = "classifier"

    def fit(self, X: Value, y: Value) -> Self:
        y = validate_data(self, y=y, reset=False)
        check_classification_targets(y)
        features = self._features(X, True)
        check_consistent_length(X, y)
        self.classes_, indices = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("y has only one class; expected at least two")
        names = [f"class {index:06}" for index in range(len(self.classes_))]
        return self._fit(features, {"y": [names[index] for index in indices]}, {"classes": names})

    def predict_proba(self, X: Value) -> Array:
        """A column for each of `classes_`."""
        chances = self._outputs(X, "p_")
        return np.asarray(chances / chances.sum(axis=1, keepdims=True))

    def predict(self, X: Value) -> Array:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[likeliest])


class Regressor(RegressorMixin, Estimator):  # type: ignore[misc]
    __doc__ = f"Predicts one or more numbers. {Estimator.__doc__}"
    task = "regressor"

    def __sklearn_tags__(self) -> Value:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def fit(self, X: Value, y: Value) -> Self:
        y = validate_data(self, y=y, reset=False, multi_output=True, y_numeric=True)
        features = self._features(X, True)
        check_consistent_length(X, y)
        self.target_shape_ = y.shape[1:]
        columns = np.asarray(y, np.float64).reshape(len(y), -1).T
        return self._fit(features, {f"y{place:06}": column.tolist() for place, column in enumerate(columns)}, {})

    def predict(self, X: Value) -> Array:
        return self._outputs(X, "prediction").reshape(-1, *self.target_shape_)
