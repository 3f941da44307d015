"""What to tell the user when there are no clusters."""

from dataclasses import asdict
from typing import Any

import numpy as np

from gpulag.lagminer.funnel import RULES
from gpulag.lagminer.search import Search
from gpulag.lagminer.suggestions import suggest


def diagnose(search: Search, n_set_aside: int) -> dict[str, Any]:
    """Count the windows that each rule removed, and look for settings that find something."""
    data = search.data
    passed = search.array_stage.funnel.stages_passed(data)
    counts = [n_set_aside * passed.shape[1], *np.bincount(passed.ravel(), minlength=len(RULES))]
    by_sample = data.series.reshape(data.n_samples, data.n_genes, data.n_times)
    asked = asdict(data.limits)
    return {
        "windows": int(sum(counts)),
        "removed": [
            {"rule": rule, "windows": int(count)}
            for rule, count in zip(("gene set aside", *RULES), counts, strict=True)
        ],
        "suggestions": [
            {name: value for name, value in asdict(looser).items() if value != asked[name]}
            for looser in suggest(data.backend, by_sample, data.limits, passed.max(axis=1))
        ],
    }
