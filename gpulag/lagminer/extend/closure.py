"""Jumping over sample subsets.

If all windows of a family form one cluster on all its samples together, every subset in between
holds the same cluster on fewer samples. One test then replaces exponentially many.
"""

from collections import Counter, defaultdict

from gpulag.lagminer.rules.boxes import Boxes
from gpulag.lagminer.rules.triplet_ratios import triplets_of
from gpulag.lagminer.rules.windows import Windows
from gpulag.lagminer.scan.groups import measuring_steps
from gpulag.lagminer.work_limits import Budget
from gpulag_backends import Array


class Closure:
    def __init__(self, data: Windows, budget: Budget) -> None:
        self.data, self.budget = data, budget
        # One cluster turns up under many leading pairs, each time on a subset of its samples.
        self._tested: dict[tuple[int, bytes], list[tuple[set[int], list[set[int]]]]]
        self._tested = defaultdict(list)

    def obstacles(self, samples: list[int], windows: Array, length: int) -> Counter[int]:
        """For each sample, in how many triplets `windows` fail to be one cluster."""
        wanted = set(samples)
        tested = self._tested[length, windows.tobytes()]
        failures = next((found for known, found in tested if wanted <= known), None)
        if failures is None:
            boxes = Boxes.measure_hull(self.data, samples, windows, length)
            failed = triplets_of(len(samples)).members[boxes.tight_triplets(self.data.limits)]
            failures = [{samples[at] for at in triplet} for triplet in failed.tolist()]
            tested.append((wanted, failures))
            self.budget.spend(measuring_steps(len(windows), len(samples), length))
        self.budget.spend(10 + len(failures) / 10)
        return Counter(sample for each in failures if each <= wanted for sample in each)
