"""Every format, written from one cube and read back."""

import gzip
import io
from datetime import datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import gpulag
from gpulag.reading import delimited

GENES = ["007", "1e5", "NA", "mt-Co1", "Müller", "a b", 'say "x"', "a,b;c", "#N/A", "=1+1", "12"]
TIMES = [["0h", "30min", "2h", "1d"], ["ZT2", "ZT10", "ZT18"], ["t1", "t2", "t12"], ["6M", "12M"]]
SAMPLES = ["liver", "2X", "wild type", "Kö"]


@st.composite
def experiments(draw):
    """A table with headings that spell out its design, and that design."""
    genes = draw(st.lists(st.sampled_from(GENES), min_size=3, max_size=7, unique=True))
    genes += genes[: draw(st.integers(0, 1))]
    samples = draw(st.lists(st.sampled_from(SAMPLES), min_size=1, max_size=3, unique=True))
    times, replicates = draw(st.sampled_from(TIMES)), draw(st.integers(1, 2))
    rng = np.random.default_rng(draw(st.integers(0, 1000)))
    rows = [
        (s, t, f"rep{r + 1}")
        for s in samples
        for t in rng.permutation(times)
        for r in range(replicates)
    ]
    sheet = pd.DataFrame(
        rows, pd.Index(map("_".join, rows), name="column"), ["condition", "time", "replicate"]
    )
    values = rng.normal(0, 300, (len(genes), len(sheet))).round(2)
    values[1:][rng.random(values[1:].shape) < 0.1] = np.nan
    return pd.DataFrame(values, pd.Index(genes, name="gene"), list(sheet.index)), sheet


@st.composite
def spellings(draw):
    separator, decimal = draw(st.sampled_from(["\t.", ",.", ";.", ";,", "\t,"]))
    options = {"sep": separator, "decimal": decimal, "quoting": draw(st.sampled_from([0, 1, 2]))}
    options |= {"na_rep": draw(st.sampled_from(["", "NA", "NaN", "#N/A", "-Inf"]))}
    above = draw(st.sampled_from(["", "\n", "My data, 2024\n\n", "# made by a script\n"]))
    end = draw(st.sampled_from(["\n", "\r\n", "\r", "\n\n"]))
    encoding = draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    pack = draw(st.sampled_from([bytes, gzip.compress]))
    return lambda table, **more: pack(
        (above + table.to_csv(**options | more)).replace("\n", end).encode(encoding)
    )


def long_form(table, sheet):
    long = table.melt(ignore_index=False, var_name="column").join(sheet, on="column").reset_index()
    return long.rename(columns={"condition": "Sample"}).drop(columns="column")


def workbook(**sheets):
    stream = io.BytesIO()
    with pd.ExcelWriter(stream, engine="openpyxl") as writer:
        for title, table in sheets.items():
            table.to_excel(writer, sheet_name=title)
            for cell in writer.sheets[title]["A"]:
                cell.data_type = "s"
    return stream.getvalue()


def gct(table, sheet, version):
    rows = table.reset_index(allow_duplicates=True)
    rows.insert(1, "Description", "7")
    head, body = rows.to_csv(sep="\t", index=False).split("\n", 1)
    about = "".join(f"{name}\tna\t" + "\t".join(sheet[name]) + "\n" for name in sheet)
    sizes = "{}\t{}".format(*table.shape)
    return (
        f"#1.2\n{sizes}\n{head}\n{body}"
        if version == 2
        else f"#1.3\n{sizes}\t1\t3\n{head}\n{about}{body}"
    )


def geo(table, sheet):
    named = table.set_axis([f"GSM{at}" for at in range(len(sheet))], axis=1).rename_axis("ID_REF")
    titles = "\t".join(f'"{name}"' for name in sheet.index)
    return (
        f'!Series_title\t"A test"\n\n!Sample_title\t{titles}\n!series_matrix_table_begin\n'
        + named.to_csv(sep="\t", na_rep="null")
        + "!series_matrix_table_end\n"
    )


def annotated(table):
    return table.assign(Length=1500, chr="7", symbol="Abc").iloc[
        :, [-1, -2, *range(table.shape[1] + 1)]
    ]


def feature_counts(table):
    paths = table.rename(columns="/data/run_2/{}.sorted.bam".format).rename_axis("Geneid")
    for name in ("Length", "Strand", "End", "Start", "Chr"):
        paths.insert(0, name, 5)
    return '# Program:featureCounts v2; Command:"featureCounts" "-a"\n' + paths.to_csv(sep="\t")


FORMS = {
    "table and sheet": lambda table, sheet, spell: (spell(annotated(table)), spell(sheet)),
    "table alone": lambda table, sheet, spell: (spell(annotated(table)),),
    "names last": lambda table, sheet, spell: (spell(table.assign(gene=table.index), index=False),),
    "R's table alone": lambda table, sheet, spell: (spell(table, index_label=False),),
    "long": lambda table, sheet, spell: (spell(long_form(table, sheet), index=False),),
    "long with row numbers": lambda table, sheet, spell: (spell(long_form(table, sheet)),),
    "workbook": lambda table, sheet, _: (workbook(design=sheet, data=table),) * 2,
    "workbook alone": lambda table, sheet, _: (workbook(data=table),),
    "GCT 1.2": lambda table, sheet, _: (gct(table, sheet, 2),),
    "GCT 1.3": lambda table, sheet, _: (gct(table, sheet, 3),),
    "GCT 1.3 and sheet": lambda table, sheet, spell: (gct(table, sheet, 3), spell(sheet)),
    "GEO": lambda table, sheet, _: (geo(table, sheet),),
    "GEO and sheet": lambda table, sheet, spell: (geo(table, sheet), spell(sheet)),
    "featureCounts": lambda table, sheet, _: (feature_counts(table),),
    "featureCounts and sheet": lambda table, sheet, spell: (feature_counts(table), spell(sheet)),
    "DataFrames": lambda table, sheet, _: (annotated(table).reset_index(), sheet),
    "DataFrame alone": lambda table, sheet, _: (table,),
    "DataFrame with levels": lambda table, sheet, _: (
        table.set_axis(pd.MultiIndex.from_frame(sheet), axis=1),
    ),
    "long DataFrame": lambda table, sheet, _: (long_form(table, sheet),),
}
QUICK = settings(
    max_examples=12,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)


def assert_holds(cube, table, sheet):
    samples = list(dict.fromkeys(sheet.condition))
    times = next(each for each in TIMES if set(each) == set(sheet.time))
    assert (list(cube.genes), list(cube.samples), list(cube.times)) == (
        list(table.index),
        samples,
        times,
    )
    means = table.T.groupby([sheet.condition, sheet.time]).mean()
    expected = means.loc[[(s, t) for s in samples for t in times]].to_numpy().T
    np.testing.assert_allclose(cube.values, expected.reshape(cube.shape), atol=1e-9)


@pytest.mark.parametrize("form", FORMS)
@QUICK
@given(experiments(), spellings())
def test_every_form_gives_the_same_cube(write, form, experiment, spell):
    parts = FORMS[form](*experiment, spell)
    inputs = [
        each if isinstance(each, pd.DataFrame) else write(f"file{at}", each)
        for at, each in enumerate(parts)
    ]
    assert_holds(gpulag.read_cube(*inputs), *experiment)


@QUICK
@given(experiments())
def test_tricluster(write, experiment):
    table, sheet = experiment
    sheet = sheet[sheet.replicate == "rep1"]
    table = table[sheet.index]
    sizes = sheet.time.nunique(), sheet.condition.nunique(), len(table)
    text = "Total Times:\t{}\nTotal Samples:\t{}\nTotal Genes:\t{}\n".format(*sizes)
    for time, group in sheet.groupby("time"):
        block = table[group.index].set_axis(list(group.condition), axis=1).rename_axis("NAME")
        text += f"Time\t{time}\n" + block.reset_index().to_csv(sep="\t", index_label="ID")
    assert_holds(gpulag.read_cube(write("cube.tab", text)), table, sheet)


@pytest.mark.parametrize(
    ("headings", "samples", "times"),
    [
        ("1X_1 1X_2 2X_1 2X_2 2X_3", "1X 2X", "0"),
        ("ctrl1 ctrl2 ko3 ko4", "ctrl ko", "0"),
        ("liver kidney liver", "liver kidney", "0"),
        ("0 15 60", "all", "0 15 60"),
        ("t1 t2 t10", "all", "t1 t2 t10"),
        ("a_0 a_4 a_8 b_0 b_4 b_8", "a b", "0 4 8"),
        ("a_0_1 a_0_2 a_4_1 a_4_2 a_8_1", "a", "0 4 8"),
        ("a_0_r1 a_1_r1 a_2_r1 a_2_r2", "a", "0 1 2"),
        ("Cold_3H_1 Cold_3H_2 Cold_27H_1 Heat_3H_1 Heat_27H_1", "Cold Heat", "3H 27H"),
        ("wt.0.5h.R1 wt.12h.R1 ko.0.5h.R1 ko.12h.R1", "wt ko", "0.5h 12h"),
        ("day0_wt_rep1 day7_wt_rep1 day0_ko_rep1 day7_ko_rep1", "wt ko", "day0 day7"),
        ("wt_-2h wt_0h wt_4h", "wt", "-2h 0h 4h"),
        ("gal1_0h gal1_4h gal2_0h gal2_4h", "gal1 gal2", "0h 4h"),
        ("gal1_rep1 gal1_rep2 gal2_rep1 gal80_rep1", "gal1 gal2 gal80", "0"),
        ("MCF7_rep1 MCF7_rep2 K562_rep1", "MCF7 K562", "0"),
        ("control_r1 drug_1h_r1 drug_4h_r1", "control drug_1h drug_4h", "0"),
        ("a_0h a_2h hgnc_id GeneLength_nt JTK_pvalue", "a", "0h 2h"),
        ("a a.1 b b.1", "a b", "0"),
        ("X0h X0h.1 X2h X2h.1", "all", "0h 2h"),
        ("0 0.1 4 4.1 8 8.1", "all", "0 4 8"),
        ("WT_0 WT_1h WT_2h", "WT", "0 1h 2h"),
        ("WT0h WT2h KO0h KO2h", "WT KO", "0h 2h"),
        ("H1_ctrl H9_ctrl H1_ko", "H1_ctrl H9_ctrl H1_ko", "0"),
        ("10hpi 2hpi 1dpi", "all", "2hpi 10hpi 1dpi"),
        ("a_1 a_3 b_1 b_2 b_3", "a b", "0"),
        ("CD4+_1 CD4+_2 CD4-_1 CD4-_2", "CD4+ CD4-", "0"),
        ("a_1/Aligned.out.bam a_2/Aligned.out.bam b_1/Aligned.out.bam", "a b", "0"),
    ],
)
def test_designs_in_headings(headings, samples, times):
    names = headings.split()
    cube = gpulag.read_cube(pd.DataFrame(np.ones((2, len(names))), ["g", "h"], names))
    assert (cube.samples, cube.times) == (tuple(samples.split()), tuple(times.split()))
    assert f"read from the column names: {names[0]!r} is" in cube.notes[0]


@pytest.mark.parametrize(
    "headings",
    [
        "a_0 a_1 a_2 b_0 b_1 b_2",
        "S1 S2 S3 S4",
        "GSM10001 GSM10004 GSM10009",
        "a_0h a_2h a_4h phase",
        "0h 2h 4h 0h 2h 4h",
        "ZT0.1 ZT0.2 ZT4.1 ZT4.2",
        "WT.1.0h WT.1.6h WT.2.0h WT.2.6h",
        "WT_1_0h WT_2_0h WT_1_6h WT_2_6h",
        "ZT0_A ZT0_B ZT4_A ZT4_B",
        "pt_101 pt_205 pt_317",
        "Total Nuclear Cytoplasmic",
        "a_A a_B b_A b_B",
        "1.5 0.2 7.1",
        " ".join(f"{s}_{n}" for s in "ab" for n in range(1, 7)),
    ],
)
def test_unclear_headings_ask_for_a_sheet(headings):
    with pytest.raises(gpulag.InputError, match="Give a `design` sheet"):
        gpulag.read_cube(pd.DataFrame(1.0, ["g", "h"], headings.split()))


def test_numbers_read_as_replicates_are_explained_when_times_are_needed():
    table = pd.DataFrame(
        np.eye(12), list("abcdefghijkl"), [f"{s}_{n}" for s in "xyz" for n in "1234"]
    )
    with pytest.raises(
        gpulag.InputError, match="If those numbers are times, give a `design` sheet"
    ):
        gpulag.find_modules(table)


LONG = "gene,sample,time,value\n" + "".join(f"{g},s,{t},1\n" for g in "abc" for t in (0, 1))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (LONG + "a,s,1,2\n", "line 8: this gene already has a value"),
        (LONG + "a,,1,2\n", "line 8: column 'sample' has no value"),
        (LONG + "d,s,1,high\n", "line 8, column 'value': 'high' is not a number"),
        ("gene,x,y\na,1,2\nb,oops,3\nc,4,5\n", "line 3, column 'x': 'oops'"),
        (LONG + "d,S,1,2\n", "the samples 's' and 'S'"),
        ("a_rep1,a_rep2,b_rep1\n1,2,3\n4,5,6\n", "must begin with a column of gene names"),
        ("gene,tissue,time,value\na,x,0,1\na,y,0,2\n", "If one of 'tissue' tells them apart"),
        (",WT,WT,KO,KO\ngene,0,2,0,2\na,1,2,3,4\n", "two rows are headers"),
        ("Table 1,GSE1,TPM,,\ng,0,2,4,8\na,1,2,3,4\n", "column 4 has numbers but no name"),
        ("gene,a_0h,a_2h\nx,1,ND\ny,2,ND\n", "line 2, column 'a_2h': 'ND'"),
        ("gene;a_0h;a_2h\nx;1.046;12\ny;980;2.311\n", "line 2, column 'a_0h': '1.046' could"),
        ("gene\ta\tb\nx\t1.046\t12\ny\t980\t2.311\n", "line 2, column 'a': '1.046' could"),
        ("gene\tsample\tvalue\nx\ts\t12\ny\ts\t1.046\n", "line 3, column 'value': '1.046' could"),
        ("sample,time,value\ns,0,1\ns,4,2\n", "long table needs `gene_column`"),
        ("gene,symbol\na,b\n", "no column of data"),
        (
            "sample," + ",".join(f"g{n}x" for n in range(200)) + "\ns" + ",1" * 200,
            "Genes must be in rows",
        ),
        ("#1.2\n3\t1\nName\tDescription\tx\na\t\t1\n", "declares 3 genes"),
        (
            '!Series_title\t"x"\n!series_matrix_table_begin\nID_REF\tGSM1\n!series_matrix_table_end\n',
            "no data table",
        ),
        ('!Series_title\t"x"\n!series_matrix_table_begin\nID_REF\tGSM1\na\t1\n', "cut short"),
        (
            "Total Times:\t2\nTotal Samples:\t1\nTotal Genes:\t1\nTime\t0\nID\tNAME\ts\n0\ta\t1\n",
            "declares 2 times",
        ),
    ],
    ids=lambda text: text[:30],
)
def test_bad_files_name_the_cause(write, text, message):
    with pytest.raises(gpulag.InputError, match=message):
        gpulag.read_cube(write("data.txt", text))


def test_a_long_table_may_repeat_rows_as_replicates_or_leave_the_design_to_a_sheet(write):
    cube = gpulag.read_cube(
        write("long.csv", LONG + LONG.split("\n", 1)[1].replace(",1\n", ",3\n"))
    )
    assert (cube.columns.shape, cube.values.max()) == ((3, 4), 2)
    tidy = pd.DataFrame({"gene": list("aabb"), "sample": ["x", "y"] * 2, "count": [1, 2, 3, 4]})
    sheet = pd.DataFrame({"sample": ["y", "x"], "condition": "c", "time": [0, 1]})
    assert gpulag.read_cube(tidy, sheet).values.tolist() == [[[2, 1]], [[4, 3]]]


def test_names_that_became_dates_are_kept_and_named(write):
    stream = io.BytesIO()
    pd.DataFrame({"x": 1, "y": 2}, ["1-Mar", datetime(2024, 9, 2), "Sept2", "Oct4"]).to_excel(
        stream
    )
    cube = gpulag.read_cube(write("dates.xlsx", stream.getvalue()))
    assert cube.genes == ("1-Mar", "2024-09-02", "Sept2", "Oct4")
    assert "into dates: '1-Mar', '2024-09-02'. " in cube.notes[-1]


@pytest.mark.parametrize(
    ("file", "shape", "n_columns"),
    [
        ("GSE141540.gct", (10, 2, 1), 6),
        ("GSE42872_series_matrix.txt.gz", (33297, 2, 1), 6),
        ("Leukemia_hgu95av2.gct.gz", (12564, 2, 1), 48),
        ("featureCounts.txt.gz", (None, 2, 1), 6),
    ],
)
def test_published_files(real_data, file, shape, n_columns):
    cube = gpulag.read_cube(real_data / "formats" / file)
    assert (cube.shape, len(cube.slots)) == ((shape[0] or len(cube.genes), *shape[1:]), n_columns)
    assert np.isfinite(cube.columns).all()


def test_published_tricluster_cube_and_a_table_whose_headings_suffice(real_data):
    for name, alone, options in (
        ("elutriation", "formats/elutriation.tab.gz", {}),
        ("potato", "potato/expression.tsv.gz", {"by": "treatment", "time": "hours"}),
    ):
        files = real_data / name / "expression.tsv.gz", real_data / name / "design.tsv"
        expected = gpulag.read_cube(*files, **options)
        np.testing.assert_array_equal(gpulag.read_cube(real_data / alone).values, expected.values)


@pytest.mark.parametrize("form", ["table alone", "long"])
@QUICK
@given(experiments(), spellings())
def test_a_file_read_in_many_parts(write, monkeypatch, form, experiment, spell):
    monkeypatch.setattr(delimited, "_BYTES_IN_PART", 40)
    (content,) = FORMS[form](*experiment, spell)
    assert_holds(gpulag.read_cube(write("file", content)), *experiment)


@pytest.mark.parametrize(
    "text",
    [
        '"","ensembl_gene_id",a_0h,a_2h\n"1",1017,1,2\n"30",7,3,4\n',
        "X,gene,a_0h,a_2h\n1,1017,1,2\n2,7,3,4\n",
        "chr,start,end,gene,a_0h,a_2h\nchr1,5,9,1017,1,2\nchr1,20,30,7,3,4\n",
        '"",symbol,a_0h,a_2h\n1017,CDK2,1,2\n7,A,3,4\n',
        "gene_id,a_0h,a_2h\nN_unmapped,9,9\n__no_feature,9,9\n1017,1,2\n7,3,4\n",
        "# gene\ta_0h\ta_2h\n1017\t1\t2\n7\t3\t4\n",
    ],
)
def test_the_gene_names_are_found(write, text):
    table = pd.read_csv(io.StringIO(text), sep=None, engine="python")
    for data in (write("table.txt", text), table):
        cube = gpulag.read_cube(data)
        assert (cube.genes, cube.columns.tolist()) == (("1017", "7"), [[1, 2], [3, 4]])


def counts(n_genes=400):
    rng = np.random.default_rng(0)
    depths = rng.lognormal(4, 2, (n_genes, 1)) * rng.uniform(0.6, 1.4, (n_genes, 4))
    genes = pd.Index([f"YAL{row:03}C" for row in range(n_genes)], name="gene")
    return pd.DataFrame(rng.poisson(depths), genes, ["liver", "kidney", "heart", "lung"])


def entrez(n_genes=400):
    return np.random.default_rng(1).choice(np.arange(1, 100_000), n_genes, replace=False)


@pytest.mark.parametrize(
    "first",
    [
        "YAL999W;12;40;7;33",
        "YAL999W;1;40;70;330",
        "YAL999W;1,5;2,25;7,1;9,3",
        "YAL999W;-1.5;NA;7e-3;",
        "7SK;0;0;0;0",
        "5S_rRNA;0;0;3;5",
    ],
)
def test_a_table_without_a_header_is_refused(write, first):
    table = write("table.txt", first + "\n" + counts().to_csv(sep=";", header=False))
    sheet = pd.DataFrame({"column": list("abcd"), "condition": list("abcd")})
    for inputs in ((table,), (table, sheet)):
        with pytest.raises(gpulag.InputError, match=f"no header: '{first.split(';')[0]}'"):
            gpulag.read_cube(*inputs)


@pytest.mark.parametrize(
    "text",
    [
        "ACTB,9,2,5\nGAPDH,1,2,3\n",
        "1017,9,2,5\n7,1,2,3\n",
        "ENSG01,TSPAN6,1,2,5\nENSG02,TNMD,1,2,3\n",
        "g1,liver,0,1.5\ng1,liver,4,2.5\n",
    ],
)
def test_other_tables_without_a_header_are_refused(write, text):
    with pytest.raises(gpulag.InputError, match="no header"):
        gpulag.read_cube(write("table.txt", text))


@pytest.mark.parametrize(
    ("corner", "times"),
    [
        *((corner, [0, 120, 15, 30]) for corner in ("", "gene", "ORF", "Time (min)", "Gen")),
        ("log2FC", [0, 15, 30, 120]),
    ],
)
def test_a_header_of_times_is_a_header(write, corner, times):
    table = counts().set_axis(times, axis=1).rename_axis(corner)
    cube = gpulag.read_cube(write("table.txt", table.to_csv()))
    assert (cube.genes, cube.times) == (tuple(table.index), ("0", "15", "30", "120"))
    np.testing.assert_array_equal(cube.values[:, 0], table[sorted(times)])


@pytest.mark.parametrize(
    "table",
    [
        counts(),
        counts(6),
        counts().sort_values("liver"),
        counts().assign(liver=lambda table: 20 * table.liver),
        counts().assign(Length=entrez()),
        counts() / 8,
        counts(2).set_axis(["ctrl1", "ctrl2", "ko1", "ko2"], axis=1),
        pd.DataFrame(np.random.default_rng(0).poisson(50, (400, 3)), columns=list("abc")),
    ],
)
def test_a_table_without_gene_names_is_refused(write, table):
    path = write("table.txt", table.to_csv(sep=";", decimal=",", index=False))
    with pytest.raises(gpulag.InputError, match="must begin with a column of gene names"):
        gpulag.read_cube(path)


def sheet_for(columns):
    return pd.DataFrame({"column": columns, "condition": columns})


@pytest.mark.parametrize(
    "table", [counts(), counts() / 8, counts(2).set_axis(["ctrl1", "ctrl2", "ko1", "ko2"], axis=1)]
)
def test_a_sheet_does_not_turn_obvious_values_into_names(write, table):
    path = write("table.txt", table.to_csv(index=False))
    with pytest.raises(gpulag.InputError, match="must begin with a column of gene names"):
        gpulag.read_cube(path, sheet_for(table.columns[1:]))


@pytest.mark.parametrize("n_genes", [4, 12, 400])
def test_a_sheet_lets_numbers_of_the_datas_size_name_genes(write, n_genes):
    rng = np.random.default_rng(0)
    masses = pd.Index(rng.uniform(100, 900, n_genes).round(4), name="mz")
    table = pd.DataFrame(rng.lognormal(6, 1, (n_genes, 3)).round(1), masses, list("abc"))
    cube = gpulag.read_cube(write("table.txt", table.to_csv()), sheet_for(table.columns))
    assert cube.genes == tuple(map(str, masses))


@pytest.mark.parametrize(("n_genes", "order"), [(8, "shuffled"), (400, "falling")])
def test_a_numbering_in_any_order_names_genes(write, n_genes, order):
    ids = np.arange(n_genes, 0, -1)
    ids = np.random.default_rng(0).permutation(ids) if order == "shuffled" else ids
    table = (counts(n_genes) // 10).sort_values("liver", ascending=False)
    cube = gpulag.read_cube(write("table.txt", table.set_axis(pd.Index(ids, name="OTU")).to_csv()))
    assert cube.genes == tuple(map(str, ids))


@pytest.mark.parametrize("corner", ["AGI", "log2FC"])
@pytest.mark.parametrize(
    ("times", "step"),
    [
        ([0, 0, 0, 2, 2, 4], 1),
        ([0, 12, 2, 24, 4, 8], 1),
        ([24, 12, 8, 4, 2, 0], 1),
        ([4, 0, 8, 2, 24, 12], 0.37),
    ],
)
def test_uneven_or_unsorted_times_are_a_header(write, corner, times, step):
    genes = pd.Index(["CCA1", "LHY", "TOC1"], name=corner)
    table = pd.DataFrame(step * np.arange(18).reshape(3, 6), genes, times)
    cube = gpulag.read_cube(write("table.txt", table.to_csv()))
    assert (cube.genes, cube.times) == (tuple(genes), tuple(map(str, sorted(set(times)))))


@pytest.mark.parametrize(
    "spell", ["{:.3f}".format, lambda value: "1" if value == 1 else f"{value:.3f}"]
)
def test_a_floor_among_three_decimals_is_not_a_count(write, spell):
    logs = np.log2(counts() // 30 + 2).round(3)
    cube = gpulag.read_cube(write("table.txt", logs.map(spell).to_csv(sep="\t")))
    np.testing.assert_allclose(cube.columns, logs)


@pytest.mark.parametrize("heading", ["", "gene", "EntrezID", "Kennung"])
@pytest.mark.parametrize(
    "ids", [entrez(), np.sort(entrez()), np.arange(1, 401), np.arange(400) // 2 + 1]
)
def test_whole_numbers_may_name_genes(write, heading, ids):
    table = counts().set_axis(pd.Index(ids, name=heading))
    path, named = write("table.txt", table.to_csv()), None
    if heading == "Kennung" and not (np.diff(ids) > 0).all():
        with pytest.raises(gpulag.InputError, match=r"'Kennung' could hold values.*`gene_column`"):
            gpulag.read_cube(path)
        named = heading
    cube = gpulag.read_cube(path, gene_column=named)
    assert cube.genes == tuple(map(str, ids))
    np.testing.assert_array_equal(cube.columns, table)


def test_counts_may_come_before_their_names(write):
    table = counts()
    cube = gpulag.read_cube(write("table.txt", table.assign(gene=table.index).to_csv(index=False)))
    assert cube.genes == tuple(table.index)
    np.testing.assert_array_equal(cube.columns, table)


def with_points(number):
    return f"{number:,}".replace(",", ".")


@pytest.mark.parametrize("separator", "\t;,| ")
def test_thousands_points_are_refused_unless_a_number_shows_them(write, separator):
    table = counts()
    with pytest.raises(gpulag.InputError, match="decimal point or a thousands separator"):
        gpulag.read_cube(write("table.txt", table.map(with_points).to_csv(sep=separator)))
    table.iloc[-1, -1] = 1_234_567
    cube = gpulag.read_cube(write("table.txt", table.map(with_points).to_csv(sep=separator)))
    np.testing.assert_array_equal(cube.columns, table)


@pytest.mark.parametrize("separator", "\t;")
@pytest.mark.parametrize("most_in_others", [999, 99_999])
def test_one_thousands_point_far_down_is_found(write, separator, most_in_others):
    table = counts().clip(upper=most_in_others)
    table = table.assign(lung=table.liver.rank(method="first").astype(int)).astype(object)
    table.iloc[-1, -1] = "1.046"
    text = table.to_csv(sep=separator)
    with pytest.raises(gpulag.InputError, match=r"line 401, column 'lung': '1\.046'.*1\.0460"):
        gpulag.read_cube(write("table.txt", text))
    cube = gpulag.read_cube(write("table.txt", text.replace("1.046", "1.0460")))
    assert cube.columns[-1, -1] == 1.046


def test_three_decimals_are_not_always_thousands(write):
    logs = np.log2(counts() + 1).round(3).mask(lambda table: table % 1 == 0, 0)
    few = pd.DataFrame({"a": [1.046, 980], "b": [12, 2.311]}, ["g", "h"])
    fixed = logs.map(lambda value: f"{value:.3f}" if value else "0").to_csv(sep="\t")
    for table, content in ((logs, fixed), (few, workbook(data=few)), (few, few.to_csv())):
        np.testing.assert_allclose(gpulag.read_cube(write("table", content)).columns, table)


@pytest.mark.parametrize("line", [2, 17, 41])
@pytest.mark.parametrize("cells", [19, 21])
def test_an_uneven_row_of_a_wide_table_is_found(write, line, cells):
    lines = ["gene" + "".join(f",a_{time}h" for time in range(20))] + ["g" + ",1" * 20] * 40
    assert gpulag.read_cube(write("table.txt", "\n".join(lines))).shape == (40, 1, 20)
    lines[line - 1] = "g" + ",1" * cells
    with pytest.raises(gpulag.InputError, match=f"line {line}: the row has {cells + 1} cells"):
        gpulag.read_cube(write("table.txt", "\n".join(lines)))


def test_a_missing_value_far_down_is_missing(write):
    table = counts().astype(float)
    table.iloc[-1, 0] = np.nan
    cube = gpulag.read_cube(write("table.txt", table.to_csv(na_rep="NA")))
    np.testing.assert_array_equal(cube.columns, table)
