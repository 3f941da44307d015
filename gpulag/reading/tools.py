"""The columns that well-known programs write beside the data."""

import re

from gpulag.errors import InputError
from gpulag.reading.grid import Grid
from gpulag.reading.source import Source
from gpulag.wording import listed

# A format is recognised by all of the first headings. Those that the pattern fits are its own too.
_OWN_COLUMNS = {
    "featureCounts or BED": ("chr start end", "strand|length|width"),
    "UCSC": ("chrom chromstart chromend", "strand|score"),
    "GenomicRanges": ("seqnames start end", "strand|width"),
    "DESeq2": ("basemean log2foldchange pvalue padj", "lfcse|stat"),
    "limma": ("aveexpr pvalue adjpval", "logfc|[tbf]|ci[lr]"),
    "edgeR": ("logcpm pvalue", "logfc|fdr|lr|f"),
    "MetaCycle": ("meta2dpvalue", r"meta2d.*|(jtk|ls|ars)(pvalue|bhq|period|adjphase|amplitude)"),
    "PCL": ("name gweight", "gorder"),
    "DIA-NN": ("proteingroup nsequences", "nproteotypicsequences"),
}
# By a heading that marks the format: its families of values, with the usual choice first.
_FAMILIES = {
    "proteinids": ("LFQ intensity", "Reporter intensity corrected", "Ratio H/L normalized"),
    "majorityproteinids": ("Intensity",),
    "proteinprobability": ("MaxLFQ Intensity",),
    "trackingid": ("FPKM",),
}


def recognise(grid: Grid, value_column: str | None) -> Source:
    """`value_column` is a word that starts or ends the headings of one family of columns."""
    keys = {re.sub(r"[\W_]", "", name.casefold()): at for at, name in enumerate(grid.header)}
    usual = [word for mark, words in _FAMILIES.items() if mark in keys for word in words]
    for word in [value_column] if value_column else usual:
        loose = r"[\W_]".join(map(re.escape, re.split(r"[\W_]", word)))
        family = re.compile(rf"{loose}[\W_]+(.+)|(.+?)[\W_]+{loose}", re.IGNORECASE)
        found = {at: m for at, name in enumerate(grid.header) if (m := family.fullmatch(name))}
        if found:
            own = dict.fromkeys(keys.values() if usual else (), f"the format has beside {word!r}")
            titles = [match[1] or match[2] for match in found.values()]
            notes = (f"The values are from the {word!r} columns.",)
            return Source(grid, list(found), titles=titles, own=own, notes=notes)
    if value_column:
        raise InputError(
            f"{grid.name} has {listed(grid.header, 12)}. `value_column` must start or end several "
            "of them, or be that of a long table, whose samples and times `by` and `time` name."
        )
    own = {
        at: f"{tool} adds"
        for tool, (marks, others) in _OWN_COLUMNS.items()
        if keys.keys() >= set(marks.split())
        for key, at in keys.items()
        if key in marks.split() or re.fullmatch(others, key)
    }
    return Source(grid, own=own, are_libraries=grid.header[:2] == ["Geneid", "Chr"])
