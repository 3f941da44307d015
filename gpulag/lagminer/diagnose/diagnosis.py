"""What to tell the user when there are no clusters."""

import numpy as np

from gpulag.lagminer.diagnose.suggestions import changes, suggest
from gpulag.lagminer.diagnose.trials import Trials
from gpulag.lagminer.scan.funnel import RULES
from gpulag.lagminer.search import Search
from gpulag.results.exact import Diagnosis


def diagnose(search: Search, n_set_aside: int) -> Diagnosis:
    """Count the windows that each rule removed, and look for settings that find something."""
    data = search.data
    passed = search.funnel().stages_passed(data)
    counts = [n_set_aside * passed.shape[1], *np.bincount(passed.ravel(), minlength=len(RULES))]
    trials = Trials(data.values, passed.max(axis=1), data.limits, data.backend.threads)
    return {
        "windows": int(sum(counts)),
        "removed": [
            {"rule": rule, "windows": int(count)}
            for rule, count in zip(
                ("gene set aside (no change over time, or below `min_expression`)", *RULES),
                counts,
                strict=True,
            )
        ],
        "suggestions": [changes(data.limits, each) for each in suggest(data.limits, trials)],
    }
