"""Why a search found nothing, and what to try."""

from typing import Any

from gpulag.wording import counted

_NO_MODULES = (
    "No set of genes shares a pattern more closely than independent genes with such time courses "
    "would, at this `fdr` and these minimums. More `seeds` find smaller and noisier modules, and "
    "`min_samples` 1 those in a single sample. If there are few samples and times, chance alone "
    "gives close matches: `gpulag cluster` groups the genes without that test."
)


def advise(run: dict[str, Any]) -> str:
    if run.get("command") == "modules":
        return _NO_MODULES
    return "\n".join(_explain(run["diagnosis"])) if "diagnosis" in run else ""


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
