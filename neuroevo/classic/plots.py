"""Plots of a fitted `KohonenMap`."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from neuroevo.errors import InputError, did_you_mean
from neuroevo.report.style import drawing, label, name


def plot_u_matrix(som: Any, ax: Axes | None = None) -> Axes:
    """Each unit's mean distance from its neighbours. Ridges part the clusters.

    Args:
        som: A fitted `KohonenMap`.
        ax: The axes to draw on; by default, new ones.
    """
    return _cells(som.u_matrix(), ax, "U-matrix")


def plot_component(som: Any, feature: int | str = 0, ax: Axes | None = None) -> Axes:
    """One feature's weight across the map.

    Args:
        som: A fitted `KohonenMap`.
        feature: The feature's name or position.
        ax: The axes to draw on; by default, new ones.
    """
    names = [str(text) for text in getattr(som, "feature_names_in_", range(som.n_features_in_))]
    if str(feature) not in names and feature not in range(len(names)):
        raise InputError(f"The map has no feature {feature!r}. {did_you_mean(str(feature), names)}")
    index = names.index(feature) if isinstance(feature, str) else feature
    return _cells(som.weights_[:, :, index], ax, f"Component {label(names[index])}")


def _cells(values: np.ndarray, ax: Axes | None, title: str) -> Axes:
    with drawing(ax) as ax:
        ax.figure.colorbar(ax.imshow(values, cmap="viridis"), ax=ax, shrink=0.85)
        ax.set(xticks=[], yticks=[])
        name(ax, title)
    return ax
