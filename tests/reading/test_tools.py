"""Tables as well-known programs write them, and names as people give them."""

import numpy as np
import pandas as pd
import pytest

import gpulag

N = 40
RNG = np.random.default_rng(0)
GENES = [f"G{row}" for row in range(N)]
NAMES = [f"wt_{time}h_{rep}" for time in (0, 2, 6) for rep in (1, 2)]
COUNTS = pd.DataFrame(RNG.poisson(RNG.lognormal(5, 1, (N, 1)), (N, 6)), GENES, NAMES)
LOGS = pd.DataFrame(RNG.normal(8, 1, (N, 3)).round(2), GENES, ["0h", "2h", "6h"])
SYMBOLS = [f"Sym{row}" for row in range(N)]
P, LENGTHS, SIGNED = RNG.random(N).round(4), RNG.integers(300, 9000, N), RNG.normal(size=N).round(3)


def table(first, *parts, **more):
    whole = pd.concat([pd.DataFrame(each, GENES) for each in parts], axis=1)
    return whole.assign(**more).rename_axis(first)


def tsv(*parts, **more):
    return table(*parts, **more).to_csv(sep="\t")


def long(gene, value, **more):
    rows = COUNTS.rename_axis(gene).melt(ignore_index=False, var_name="name", value_name=value)
    return rows.assign(**more).reset_index()


def filled(names, values):
    return dict.fromkeys(names.split(","), values)


LAYOUTS = {
    "DESeq2": table(
        "", filled("baseMean,log2FoldChange,lfcSE,stat", SIGNED), filled("pvalue,padj", P), COUNTS
    ).to_csv(),
    "edgeR": tsv("", filled("logFC,logCPM,F", SIGNED), filled("PValue,FDR", P), COUNTS),
    "limma": tsv("ID", COUNTS, filled("logFC,AveExpr,t,B", SIGNED), filled("P.Value,adj.P.Val", P)),
    "featureCounts": "# Program:featureCounts\n"
    + tsv(
        "Geneid",
        {"Chr": "1;1", "Start": "5;90", "End": "9;99", "Strand": "+;+", "Length": LENGTHS},
        COUNTS.add_prefix("star/").add_suffix("Aligned.sortedByCoord.out.bam"),
    ),
    "HTSeq": tsv("", COUNTS.add_suffix(".htseq.counts"))
    + "".join(f"__{row}" + "\t9" * 6 + "\n" for row in ("no_feature", "too_low_aQual")),
    "Salmon": tsv("gene_id", {"gene_name": SYMBOLS}, COUNTS.add_suffix("_quant")),
    "R's write.table": table("", COUNTS).to_csv(sep=" ", index_label=False, quoting=2),
    "R's write.csv2": table("gene", COUNTS / 1).reset_index().to_csv(sep=";", decimal=","),
    "Cuffdiff": tsv(
        "tracking_id",
        {"class_code": "-", "gene_short_name": SYMBOLS, "locus": "1:5-9", "length": LENGTHS},
        *(each.add_suffix(end) for each, end in [(COUNTS, "_FPKM"), (COUNTS / 2, "_conf_lo")]),
    ),
    "MaxQuant": tsv(
        "Protein IDs",
        {"Majority protein IDs": GENES, "Gene names": SYMBOLS, "Score": P, "Intensity": LENGTHS},
        *((COUNTS * k).add_prefix(word) for k, word in [(2, "Intensity "), (1, "LFQ intensity ")]),
        {"Reverse": "", "Potential contaminant": "", "id": range(N)},
    )
    + "P02769\tx\tALB\t1\t1"
    + "\t5" * 12
    + "\t\t+\t40\n",
    "DIA-NN": tsv(
        "Protein.Group",
        {
            "Protein.Names": SYMBOLS,
            "Genes": SYMBOLS,
            "N.Sequences": 3,
            "N.Proteotypic.Sequences": 2,
        },
        COUNTS.add_prefix("D:\\runs\\").add_suffix(".raw.dia"),
    ),
    "MetaCycle": table(
        "CycID", filled("JTK_pvalue,meta2d_pvalue,meta2d_BH.Q", P), {"meta2d_phase": SIGNED}, COUNTS
    ).to_csv(),
    "annotated": tsv("gene", {"Entrez ID": LENGTHS, "symbol": SYMBOLS}, COUNTS, Length=LENGTHS),
    "names last": table("gene", COUNTS, symbol=SYMBOLS, gene=GENES).to_csv(index=False),
    "decoys and a total": tsv("Protein", COUNTS) + "REV__P1" + "\t9" * 6 + "\nTotal" + "\t99" * 6,
    "long with a total": long("gene", "value").to_csv(index=False) + "Total,,12345\n",
    "pivot_longer": long("gene", "value").to_csv(index=False),
    "long with symbols": long("gene_id", "count", symbol=SYMBOLS * 6)
    .rename(columns={"name": "sample"})
    .to_csv(index=False),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_only_the_data_is_read(write, layout):
    cube = gpulag.read_cube(write("table.txt", LAYOUTS[layout]))
    assert (cube.genes, cube.samples, cube.times) == (tuple(GENES), ("wt",), ("0h", "2h", "6h"))
    np.testing.assert_array_equal(cube.columns, COUNTS)
    if SYMBOLS[-1] in LAYOUTS[layout]:
        assert SYMBOLS in [list(cells) for _, cells in cube.annotations.items()]


def test_tximport_needs_the_measure_named(write):
    parts = {"abundance.": COUNTS / 7, "counts.": COUNTS, "length.": COUNTS + 1000.5}
    path = write("txi.tsv", tsv("", *(each.add_prefix(word) for word, each in parts.items())))
    with pytest.raises(gpulag.UnclearDesignError, match=r"length\.wt_0h_1"):
        gpulag.read_cube(path)
    np.testing.assert_array_equal(gpulag.read_cube(path, value_column="counts").columns, COUNTS)


@pytest.mark.parametrize(
    "other",
    [
        pd.DataFrame(RNG.random((N, 3)), GENES, LOGS.columns),
        pd.DataFrame(RNG.uniform(1.5, 3, (N, 3)), GENES, LOGS.columns),
        pd.DataFrame(RNG.integers(1, 200, (N, 3)), GENES, LOGS.columns),
    ],
    ids=["probabilities", "spreads", "whole numbers"],
)
def test_another_kind_of_number_is_doubted_whatever_its_name(other):
    with pytest.raises(gpulag.UnclearDesignError, match="'foo_0h', 'foo_2h', 'foo_6h' may or"):
        gpulag.read_cube(table("gene", LOGS.add_prefix("wt_"), other.add_prefix("foo_")))


def test_replicated_samples_may_lie_far_apart():
    low = LOGS.set_axis(["rep1", "rep2", "rep3"], axis=1)
    cube = gpulag.read_cube(table("gene", low.add_prefix("wt_"), (low + 6).add_prefix("ko_")))
    assert cube.samples == ("wt", "ko")


def test_a_last_line_that_is_no_row_is_no_gene(write):
    text = tsv("gene", LOGS)
    assert len(gpulag.read_cube(write("t.txt", f"~~~\n{text}~~~\n")).genes) == N
    with pytest.raises(gpulag.InputError, match="line 42: the row has 1 cell"):
        gpulag.read_cube(write("t.txt", f"{text}Exported today\n"))


def test_a_long_table_of_only_two_times():
    rows = LOGS.iloc[:, :2].set_axis([0, 6], axis=1).rename_axis("gene")
    with pytest.raises(gpulag.InputError, match=r"long table.*`gene_column` and `value_column`"):
        gpulag.read_cube(rows.melt(ignore_index=False, var_name="hpi", value_name="y"))


def test_a_name_alone_drops_no_column():
    organs = LOGS.set_axis(["liver", "kidney", "heart"], axis=1)
    with pytest.raises(gpulag.UnclearDesignError, match="'Length' may or may not"):
        gpulag.read_cube(table("gene", organs, Length=LOGS["0h"]))
    assert gpulag.read_cube(table("gene", organs, Length=LENGTHS)).samples == tuple(organs)


@pytest.mark.parametrize(
    ("headings", "samples", "times"),
    [
        ("wt_0h wt_0p5h wt_1h wt_1_5h", "wt", "0h 0.5h 1h 1.5h"),
        ("t0 t0.5 t1 t2", "all", "t0 t0.5 t1 t2"),
        ("0.5 1 1.5 2", "all", "0.5 1 1.5 2"),
        ("X18 X19 X20", "all", "18 19 20"),
        ("R_1 R_2 S_1 S_2", "R S", "0"),
        ("D1 D2 D3 T1 T2 T3", "D T", "0"),
        ("long_day_1 long_day_2 short_day_1 short_day_2", "long_day short_day", "0"),
        ("stat_rep1 stat_rep2 log_rep1 log_rep2", "stat log", "0"),
        ("SD_0h SD_4h LD_0h LD_4h", "SD LD", "0h 4h"),
        ("wt1_S5 wt2_S9 ko1_S13 ko2_S24", "wt ko", "0"),
        ("GSM101_a_0h_1 GSM102_a_0h_2 GSM103_a_2h_1 GSM104_a_2h_2", "a", "0h 2h"),
        ("t0_vs_t6 t0_vs_t12 t0_vs_t24", "t0_vs", "t6 t12 t24"),
    ],
)
def test_names_that_fit_one_pattern(headings, samples, times):
    cube = gpulag.read_cube(pd.DataFrame(1.0, ["g", "h"], headings.split()))
    assert (" ".join(cube.samples), " ".join(cube.times)) == (samples, times)


@pytest.mark.parametrize(
    "headings",
    [
        "wt_0h wt_0_1h wt_0_3h wt_1h",
        "wt_0h wt_1h wt_1h30min wt_2h",
        "ZT0 ZT0_5 ZT1 ZT2",
        "wt_1 wt_2 wt_4 ko_1 ko_2 ko_4",
        "wt_1_ACGT wt_2_TTGC ko_1_GGAT ko_2_CATG",
        "S1_wt_2h_rep1 S2_wt_2h_rep2 S3_wt_6h_rep1 S4_wt_6h_rep2",
        "wt_2h_run1 wt_2h_run2 wt_6h_run1 wt_6h_run2",
        "2h_vs_0h 4h_vs_2h 8h_vs_4h",
        "2h 6h 2h_MAD 6h_MAD",
        "wt_2h wt_6h wt_2h_spread wt_6h_spread",
        "wt_TPM ko_TPM wt_counts ko_counts",
        "wt_rep1 wt_rep2 ko_rep1 ko_rep2 wt_mean ko_mean",
        "0h 2h 4h 6h R2",
        "control 2h 4h 8h",
        "x18 19 20 21",
    ],
)
def test_names_that_do_not(headings):
    with pytest.raises(gpulag.UnclearDesignError):
        gpulag.read_cube(pd.DataFrame(1.0, ["g", "h"], headings.split()), aligned=False)


@pytest.mark.parametrize("key", ["hour", "dose", "stage"])
def test_a_long_table_under_other_headings(key):
    rows = LOGS.set_axis([0, 2, 6], axis=1).rename_axis("probe")
    rows = rows.melt(ignore_index=False, var_name=key, value_name="level").reset_index()
    with pytest.raises(gpulag.InputError, match="`gene_column` and `value_column`"):
        gpulag.read_cube(rows)
    cube = gpulag.read_cube(rows, gene_column="probe", value_column="level")
    np.testing.assert_array_equal(cube.values[:, 0], LOGS)
