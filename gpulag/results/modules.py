"""What `find_modules` returns."""

from dataclasses import dataclass, field

from gpulag.results.base import new_record
from gpulag.results.lagged import Result
from gpulag.results.record import RunRecord

_NO_MODULES = (
    "No set of genes shares a pattern more closely than independent genes with such time courses "
    "would, at this `fdr` and these minimums. More `seeds` find smaller and noisier modules, and "
    "`min_samples` 1 those in a single sample. If there are few samples and times, chance alone "
    "gives close matches: `gpulag cluster` groups the genes without that test."
)


class ModulesRecord(RunRecord, total=False):
    genes_searched: int
    surrogates: str


@dataclass(frozen=True, eq=False, repr=False)
class Modules(Result):
    run: ModulesRecord = field(default_factory=new_record, kw_only=True)

    noun = "module"

    def advice(self) -> str:
        return _NO_MODULES if self.clusters.empty else ""
