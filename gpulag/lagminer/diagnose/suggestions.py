"""After an empty result: the nearest looser thresholds under which a cluster was really found."""

from dataclasses import asdict, dataclass, replace
from math import inf, log
from typing import Any

from gpulag.lagminer import tuning
from gpulag.lagminer.diagnose.trials import Trials
from gpulag.lagminer.rules.thresholds import Thresholds


@dataclass
class _Ladder:
    """Ever looser settings, bisected one trial at a time."""

    rungs: list[Thresholds]
    failed: int = -1
    confirmed: int | None = None

    def next_rung(self, reach: int) -> int | None:
        """The next to try among the first `reach` rungs."""
        if self.confirmed is None or self.confirmed > reach:
            return reach - 1 if self.failed < reach - 1 else None
        return (self.failed + self.confirmed) // 2 if self.confirmed - self.failed > 1 else None


Turn = tuple[_Ladder, int]


def suggest(limits: Thresholds, trials: Trials) -> list[Thresholds]:
    """A few confirmed settings, nearest first."""
    ladders = _ladders(limits)
    together, alone = ladders[:1], ladders[1:]
    _take(_turns(limits, together), trials)
    # The nearest change of one threshold is sought first, and in full.
    while turns := _turns(limits, alone, nearer_than=_nearest(limits, alone)):
        turns.sort(key=lambda turn: _distance(limits, turn[0].rungs[turn[1]]))
        _take(turns[: tuning.TRIALS_IN_A_TURN], trials)
    if _nearest(limits, alone) < inf:
        trials.steps_left = min(trials.steps_left, tuning.STEPS_FOR_FURTHER_ADVICE)
    # In turns, so that no ladder uses up the others' share of the work.
    while turns := _turns(limits, [*alone, *together]):
        _take(turns, trials)

    confirmed = [
        _without_needless_changes(limits, each.rungs[each.confirmed], trials)
        for each in ladders
        if each.confirmed is not None
    ]
    nearest: list[Thresholds] = []
    for setting in sorted(confirmed, key=lambda each: _distance(limits, each)):
        if not any(_is_looser(setting, than=nearer) for nearer in nearest):
            nearest.append(setting)
    return nearest[: tuning.SUGGESTIONS_SHOWN]


def _turns(limits: Thresholds, ladders: list[_Ladder], nearer_than: float = inf) -> list[Turn]:
    """The next rung of each ladder that has one."""
    turns = []
    for ladder in ladders:
        reach = sum(_distance(limits, each) < nearer_than for each in ladder.rungs)
        if (rung := ladder.next_rung(reach)) is not None:
            turns.append((ladder, rung))
    return turns


def _take(turns: list[Turn], trials: Trials) -> None:
    outcomes = trials.find([ladder.rungs[rung] for ladder, rung in turns])
    for (ladder, rung), found in zip(turns, outcomes, strict=True):
        if found:
            ladder.confirmed = rung
        else:
            ladder.failed = rung


def _nearest(limits: Thresholds, ladders: list[_Ladder]) -> float:
    confirmed = (each.rungs[each.confirmed] for each in ladders if each.confirmed is not None)
    return min((_distance(limits, each) for each in confirmed), default=inf)


def changes(start: Thresholds, end: Thresholds) -> dict[str, Any]:
    return {name: value for name, value in asdict(end).items() if value != getattr(start, name)}


def _ladders(limits: Thresholds) -> list[_Ladder]:
    """One that loosens all thresholds together, and one for each alone."""
    genes = {max(2, int(limits.min_genes * 0.8**step)) for step in range(1, 40)}
    alone: dict[str, list[Any]] = {
        "epsilon": [value for value in tuning.SUGGESTED_EPSILONS if value > limits.epsilon],
        "min_genes": sorted((count for count in genes if count < limits.min_genes), reverse=True),
        "min_samples": list(range(limits.min_samples - 1, 2, -1)),
        "min_times": list(range(limits.min_times - 1, 2, -1)),
    }
    for name in ("gamma", "min_diff"):
        if value := getattr(limits, name):
            alone[name] = [float(f"{value * share:.2g}") for share in (0.5, 0.2, 0)]

    together = []
    for rung in range(1, tuning.JOINT_RUNGS + 1):
        steps = {
            name: round(len(values) * rung / tuning.JOINT_RUNGS) for name, values in alone.items()
        }
        together.append(replace(limits, **{k: alone[k][n - 1] for k, n in steps.items() if n}))
    for name, least in tuning.LAST_RESORTS:
        together.append(replace(together[-1], **{name: min(least, getattr(together[-1], name))}))
    return [
        _Ladder([rung for rung in dict.fromkeys(together) if rung != limits]),
        *(_Ladder([replace(limits, **{name: value}) for value in alone[name]]) for name in alone),
    ]


def _without_needless_changes(asked: Thresholds, found: Thresholds, trials: Trials) -> Thresholds:
    for name in reversed(changes(asked, found)):
        restored = replace(found, **{name: getattr(asked, name)})
        if restored != asked and trials.find([restored])[0]:
            found = restored
    return found


def _distance(start: Thresholds, end: Thresholds) -> float:
    """The sum of the log ratios. A sample or a time point counts for more than a share of genes."""
    weights = {"min_samples": 3, "min_times": 3}
    return sum(
        weights.get(name, 1) * abs(log((value + 0.01) / (getattr(start, name) + 0.01)))
        for name, value in changes(start, end).items()
    )


def _is_looser(limits: Thresholds, *, than: Thresholds) -> bool:
    return all(
        (value > getattr(than, name)) == (name == "epsilon")
        for name, value in changes(than, limits).items()
    )
