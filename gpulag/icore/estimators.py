"""`gpulag.ICORE` and `gpulag.CORE`. No other module imports scikit-learn, which is slow to load."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from gpulag.cube import real_numbers
from gpulag.errors import InputError
from gpulag.icore.assignment import Assignment, all_distances, assign
from gpulag.icore.matrices import as_matrix, errors_like
from gpulag.icore.observations import Observations, require_conditions
from gpulag.icore.partition import partition, work_of
from gpulag.icore.search import FitSettings
from gpulag.limits import require_memory
from gpulag.parameters import optional_count, whole_number
from gpulag.pipeline.devices import backend_for, run_on
from gpulag.stats.fit import FEWEST_CONDITIONS
from gpulag.stats.replicates import without_unknown_errors
from gpulag.wording import counted
from gpulag_backends import Array, Backend, to_numpy

Outcome = TypeVar("Outcome")

_BYTES_PER_VALUE = 16


class _InputTypeError(InputError, TypeError):
    """scikit-learn expects a `TypeError` for values that are not numbers."""


class _ScaleAndShiftClusters(
    ClassNamePrefixFeaturesOutMixin,  # type: ignore[misc]
    TransformerMixin,  # type: ignore[misc]
    ClusterMixin,  # type: ignore[misc]
    BaseEstimator,  # type: ignore[misc]
):
    _positive: ClassVar[bool]

    # Errors that were given are always wanted, so routing needs no `set_fit_request`.
    __metadata_request__fit: ClassVar = {"errors": True}
    __metadata_request__predict: ClassVar = {"errors": True}
    __metadata_request__transform: ClassVar = {"errors": True}
    __metadata_request__score: ClassVar = {"errors": True}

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
        data = self._observe(X, _as_means(X, to_fit=True), errors, n_clusters)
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
        self._match_columns(X, data.means, reset=True)
        return self

    def predict(self, X: Array, errors: Array | None = None) -> Array:
        """Each gene's nearest profile, from 0, or -1 for a gene that is set aside."""
        return self._assign(X, errors).label

    def transform(self, X: Array, errors: Array | None = None) -> Array:
        """[gene, cluster]: all distances, with NaN for a gene that is set aside."""
        data = self._observe_more(X, errors)
        return self._run(all_distances, data, profiles=self.cluster_centers_)

    # With routing on, `Pipeline.score` fails unless its last step takes `sample_weight`.
    def score(
        self,
        X: Array,
        y: object = None,
        errors: Array | None = None,
        *,
        sample_weight: Array | None = None,
    ) -> float:
        """Minus the total distance, so that more is better. `sample_weight` weighs the genes."""
        distances = self._assign(X, errors).distance
        if sample_weight is not None:
            weights = real_numbers(sample_weight, "`sample_weight`")
            if weights.shape != distances.shape or not (weights >= 0).all():
                raise InputError("`sample_weight` must be one number of at least 0 for each gene")
            distances = distances * weights
        return -float(np.nansum(distances))

    # The inherited `fit_predict` drops y unseen, and `fit_transform` transforms without errors.
    def fit_predict(self, X: Array, y: object = None, errors: Array | None = None) -> Array:
        return self.fit(X, y, errors).labels_

    def fit_transform(self, X: Array, y: object = None, errors: Array | None = None) -> Array:
        return self.fit(X, y, errors).transform(X, errors)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    def _seed(self) -> int:
        state = self.random_state
        if state is None or isinstance(state, np.random.Generator | np.random.RandomState):
            return int((state or np.random.default_rng()).random() * 2**53)
        return whole_number("random_state", state, least=0)

    def _observe(
        self, X: Array, means: Array, errors: Array | None, n_profiles: int
    ) -> Observations:
        if errors is not None:
            errors, _ = without_unknown_errors(means, errors_like(X, errors, means.shape))
        threads = optional_count("threads", self.threads)
        work = work_of(means.shape, n_profiles)
        backend = backend_for("cluster", self.backend, work=work, threads=threads)
        return Observations(backend, means, errors)

    def _observe_more(self, X: Array, errors: Array | None) -> Observations:
        check_is_fitted(self)
        means = _as_means(X, to_fit=False)
        self._match_columns(X, means, reset=False)
        return self._observe(X, means, errors, n_profiles=1)

    def _match_columns(self, X: Array, means: Array, *, reset: bool) -> None:
        """Record the columns of a fit, or compare others with them."""
        names = list(getattr(X, "columns", ()))
        # scikit-learn refuses names that repeat or are partly numbers, which suit conditions well.
        is_named = len({name for name in names if type(name) is str}) == means.shape[1]
        try:
            validate_data(self, X if is_named else means, reset=reset, skip_check_array=True)
        except ValueError as error:
            raise InputError(str(error)) from error

    def _assign(self, X: Array, errors: Array | None) -> Assignment:
        return self._run(assign, self._observe_more(X, errors), profiles=self.cluster_centers_)

    def _run(self, step: Callable[..., Outcome], data: Observations, **options: Any) -> Outcome:
        def attempt(device: Backend) -> Outcome:
            if device.note:
                warnings.warn(device.note, stacklevel=2)
            with device.own_threads_only():
                return step(replace(data, backend=device), positive=self._positive, **options)

        return run_on(data.backend, attempt)


def _as_means(X: Array, *, to_fit: bool) -> Array:
    try:
        means = as_matrix(X)
        if to_fit:
            require_conditions(means.shape[1])
    except InputError as refusal:
        # Programs that use estimators know a fault by scikit-learn's words for it, so add them.
        try:
            check_array(
                to_numpy(X),
                dtype=float,
                ensure_all_finite=False,
                ensure_min_features=FEWEST_CONDITIONS,
            )
        except (TypeError, ValueError) as error:
            kind = _InputTypeError if isinstance(error, TypeError) else InputError
            raise kind(f"{refusal}. {error}") from error
        raise
    return means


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
