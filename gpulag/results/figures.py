"""The figures that results can draw. Matplotlib is imported only to draw."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import TYPE_CHECKING

from gpulag.errors import ParameterError
from gpulag.preparation.measured import Measured
from gpulag.results.record import RunRecord

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from gpulag.report.groups import Family, Group
    from gpulag.report.responses.courses import Courses
    from gpulag.report.scene import Scene


class Drawable(ABC):
    run: RunRecord

    @property
    @abstractmethod
    def measured(self) -> Measured | None: ...

    @abstractmethod
    def _require_measured(self) -> Measured: ...


class TimingFigures(Drawable):
    """Of single genes."""

    @property
    @abstractmethod
    def _courses(self) -> "Courses": ...

    def gene_figure(self, genes: str | Iterable[str]) -> "Figure":
        """Each of these genes, by ID or symbol: its libraries, curves and half-times or phases."""
        from gpulag.report.figures.responses import draw_genes

        self._require_measured()
        courses = self._courses
        return draw_genes(courses, courses.rows_named(genes))

    def heat_map_figure(self, sample: str | None = None) -> "Figure":
        """The genes that respond in this sample, or in each, in order of half-time or phase."""
        from gpulag.report.figures.waves import draw_waves

        courses = self._courses
        return draw_waves(courses, courses.calls.choose(sample))


class Figures(Drawable):
    """Of clusters and modules."""

    @abstractmethod
    def _families(self) -> "list[Family]":
        """What can be drawn: the clusters and, after them, any tight clusters."""

    def profiles_figure(
        self,
        clusters: int | Iterable[int] | None = None,
        *,
        tight: bool = False,
        samples: str | Iterable[str] | None = None,
    ) -> "Figure":
        """A panel for each of these clusters, or for all: its curve in its own or these samples."""
        from gpulag.report.figures.profiles import draw_profiles

        return draw_profiles(*self._to_draw(clusters, tight=tight, samples=samples))

    def overview_figure(
        self, clusters: Iterable[int] | None = None, *, tight: bool = False
    ) -> "Figure":
        """A heat map with a row for each of these clusters, or for all."""
        from gpulag.report.figures.heat_maps import draw_overview

        return draw_overview(*self._to_draw(clusters, tight=tight))

    def heat_map_figure(
        self, cluster: int = 1, *, tight: bool = False, samples: str | Iterable[str] | None = None
    ) -> "Figure":
        """A heat map of one cluster's members. With delays or lags, it is in their order."""
        from gpulag.report.figures.heat_maps import draw_members

        self._require_measured()
        scene, (group,) = self._to_draw([cluster], tight=tight, samples=samples)
        return draw_members(scene, group)

    def _to_draw(
        self,
        clusters: int | Iterable[int] | None,
        *,
        tight: bool = False,
        samples: str | Iterable[str] | None = None,
    ) -> "tuple[Scene, list[Group]]":
        from gpulag.report.scene import Scene

        families = self._families()
        if tight and len(families) == 1:
            raise ParameterError("this result has no tight clusters")
        family = families[-1 if tight else 0]
        numbers = family.choose(clusters)
        if family.profiles is None:
            self._require_measured()
        scene = Scene.of(self.run, self.measured, family)
        groups = scene.groups(family, numbers)
        if samples is not None:
            shown = scene.layout.conditions_of(samples)
            groups = [each._replace(shown=shown) for each in groups]
        return scene, groups
