"""`gpulag.ICORE` and `gpulag.CORE`: scikit-learn's conventions, without needing scikit-learn."""

import inspect
import sys
import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar, Self, TypeVar

import numpy as np

from gpulag.errors import InputError, ParameterError
from gpulag.icore.assignment import Assignment, all_distances, assign
from gpulag.icore.matrices import as_matrix, column_names, errors_like
from gpulag.icore.observations import Observations, require_conditions
from gpulag.icore.partition import partition, work_of
from gpulag.icore.search import FitSettings
from gpulag.limits import require_memory
from gpulag.parameters import one_of, optional_count, whole_number
from gpulag.stats.replicates import without_unknown_errors
from gpulag.wording import counted, listed
from gpulag_backends import Array, Backend, choose_backend, within_memory

Outcome = TypeVar("Outcome")

_BYTES_PER_VALUE = 16


class NotFittedError(ValueError, AttributeError):
    """Stands in for scikit-learn's class of this name, unless that is in use."""


class _ScaleAndShiftClusters:
    _positive: ClassVar[bool]

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: str = FitSettings.init,
        n_init: int = FitSettings.n_init,
        max_iter: int = FitSettings.max_iter,
        tol: float = FitSettings.tol,
        random_state: int | np.random.Generator | np.random.RandomState | None = 0,
        backend: str | Backend = "auto",
        threads: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.backend = backend
        self.threads = threads

    def fit(self, X: Array, y: object = None, errors: Array | None = None) -> Self:
        """Cluster the rows of `X[gene, condition]`, in which NaN is a missing value.

        `errors` are standard errors: one for each value, or anything that broadcasts to that.
        Without them, weights are equal. `y` is ignored. No input is changed.
        """
        n_clusters = whole_number("n_clusters", self.n_clusters, least=1)
        settings = FitSettings(self.init, self.n_init, self.max_iter, self.tol)
        data = self._observe(X, errors, n_clusters)
        if getattr(y, "shape", None) == data.means.shape:
            raise InputError("the second argument, y, is ignored: give errors as errors=...")
        require_memory("this fit", _BYTES_PER_VALUE * data.means.size, "genes or conditions")
        found = self._run(
            partition, data, n_clusters=n_clusters, settings=settings, seed=self._seed()
        )
        if found.n_filled < n_clusters:
            filled = counted(found.n_filled, "cluster")
            warnings.warn(f"the genes' shapes fill only {filled} of {n_clusters}", stacklevel=2)
        self.cluster_centers_, self.n_iter_ = found.profiles, found.steps
        self.labels_, self.distances_ = found.genes.label, found.genes.distance
        self.scales_, self.shifts_ = found.genes.scale, found.genes.shift
        self.inertia_ = float(np.nansum(self.distances_))
        self.n_features_in_ = data.means.shape[1]
        vars(self).pop("feature_names_in_", None)
        if (names := column_names(X)) is not None:
            self.feature_names_in_ = names
        return self

    def predict(self, X: Array, errors: Array | None = None) -> Array:
        """Each gene's nearest profile, from 0, or -1 for a gene that is set aside."""
        return self._assign(X, errors).label

    def transform(self, X: Array, errors: Array | None = None) -> Array:
        """[gene, cluster]: all distances, with NaN for a gene that is set aside."""
        data = self._observe_more(X, errors)
        distances = self._run(all_distances, data, profiles=self.cluster_centers_)
        if getattr(self, "_sklearn_output_config", {}).get("transform") != "pandas":
            return distances
        import pandas as pd

        index = X.index if isinstance(X, pd.DataFrame) else None
        return pd.DataFrame(distances, index, self.get_feature_names_out())

    def set_output(self, *, transform: str | None = None) -> Self:
        if transform is not None:
            # Under this name, scikit-learn's `clone` keeps the setting.
            self._sklearn_output_config = {
                "transform": one_of("transform", transform, ("default", "pandas"))
            }
        return self

    def get_feature_names_out(self, input_features: object = None) -> Array:
        names = (f"{type(self).__name__.lower()}{at}" for at in range(len(self.cluster_centers_)))
        return np.array(list(names), dtype=object)

    def score(self, X: Array, y: object = None, errors: Array | None = None) -> float:
        """Minus the total distance, so that more is better."""
        return -float(np.nansum(self._assign(X, errors).distance))

    def fit_predict(self, X: Array, y: object = None, errors: Array | None = None) -> Array:
        return self.fit(X, y, errors).labels_

    def fit_transform(self, X: Array, y: object = None, errors: Array | None = None) -> Array:
        return self.fit(X, y, errors).transform(X, errors)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def set_params(self, **params: Any) -> Self:
        if unknown := params.keys() - self.get_params().keys():
            raise ParameterError(
                f"{type(self).__name__} has no parameter {listed(sorted(unknown))}"
            )
        vars(self).update(params)
        return self

    def __repr__(self) -> str:
        defaults = inspect.signature(type(self)).parameters
        shown = {name: repr(value) for name, value in self.get_params().items()}
        changed = [f"{n}={text}" for n, text in shown.items() if text != repr(defaults[n].default)]
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, Tags, TargetTags, TransformerTags

        return Tags(
            estimator_type="clusterer",
            target_tags=TargetTags(required=False),
            transformer_tags=TransformerTags(),
            input_tags=InputTags(allow_nan=True),
        )

    def _seed(self) -> int:
        state = self.random_state
        if state is None or isinstance(state, np.random.Generator | np.random.RandomState):
            return int((state or np.random.default_rng()).random() * 2**53)
        return whole_number("random_state", state, least=0)

    def _observe(self, X: Array, errors: Array | None, n_profiles: int) -> Observations:
        means = as_matrix(X)
        require_conditions(means.shape[1])
        if errors is not None:
            errors, _ = without_unknown_errors(means, errors_like(X, errors, means.shape))
        threads = optional_count("threads", self.threads)
        work = work_of(means.shape, n_profiles)
        return Observations(choose_backend(self.backend, work=work, threads=threads), means, errors)

    def _observe_more(self, X: Array, errors: Array | None) -> Observations:
        if not hasattr(self, "cluster_centers_"):
            error = getattr(sys.modules.get("sklearn.exceptions"), "NotFittedError", NotFittedError)
            raise error(f"this {type(self).__name__} is not fitted yet: call fit first")
        data = self._observe(X, errors, n_profiles=1)
        if data.means.shape[1] != self.n_features_in_:
            raise InputError(
                f"X has {data.means.shape[1]} conditions, but the fit had {self.n_features_in_}"
            )
        names, fitted = column_names(X), getattr(self, "feature_names_in_", None)
        if names is not None and fitted is not None and not np.array_equal(names, fitted):
            raise InputError(f"X must have the fit's columns, in their order: {listed(fitted)}")
        return data

    def _assign(self, X: Array, errors: Array | None) -> Assignment:
        return self._run(assign, self._observe_more(X, errors), profiles=self.cluster_centers_)

    def _run(self, step: Callable[..., Outcome], data: Observations, **options: Any) -> Outcome:
        def attempt(device: Backend) -> Outcome:
            with device.own_threads_only():
                return step(replace(data, backend=device), positive=self._positive, **options)

        return within_memory(data.backend, attempt)


class ICORE(_ScaleAndShiftClusters):
    """Cluster genes by shape, weighing each value by its error (An et al. 2006).

    A gene is `scale * profile + shift + error`. Opposite profiles are different clusters.

    Args:
        n_clusters: The number of profiles.
        init: "k-means++", or "random" for the paper's random partition.
        n_init: The number of starts, of which the best is kept.
        max_iter, tol: Stop after this many steps on all genes, or when a step lowers the total
            distance by less than this share.
        random_state: A seed, a NumPy generator, or None for a new seed at each fit.
        backend: "auto", "numpy" or "cupy".
        threads: For NumPy. By default, one for each core.

    Attributes:
        labels_: From 0, the largest cluster first. A gene that is constant, or has fewer than three
            values, is set aside with -1.
        cluster_centers_: [cluster, condition], each with mean 0 and norm 1.
        scales_, shifts_, distances_: Each gene's fit to its profile, or NaN.
        inertia_: The total distance.
        n_iter_, n_features_in_, feature_names_in_: As in scikit-learn.
    """

    _positive = True


class CORE(_ScaleAndShiftClusters):
    """As `ICORE`, but a scale may be negative, so opposite profiles join (Tjaden 2006)."""

    _positive = False
