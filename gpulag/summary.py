"""A result in a few lines of text."""

from typing import Any

import pandas as pd

from gpulag.wording import counted

_SHOWN = 10
_NO_MODULES = (
    "No set of genes shares a pattern more closely than independent genes with such time courses "
    "would, at this `fdr` and these minimums. More `seeds` find smaller and noisier modules, and "
    "`min_samples` 1 those in a single sample. If there are few samples and times, "
    "chance alone gives close matches: `gpulag cluster` groups the genes without that test."
)


def summarise(clusters: pd.DataFrame, members: pd.DataFrame, run: dict[str, Any]) -> str:
    genes = counted(members["row"].nunique(), "gene")
    noun = "module" if run.get("command") == "modules" else "cluster"
    lines = [
        f"{counted(len(clusters), noun)}, with {genes} in all." if len(clusters) else f"No {noun}s."
    ]
    if noun == "module" and not len(clusters):
        lines.append(_NO_MODULES)
    if "exhaustive" in run:
        lines.append(
            "The search was exhaustive."
            if run["exhaustive"]
            else "The search was not exhaustive: crowded parts were searched greedily."
        )
    if len(clusters):
        lines += [
            "",
            clusters.head(_SHOWN).to_string(
                index=False, float_format="{:.3g}".format, max_colwidth=100
            ),
        ]
    if len(clusters) > _SHOWN:
        lines.append(f"... and {len(clusters) - _SHOWN:,} more")
    if "diagnosis" in run:
        lines += ["", *_explain(run["diagnosis"])]
    return "\n".join(lines)


def _explain(diagnosis: dict[str, Any]) -> list[str]:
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
