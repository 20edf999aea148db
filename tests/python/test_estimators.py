import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_wine
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from knurl import Classifier, Regressor

# The checks fit each hundreds of times.
QUICK = {
    "net.ensemble": 1,
    "net.layers": [{"dense": {"units": 32, "activation": "relu"}}],
    "train.steps": 300,
    "optimizer.learning_rate": 0.01,
}


@parametrize_with_checks([Classifier(QUICK), Regressor(QUICK)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_the_defaults_learn_a_table_in_its_own_units():
    assert cross_val_score(Classifier(), *load_wine(return_X_y=True), cv=2).mean() > 0.9


def test_a_data_frame_may_hold_texts_categories_dates_and_gaps():
    draw = np.random.default_rng(0)
    town, grade, size = draw.choice(["Ely", "Rye", "NA"], 400), draw.integers(3, size=400), draw.uniform(20, 90, 400)
    frame = pd.DataFrame({"town": town, "grade": pd.Categorical(grade), "size": size})
    frame["day"] = pd.date_range("2020-01-01", periods=400)[draw.permutation(400)]
    frame.loc[::40, "size"] = frame.loc[1::40, "town"] = None
    price = size + 100 * (town == "Rye") + 50 * (grade == 1)
    model = pickle.loads(pickle.dumps(Regressor().fit(frame[:300], price[:300])))
    assert model.score(frame[300:], price[300:]) > 0.9
    assert np.isfinite(model.predict(frame[:2].assign(town="Wem"))).all()
    with pytest.raises(ValueError, match="order"):
        model.predict(frame[frame.columns[::-1]])
