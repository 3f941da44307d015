"""What `mine` returns."""

from dataclasses import dataclass, field
from typing import TypedDict

from gpulag.results.analysed import new_record
from gpulag.results.lagged import Result
from gpulag.results.record import RunRecord
from gpulag.wording import counted


class Removed(TypedDict):
    rule: str
    windows: int


class Diagnosis(TypedDict):
    windows: int
    removed: list[Removed]
    suggestions: list[dict[str, float]]


class MineRecord(RunRecord, total=False):
    genes_searched: int
    exhaustive: bool
    diagnosis: Diagnosis
    """Only for an empty result."""


@dataclass(frozen=True, eq=False, repr=False)
class ExactClusters(Result):
    run: MineRecord = field(default_factory=new_record, kw_only=True)

    def findings(self) -> list[str]:
        if self.run["exhaustive"]:
            return [*super().findings(), "The search was exhaustive."]
        greedy = "The search was not exhaustive: crowded parts were searched greedily."
        return [*super().findings(), greedy]

    def advice(self) -> str:
        return "\n".join(_explain(self.run["diagnosis"])) if "diagnosis" in self.run else ""


def _explain(diagnosis: Diagnosis) -> list[str]:
    total = diagnosis["windows"]
    lines = [
        f"Each rule in turn removed this many of {counted(total, 'window')} (a gene at one start):"
    ]
    lines += [
        f"  {each['windows']:>{len(f'{total:,}')},}  {each['rule']}"
        for each in diagnosis["removed"]
    ]
    if not diagnosis["suggestions"]:
        return [*lines, "", "A short search with looser settings found nothing either."]
    lines += ["", "The nearest changes that were confirmed to find a cluster:"]
    lines += [
        "  " + " ".join(f"`{name}` {value:g}" for name, value in changes.items())
        for changes in diagnosis["suggestions"]
    ]
    return [*lines, "Looser settings also admit chance clusters: test them with `permutations`."]
