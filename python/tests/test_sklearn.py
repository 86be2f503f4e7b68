import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import cumix

pytestmark = pytest.mark.filterwarnings("ignore::cumix.CumixWarning")


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("arguments", [{}, {"k": 2}])
def test_it_passes_the_checks_of_scikit_learn(arguments):
    results = check_estimator(cumix.MixtureRegressor(**arguments))
    assert {result["status"] for result in results} <= {"passed", "skipped"}


def test_an_exact_fit_has_a_mean_but_no_density():
    features = np.arange(20.0)[:, None]
    with pytest.warns(cumix.CumixWarning, match="fits it exactly.*least squares"):
        model = cumix.MixtureRegressor().fit(features, 3 * features[:, 0])
    assert model.predict([[100]]) == pytest.approx([300])
    with pytest.raises(cumix.NoFitError):
        model.predict_quantile(features, 0.9)


def test_a_grid_search_of_a_pipeline_runs_in_two_processes(lines):
    pipeline = make_pipeline(StandardScaler(), cumix.MixtureRegressor(gate="~ ."))
    searches = [
        GridSearchCV(pipeline, {"mixtureregressor__k": [1, 2]}, cv=3, n_jobs=jobs).fit(lines[["x", "w"]], lines["y"])
        for jobs in (1, 2)
    ]
    assert searches[1].best_params_ == {"mixtureregressor__k": 2}
    np.testing.assert_array_equal(*(search.cv_results_["mean_test_score"] for search in searches))


def test_frames_keep_their_names_and_categories(lines):
    features = pd.DataFrame({"y": lines["x"], "g": pd.Categorical(["a", "b", "c"] * 100)})
    weights = np.arange(300) % 3
    model = cumix.MixtureRegressor(2, formula="y + g", params="sigma ~ g").fit(features, lines["y"], weights)
    data = features.assign(y_=lines["y"], weight=weights)
    fit = cumix.fit(data, "y_ ~ y + g", params="sigma ~ g", weights="weight")
    assert model.fit_.to_dict() == fit.to_dict()
    new = features[weights > 0]
    np.testing.assert_array_equal(model.predict(new), fit.predict(new)["mean"])
    assert model.log_density(new, lines["y"][new.index]) @ weights[new.index] == pytest.approx(fit.loglik)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_the_classifier_passes_the_checks_too():
    assert {result["status"] for result in check_estimator(cumix.MixtureClassifier())} <= {"passed", "skipped"}


def test_a_mixture_of_classifiers_learns_what_one_cannot():
    features = np.random.default_rng(0).normal(size=(1200, 2))
    labels = np.where(features[:, 0] * features[:, 1] > 0, "same", "opposite")
    one, chosen = (cumix.MixtureClassifier(k).fit(features[:800], labels[:800]) for k in (1, (1, 2)))
    assert one.score(features[800:], labels[800:]) < 0.7
    assert chosen.score(features[800:], labels[800:]) > 0.95
    np.testing.assert_allclose(chosen.predict_proba(features).sum(axis=1), 1)
