"""Figures of a Fit whose tables are pandas frames."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from ._data import Data
from ._errors import InputError
from ._fitting import define

if TYPE_CHECKING:
    from ._fit import Fit

MOST_POINTS = 5000
MOST_COEFFICIENTS = 60
# Names are users' text, in which a dollar sign is no mathematics.
PLAIN_TEXT: dict[Any, Any] = {"text.parse_math": False, "text.usetex": False}


def _panels(count: int, height: float) -> tuple[Any, Iterator[Any]]:
    columns = min(count, 3)
    rows = -(-count // columns)
    figure = plt.figure(figsize=(4.4 * columns, height * rows), layout="constrained")
    return figure, (figure.add_subplot(rows, columns, index + 1) for index in range(count))


def shown_once(figure: Any) -> Any:
    """A notebook shows the value of a cell, and would show pyplot's open figures as well."""
    if "inline" in plt.get_backend():
        plt.close(figure)
    return figure


def _colour(component: object) -> str:
    return "0.3" if component == "shared" else f"C{(int(str(component)) - 1) % 10}"


def _draw_coefficients(axes: Any, table: pd.DataFrame) -> None:
    shown = table.head(MOST_COEFFICIENTS)
    colours = [_colour(component) for component in shown["component"]]
    axes.hlines(range(len(shown)), shown["lower"], shown["upper"], colors=colours)
    axes.scatter(shown["estimate"], range(len(shown)), c=colours, s=16)
    axes.axvline(0, color="0.8", linewidth=0.8, zorder=0)
    axes.set_yticks(range(len(shown)), shown["label"], fontsize="small")
    axes.invert_yaxis()
    axes.set_title("coefficients" if len(shown) == len(table) else f"{len(shown)} of {len(table)} coefficients")


def _draw_effect(axes: Any, table: pd.DataFrame) -> None:
    variables = [name for name in table.columns[8:] if table[name].notna().all()]
    for component, own in table.groupby("component", observed=True, sort=False):
        if len(variables) > 1:
            axes.tricontour(
                *(own[name].astype(float) for name in variables[:2]), own["estimate"], colors=_colour(component)
            )
            axes.set(xlabel=variables[0], ylabel=variables[1])
            continue
        is_smooth = own[variables[0]].dtype == float
        own = own if is_smooth else own.sort_values("estimate")
        places = own[variables[0]] if is_smooth else range(len(own))
        axes.plot(places, own["estimate"], color=_colour(component))
        axes.fill_between(places, own["lower"], own["upper"], color=_colour(component), alpha=0.2, linewidth=0)
        axes.set_xlabel(variables[0] if is_smooth else f"levels of {variables[0]}, by effect")


def plot_model(fit: "Fit") -> Any:
    coefficients = fit.coefficients
    plain = coefficients[coefficients["block"] == ""]
    has_effects = fit.n > 0 and coefficients["penalty"].isin(["smooth", "random", "kernel"]).any()
    keys = ["response", "parameter", "term"]
    effects = list(fit.effects().groupby(keys, observed=True, sort=False)) if has_effects else []
    with plt.rc_context(PLAIN_TEXT):
        figure, panels = _panels(2 + len(effects), max(3.4, 0.19 * min(len(plain), MOST_COEFFICIENTS)))
        numbers = np.arange(1, len(fit.mixing_weights) + 1)
        axes = next(panels)
        axes.bar(numbers, fit.mixing_weights, color=[_colour(number) for number in numbers])
        axes.set(title="mixing weights", xlabel="component", xticks=numbers)
        _draw_coefficients(next(panels), plain)
        for ((response, parameter, term), table), axes in zip(effects, panels, strict=True):
            _draw_effect(axes, table)
            axes.set_title(f"{term} in {parameter} of {response}")
    return figure


def _as_pandas(table: Any) -> pd.DataFrame:
    names = getattr(table, "column_names", None) or table.columns
    return pd.DataFrame({name: np.asarray(table[name]) for name in names})


def _values(data: Data, expression: str) -> Any:
    """The library evaluates it, as the mean of a model that has nothing else, so any kind of data will do."""
    model = define(f"`the value` ~ offset({expression})", {}, data, k=1)
    return np.asarray(model.predict(data, progress=False)["mean"])


def _means_follow(fit: "Fit", x: str, values: Any) -> bool:
    """With other covariates, the components' means lie on no curve in this one."""
    try:
        fit.predict({x: values[:1]}, "component_mean", progress=False)
    except InputError:
        return False
    return True


def _draw_responses(axes: Any, fit: "Fit", data: Data, predicted: pd.DataFrame, x: str | None) -> None:
    response, _, terms = (part.strip() for part in fit.description["responses"][0]["formula"].partition("~"))
    estimated = list(fit.coefficients["term"])
    x = x or next((term for term in estimated if term == terms and ":" not in term), None)
    try:
        y = _values(data, response)
    except InputError:  # It is text, or has several columns.
        response, y = "log density", predicted["log_density"].to_numpy()
    try:
        places = _values(data, x if x in estimated else f"`{x}`") if x else np.arange(len(y))
    except InputError as error:
        raise InputError(f"x is {x!r}, but must be a column of numbers in the data") from error
    shown = np.linspace(0, len(y) - 1, min(len(y), MOST_POINTS)).astype(int)
    shown = shown[predicted["cluster"].notna().to_numpy()[shown]]
    shown = shown[np.argsort(places[shown])]
    colours = [_colour(int(cluster)) for cluster in predicted["cluster"].to_numpy()[shown]]
    axes.scatter(places[shown], y[shown], c=colours, s=10, alpha=0.7, linewidths=0)
    if x and response != "log density" and (x == terms or _means_follow(fit, x, places[shown])):
        for number, means in enumerate(predicted.filter(like="component_mean").T.to_numpy()[: fit.k], 1):
            axes.plot(places[shown], means[shown], color=_colour(number))
    axes.set(title="rows by cluster", xlabel=x or "row", ylabel=response)


def plot_fit(fit: "Fit", data: Data, x: str | None) -> Any:
    wanted = ["cluster", "posterior", "residual", "log_density", "component_mean"]
    predicted = _as_pandas(fit.predict(data, wanted, progress=False))
    with plt.rc_context(PLAIN_TEXT):
        figure, panels = _panels(3, 3.8)
        _draw_responses(next(panels), fit, data, predicted, x)
        axes = next(panels)
        for number, posterior in enumerate(predicted.filter(like="posterior").T.to_numpy(), 1):
            axes.hist(
                posterior[posterior > 1e-4],
                bins=20,
                range=(0, 1),
                histtype="step",
                color=_colour(number),
                label=str(number),
            )
        axes.set(title="posteriors above 0.0001", yscale="log")
        axes.legend(title="component")
        axes = next(panels)
        axes.hist(predicted.filter(like="residual").to_numpy().ravel().clip(-6, 6), bins=30, color="0.6")
        axes.set_title("quantile residuals")
    return figure
