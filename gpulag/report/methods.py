"""What was done, in words: a paragraph for a paper, the call that repeats it, and the settings."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from gpulag.report.groups import Family
from gpulag.wording import counted, joined

_REFERENCES = {
    "An et al. 2006": "An L, Riddle NC, Birchler JA, Doerge RW (2006). Clustering a series of "
    "replicated polyploid gene expression experiments in maize. Conference on Applied Statistics "
    "in Agriculture. doi:10.4148/2475-7772.1120",
    "Benjamini and Hochberg 1995": "Benjamini Y, Hochberg Y (1995). Controlling the false "
    "discovery rate: a practical and powerful approach to multiple testing. Journal of the Royal "
    "Statistical Society B 57, 289\N{EN DASH}300.",
    "Law et al. 2014": "Law CW, Chen Y, Shi W, Smyth GK (2014). voom: precision weights unlock "
    "linear model analysis tools for RNA-seq read counts. Genome Biology 15, R29.",
    "Ritchie et al. 2006": "Ritchie ME, Diyagama D, Neilson J, van Laar R, Dobrovic A, Holloway A, "
    "Smyth GK (2006). Empirical array quality weights in the analysis of microarray data. BMC "
    "Bioinformatics 7, 261.",
    "Smyth 2004": "Smyth GK (2004). Linear models and empirical Bayes methods for assessing "
    "differential expression in microarray experiments. Statistical Applications in Genetics and "
    "Molecular Biology 3, article 3.",
    "Tibshirani et al. 2001": "Tibshirani R, Walther G, Hastie T (2001). Estimating the number of "
    "clusters in a data set via the gap statistic. Journal of the Royal Statistical Society B 63, "
    "411\N{EN DASH}423.",
    "Xu et al. 2009": "Xu X, Lu Y, Tan KL, Tung AKH (2009). Finding time-lagged 3D clusters. IEEE "
    "International Conference on Data Engineering.",
}


class Methods(NamedTuple):
    paragraph: str
    call: str
    references: list[str]
    steps: list[str]
    settings: dict[str, str]


def describe(run: Mapping[str, Any], families: list[Family]) -> Methods | None:
    """None for a simulation's truth, to which nothing was done."""
    if "shape" not in run:
        return None
    analysis = {"cluster": _cluster, "modules": _modules, "mine": _mine}[run["command"]]
    return _around(run, analysis(run, families), families[0].enrichment is not None)


def describe_timing(
    run: Mapping[str, Any], n_samples: int, *, has_enrichment: bool
) -> Methods | None:
    return _around(run, _timing(run, n_samples), has_enrichment) if "shape" in run else None


def _around(run: Mapping[str, Any], analysis: list[str], has_enrichment: bool) -> Methods:
    """An analysis's own sentences, with those that all analyses share."""
    options = run["parameters"]
    sentences = [
        f"Expression of {counted(run['shape'][0], 'gene')} in {_design(run)} was analysed with "
        f"gpulag {run['version']}.",
        *_preparation(run),
        *_linear_model(run),
        *analysis,
    ]
    if has_enrichment:
        sentences.append(
            "Gene sets were tested for enrichment against the expressed genes"
            f"{' of that list' * _has_gene_list(run)} by a hypergeometric test, with q-values by "
            "the false discovery rate (Benjamini and Hochberg 1995)."
        )
    paragraph = " ".join(sentences)
    return Methods(
        paragraph,
        run.get("command_line") or run.get("python_call", ""),
        [text for name, text in _REFERENCES.items() if name in paragraph],
        _steps(run),
        {name.replace("_", " "): _in_words(value) for name, value in options.items()},
    )


def _has_gene_list(run: Mapping[str, Any]) -> bool:
    return any(note.startswith("The list of genes names") for note in run["notes"])


def _design(run: Mapping[str, Any]) -> str:
    _, n_samples, n_times = run["shape"]
    control = " and a control" * (run["parameters"].get("control") is not None)
    if n_times == 1:
        return counted(n_samples, "condition") + control
    return f"{counted(n_samples, 'sample')}{control} at {counted(n_times, 'time')}"


def _preparation(run: Mapping[str, Any]) -> list[str]:
    options = run["parameters"]
    # A record of format 1 tells of logarithms only in its notes.
    is_logged = options.get("log", "log2(x + 1)" in " ".join(run["notes"]))
    steps = {
        "normalised for sequencing depth": options.get("transform") == "counts",
        "centred to one level in each column": options.get("median_centred"),
        "transformed to log2(x + 1)": is_logged,
    }
    done = [step for step, is_done in steps.items() if is_done]
    sentences = [f"Values were {joined(done) or 'used as given'}."]
    if least := options.get("min_expression"):
        sentences.append(f"Genes below {least:g} in every condition were set aside.")
    if _has_gene_list(run):
        sentences.append("The analysis was then limited to a list of genes.")
    return sentences


def _linear_model(run: Mapping[str, Any]) -> list[str]:
    """Older records lack most of these keys."""
    options, sentences = run["parameters"], []
    if (control := options.get("control")) is not None:
        sentences.append(
            f"Each sample was analysed as its difference from the control, {control}, at the same "
            "time."
        )
    if subject := options.get("subject"):
        sentences.append(f"The model allowed for repeated measures of each subject ({subject}).")
    if factors := options.get("adjust"):
        sentences.append(f"The effects of {joined(factors)} were removed by least squares.")
    if covariates := options.get("covariate"):
        sentences.append(f"The linear effects of {joined(covariates)} were removed as covariates.")
    if run.get("library_weights"):
        sentences.append(
            "Each library was weighted by its quality (Ritchie et al. 2006), and each value by the "
            "precision expected at its level of expression (Law et al. 2014)."
        )
    # `modules` counts the changing genes only where it has the replicates' errors.
    if options.get("errors") == "moderated" or "genes_changing" in run:
        sentences.append(
            "Standard errors were estimated from the replicates, and moderated by empirical Bayes "
            "(Smyth 2004)."
        )
    return sentences


def _cluster(run: Mapping[str, Any], families: list[Family]) -> list[str]:
    broad, sentences = families[0], []
    if count := int(broad.members.note.str.startswith("no change").sum()):
        is_tested = broad.members.q_change.notna().any()
        how = "fitted no profile that other genes share clearly better than a flat line"
        if is_tested:
            how = (
                "were significant neither in moderated F-tests of the replicates nor along the "
                "profiles that other genes share, at a false discovery rate of 0.05 "
                "(Benjamini and Hochberg 1995)"
            )
        sentences.append(f"Genes were set aside as unchanged if they {how}: {count:,} in all.")
    if not broad.numbers:
        return [*sentences, "No clusters were found."]
    method = "CORE, which joins" if broad.is_signed else "iCORE, which separates"
    sentences.append(
        f"{counted(int(broad.members.cluster.count()), 'gene')} were grouped by the shape of their "
        f"profiles into {counted(len(broad.numbers), 'cluster')} with {method} opposite profiles "
        "(An et al. 2006)."
    )
    if "choice_of_k" in run:
        sentences.append("The gap statistic (Tibshirani et al. 2001) chose the number of clusters.")
    sentences += [
        f"Groups of genes that recurred over many clusterings gave "
        f"{counted(len(tight.numbers), tight.noun)}."
        for tight in families[1:]
    ]
    return sentences


def _modules(run: Mapping[str, Any], families: list[Family]) -> list[str]:
    options, family = run["parameters"], families[0]
    sentences = [
        f"Modules were sought as sets of at least {options['min_genes']} genes that follow one "
        "template, each gene with its own delay, scale and sign, after the time-lagged clusters of "
        "LagMiner (Xu et al. 2009). Members were admitted at a false discovery rate of "
        f"{options['fdr']:g}."
    ]
    if "reproducibility" in family.clusters:
        sentences.append(
            "The modules were fitted as a mixture, beside a background of genes that vary on their "
            "own. "
            + (
                f"Their hierarchy was cut at {options['modules']}."
                if options["modules"]
                else "Those that added little to the likelihood were removed."
            )
        )
    if run.get("is_continuum"):
        sentences.append("The responses formed a continuum, which the modules summarise.")
    if "genes_changing" in run:
        sentences.append("A module was reported only if its template repeated between replicates.")
    else:
        sentences.append("Each module was tested against independent genes.")
    if options.get("period"):
        sentences.append(f"Time was taken as a cycle of {_period(run)}.")
    if "delay" in family.members:
        sentences.append(
            "Delays are given against each module's median member, with 95% intervals."
        )
    return [*sentences, _found(family)]


def _timing(run: Mapping[str, Any], n_samples: int) -> list[str]:
    options = run["parameters"]
    is_rhythm, is_compared = options.get("period") is not None, n_samples > 1
    tested = "Changes over time"
    if is_rhythm:
        tested = f"Rhythms with a period of {_period(run)}, fitted by harmonic regression,"
    if is_compared:
        tested += f" and differences from {options['reference']}"
    rate = f"at a false discovery rate of {options['fdr']:g}"
    sentences = [
        "Each gene was fitted by a weighted linear model, with variances moderated by empirical "
        "Bayes (Smyth 2004).",
        f"{tested} were tested by F-tests, {rate} (Benjamini and Hochberg 1995).",
    ]
    if run.get("noise") == "smoothness":
        sentences = [
            "Without replicates, each gene's noise was estimated as what no smooth curve explains.",
            f"{tested} were tested by the rank of their Bayes factors among simulated flat genes, "
            f"{rate} (Benjamini and Hochberg 1995).",
        ]
    if is_rhythm:
        classes = "Rhythms were classed against the reference by direct tests between the samples."
        phases = "A phase is the time of the cosine's peak. Intervals are at 95%."
        return [*sentences, *[classes] * is_compared, phases]
    return [
        *sentences,
        "Each gene's curve is its posterior under a mixture of Gaussian-process priors, whose "
        "shares were estimated from all genes.",
        "Its half-time is when its change, on the linear scale, first reaches half of its extreme.",
        "The 95% intervals come from draws of the posterior.",
    ]


def _period(run: Mapping[str, Any]) -> str:
    return f"{run['parameters']['period']:g} {run.get('time_unit') or ''}".strip()


def _mine(run: Mapping[str, Any], families: list[Family]) -> list[str]:
    options = run["parameters"]
    sentences = [
        f"Time-lagged clusters of at least {counted(options['min_genes'], 'gene')}, "
        f"{counted(options['min_samples'], 'sample')} and {counted(options['min_times'], 'time')}, "
        f"with an S²Score of at most {options['epsilon']:g}, were mined by the rules of LagMiner "
        f"(Xu et al. 2009). The search was {'' if run['exhaustive'] else 'not '}exhaustive."
    ]
    if count := options.get("permutations"):
        sentences.append(f"Family-wise p-values come from {counted(count, 'permutation')}.")
    return [*sentences, _found(families[0])]


def _found(family: Family) -> str:
    genes = counted(family.members.row.nunique(), "gene")
    return f"This gave {counted(len(family.numbers), family.noun)}, with {genes} in all."


def _steps(run: Mapping[str, Any]) -> list[str]:
    sources, seconds = (
        joined([each["name"] for each in run["inputs"]]),
        sum(run["timings"].values()),
    )
    has_time = len(run["times"]) > 1
    return [
        f"Read {counted(run['shape'][0], 'gene')} in {_design(run)}, from {sources}.",
        f"{'Samples' if has_time else 'Conditions'}: {joined(run['samples'])}.",
        *[f"Times: {joined(run['times'])}."] * has_time,
        *map(with_flags, run["notes"]),
        f"It ran with {run['backend']} on {run['hardware']}, in {seconds:.1f} s.",
    ]


def _in_words(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list | tuple):
        return ", ".join(map(_in_words, value)) or "none"
    return "none" if value is None else f"{value:g}" if isinstance(value, float) else str(value)


def with_flags(text: str) -> str:
    return re.sub(
        r"`(\w+)`", lambda name: "-k" if name[1] == "k" else "--" + name[1].replace("_", "-"), text
    ).replace("`", "")
