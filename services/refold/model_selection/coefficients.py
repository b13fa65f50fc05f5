"""A fitted linear model's terms, as tables."""

from collections.abc import Mapping, Sequence

import numpy as np

from refold.model_selection.learner import Learner, LinearModel
from refold.model_selection.pipeline import FittedPipeline
from refold.model_selection.targets.base import Columns
from refold.solvers.linear import moments

_TRACED_FEATURES = 30


def stacked(key: str, tables: Mapping[str, Columns]) -> Columns:
    """Tables of features one below the other, with their names in the first column, `key`."""
    parts = [{key: [name] * len(each["feature"]), **each} for name, each in tables.items()]
    return {column: np.concatenate([part[column] for part in parts]) for column in parts[0]}


def coefficient_table(fitted: FittedPipeline, names: Sequence[str]) -> Columns | None:
    """The features in the model, largest first, and then the intercept. None if it is not linear.

    Under `standardised_coefficient` the intercept is that of a case with every feature at its mean.
    """
    if by_class := fitted.by_class():
        tables = {name: coefficient_table(own, names) for name, own in by_class.items()}
        linear = {name: table for name, table in tables.items() if table}
        return stacked("class", linear) if linear else None
    if not isinstance(fitted.fit.model, LinearModel):
        return None
    model, data = fitted.fit.model.fit, fitted.training
    means, sds = moments(data.x, data.weights)
    order = np.argsort(-np.abs(model.standardised), kind="stable")
    order = order[: np.count_nonzero(model.standardised)]
    table: Columns = {
        "feature": [*(names[at] for at in fitted.merged.columns[order]), "(intercept)"],
        "mean": np.append(means[order], np.nan),
        "sd": np.append(sds[order], np.nan),
    }
    at_means = float(model.linear_predictor(means))
    scales = (
        ("standardised_coefficient", "sd", model.standardised, at_means),
        ("coefficient", "unit", model.coefficients, model.intercept),
    )
    for key, step, coefficients, intercept in scales:
        table[key] = np.append(coefficients[order], intercept)
        if data.target.ratio:
            with np.errstate(over="ignore"):
                ratios = np.exp(coefficients[order])
            ratios[fitted.fit.separated | ~np.isfinite(ratios)] = np.nan
            table[f"{data.target.ratio}_per_{step}"] = np.append(ratios, np.nan)
    return table


def trace_table(fitted: FittedPipeline, names: Sequence[str], learner: Learner) -> Columns:
    """Standardised coefficients along the lambda path, for the features that matter most."""
    if by_class := fitted.by_class():
        return stacked(
            "class", {k: trace_table(own, names, learner) for k, own in by_class.items()}
        )
    tuning, effects = fitted.fit.tuning, fitted.fit.effects
    lambdas = tuning.values if tuning else np.empty(0)
    path = (
        learner.coefficient_path(fitted.training.given_to(learner), tuning)
        if tuning
        else np.empty((0, len(effects)))
    )
    order = np.lexsort((-np.count_nonzero(path, axis=0), -np.abs(effects)))[:_TRACED_FEATURES]
    return {
        "feature": np.array(names)[fitted.merged.columns[order]].repeat(len(lambdas)),
        "lambda": np.tile(lambdas, len(order)),
        "standardised_coefficient": path[:, order].T.ravel(),
    }
