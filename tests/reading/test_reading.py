"""Tables, design sheets and .npz files, as people save them."""

import gzip

import numpy as np
import pytest

import gpulag

TABLE = """gene\ta0\ta1\tb0\tb1
007\t1.5\t2\t3\t4
NA\t5\t\t-7.25\t8
1e5\t9\t10\t1100.5\t12
Müller\t13\t14\t15\t16
"""
SHEET = "column\tcondition\ttime\na0\ta\t0\na1\ta\t5\nb0\tb\t0\nb1\tb\t5\n"
GENES = ("007", "NA", "1e5", "Müller")
VALUES = np.reshape([1.5, 2, 3, 4, 5, np.nan, -7.25, 8, 9, 10, 1100.5, *range(12, 17)], (4, 2, 2))


def each_line(text, change):
    return "".join(change(line) + "\n" for line in text.splitlines())


def each_cell(text, change):
    return each_line(text, lambda line: "\t".join(map(change, line.split("\t"))))


def numbered(text):
    lines = enumerate(text.splitlines())
    return "".join(f"{number or ''}\t{line}\n" for number, line in lines)


SPELLINGS = {
    "plain": str,
    "commas": lambda text: text.replace("\t", ","),
    "decimal commas": lambda text: text.replace("\t", ";").replace(".", ","),
    "quoted": lambda text: each_cell(text, '"{}"'.format).replace("\t", ","),
    "padded": lambda text: each_cell(text, " {} ".format),
    "aligned with spaces": lambda text: text.replace("\t\t", "\tNA\t").replace("\t", "   "),
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "no final newline": str.rstrip,
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "windows-1252": lambda text: text.encode("cp1252"),
    "gzip": lambda text: gzip.compress(text.encode(), mtime=0),
    "title": lambda text: "My time course, by condition\n\n# exported\n" + text + "# end\n",
    "empty rows": lambda text: text.replace("\n", "\n\n\t\t\n"),
    "trailing separator": lambda text: each_line(text, "{}\t".format),
    "trailing separator below the header": lambda text: text.replace("\n", "\t\n").replace(
        "\t\n", "\n", 1
    ),
    "R's short header": lambda text: text.split("\t", 1)[1],
    "row numbers": numbered,
    "row numbers after filtering": lambda text: numbered(text).replace("\n4\t", "\n9\t"),
    "upper-case header": lambda text: text.split("\n")[0].upper() + text[text.index("\n") :],
    "annotation": lambda text: each_line(text, '{}\t"note\t1"'.format),
    "thousands": lambda text: text.replace("1100.5", "1,100.5"),
    "thousands with points": lambda text: text.replace(".", ",").replace("1100", "1.100"),
    "minus sign": lambda text: text.replace("-", "−"),
    **{
        f"missing as {word}": lambda text, word=word: text.replace("\t\t", f"\t{word}\t")
        for word in ("NA", "nan", "#N/A", "-Inf", "NULL")
    },
}


@pytest.fixture
def read(write):
    def read_texts(table=TABLE, sheet=SHEET, **options):
        return gpulag.read_cube(write("table.txt", table), write("sheet.txt", sheet), **options)

    return read_texts


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spellings_give_the_same_cube(read, spelling):
    cube = read(SPELLINGS[spelling](TABLE), SPELLINGS[spelling](SHEET))
    assert (cube.genes, cube.samples, cube.times) == (GENES, ("a", "b"), ("0", "5"))
    np.testing.assert_array_equal(cube.values, VALUES)


@pytest.mark.parametrize("name", ["α", "IL1β", "TNF-α²", "é", "基因", "5′UTR"])
def test_utf_8_is_never_taken_for_another_encoding(read, name):
    assert read(TABLE.replace("Müller", name)).genes[-1] == name


def test_a_gene_that_looks_like_a_comment_is_kept(read):
    cube = read(TABLE + "# a comment, padded by a spreadsheet\t\t\t\t\n#N/A\t1\t2\t3\t\n")
    assert cube.genes == (*GENES, "#N/A")
    np.testing.assert_array_equal(cube.columns[-1], [1, 2, 3, np.nan])


def test_columns_are_matched_by_name_and_others_left_out(read):
    cube = read(sheet="id\ttime\tcondition\nb1\t5\tb\nb0\t0\tb\n")
    np.testing.assert_array_equal(cube.values, VALUES[:, 1:])
    assert cube.notes == ("Left out 2 columns that the design does not use: 'a0', 'a1'.",)


def test_replicates_are_averaged_and_an_absent_column_is_missing(read):
    cube = read(sheet=SHEET.replace("a1\ta\t5", "a1\ta\t0"))
    np.testing.assert_array_equal(cube.values[:2, 0], [[1.75, np.nan], [5, np.nan]])
    assert "'a at 5'" in " ".join(cube.notes)


def test_several_factors_make_a_sample(read):
    sheet = "c,strain,diet,Hour,hour\na0,wt,lo,9,0\na1,wt,lo,8,1\nb0,wt,hi,9,0\nb1,wt,hi,8,1\n"
    cube = read(sheet=sheet, by=["strain", "diet"], time="hour")
    assert (cube.samples, cube.times) == (("wt_lo", "wt_hi"), ("0", "1"))


@pytest.mark.parametrize(
    "ordered",
    [
        ["-5", "0.5", "2", "10"],
        ["6M", "12M", "18M", "24M"],
        ["0", "30min", "2h", "1d"],
        ["ZT2", "ZT6", "ZT10", "ZT14"],
        ["day-1", "day-2", "Day-10", "day-11"],
        ["t-2", "t-1", "t0", "t1"],
        ["d.1", "d.2", "d.10", "d.20"],
        ["0,5 h", "45 min", "1 h", "day 2"],
        ["0:30", "1:00", "9:00", "10:00"],
        ["E9.5", "E10", "E10.5", "E12"],
        ["2024-01-31", "2024-02-01", "2024-02-01 08:00", "2025-01-01"],
    ],
)
def test_times_are_ordered_by_value(read, ordered):
    rows = zip(["b1", "a0", "b0", "a1"], [ordered[at] for at in (3, 0, 2, 1)], strict=True)
    cube = read(sheet="column\tcondition\ttime\n" + "".join(f"{c}\tx\t{t}\n" for c, t in rows))
    assert list(cube.times) == ordered
    np.testing.assert_array_equal(cube.columns[:, np.argsort(cube.slots)], VALUES.reshape(4, 4))


def test_times_without_numbers_keep_the_sheets_order(read):
    cube = read(sheet=SHEET.replace("\t0", "\tstart").replace("\t5", "\tend"))
    assert cube.times == ("start", "end")
    assert "'start', 'end'" in cube.notes[0]


def test_stages_keep_the_order_of_the_sample_that_has_them_all(read):
    sheet = "c,condition,time\na0,a,P0\na1,b,E12\nb0,b,E18\nb1,b,P0\n"
    assert read(sheet=sheet).times == ("E12", "E18", "P0")


def test_names_in_the_last_column_and_a_row_of_totals(read):
    table = TABLE + "Total\t28.5\t26\t1111.25\t40\n__no_feature\t1\t2\t3\t4\n"
    cube = read(each_line(table, lambda line: "\t".join(reversed(line.split("\t")))))
    assert cube.genes == GENES
    np.testing.assert_array_equal(cube.values, VALUES)


def test_one_time_in_two_units(read):
    sheet = SHEET.replace("a\t5", "a\t60min").replace("b\t5", "b\t1h")
    np.testing.assert_array_equal(read(sheet=sheet).values, VALUES)


def test_real_times_are_shown_beside_steps(read):
    sheet = "c,condition,time,minutes\na0,a,0,5\na1,a,1,10\nb0,b,0,7\nb1,b,1,10\n"
    result = gpulag.mine(
        read(sheet=sheet, time_label="minutes"), min_genes=4, min_samples=2, min_times=1
    )
    assert set(result.members.start_time) == {"5;7"}


@pytest.mark.parametrize(
    ("table", "sheet", "message"),
    [
        ("", SHEET, "table.txt is empty"),
        (TABLE.splitlines()[0], SHEET, "no gene names"),
        (TABLE, SHEET.splitlines()[0], "no rows"),
        (TABLE, SHEET.replace("b1", "b_1"), "lacks .*'b_1'.*Near matches: 'b_1' and 'b1'"),
        (TABLE, SHEET.replace("b1", "b0"), "'b0' more than once"),
        (TABLE, SHEET.replace("b1", "B0"), "'b0' twice"),
        (TABLE, SHEET.replace("condition", "tissue"), "no column 'condition'.*'tissue'"),
        (TABLE, SHEET.replace("b\t5", "\t5"), "line 5: column 'condition' has no value"),
        (TABLE, SHEET.replace("b\t5", "b\tNA"), "line 5: column 'time' has no value"),
        (TABLE, SHEET.replace("b\t0", "b\t1").replace("b\t5", "b\t6"), "different times"),
        (TABLE, SHEET.replace("a\t5", "a\t5h"), "only some times have a unit"),
        (TABLE, SHEET.replace("\t0", "\t1w").replace("\t5", "\t6m"), "minutes or months"),
        (TABLE.replace("b1", "b0"), SHEET, "2 columns named 'b0'"),
        (TABLE.replace("14", "x14"), SHEET, "line 5, column 'a1': 'x14' is not a number"),
        (TABLE.replace("14", "1,4"), SHEET, "mixes decimal marks: line 5"),
        (TABLE.replace(".", "").replace("14", "1,046"), SHEET, "line 5.*thousands"),
        (
            TABLE.replace("007", '"007').replace("1e5", '1e5"'),
            SHEET,
            "line 2: a quote is left open",
        ),
        (TABLE, SHEET.replace("\t5", "\t1,440"), "comma in the times"),
        (TABLE.replace("\t14", ""), SHEET, "line 5: the row has 4 cells"),
        (TABLE.replace("\t14", "\t1\t4"), SHEET, "line 5: the row has 6 cells"),
        (each_line(TABLE, lambda line: line.split("\t", 1)[1]), SHEET, "column of gene names"),
        ("sample\tg1\tg2\na0\t1\t2\na1\t1\t2\n", SHEET, "Genes must be in rows"),
        (gzip.compress(TABLE.encode(), mtime=0)[:-9], SHEET, "damaged gzip"),
        (gzip.compress(TABLE.encode(), mtime=0)[:10] + b"\xff" * 40, SHEET, "damaged gzip"),
        (b"PK\x03\x04\x14\x00", SHEET, "not a text file"),
    ],
)
def test_bad_files_name_the_cause(read, table, sheet, message):
    with pytest.raises(gpulag.InputError, match=message):
        read(table, sheet)


def test_a_sheet_without_times_is_one_time_point_and_says_so(read):
    cube = read(sheet=SHEET.replace("time", "hour"))
    assert cube.shape == (4, 2, 1)
    with pytest.raises(gpulag.InputError, match=r"no column 'time'.*'hour'"):
        gpulag.mine(cube, min_genes=2, min_samples=2)


def test_npz(tmp_path):
    np.savez(tmp_path / "c.npz", values=VALUES, genes=GENES, samples=[b"a", b"b"], times=[0, 5])
    cube = gpulag.read_cube(tmp_path / "c.npz")
    assert (cube.genes, cube.samples, cube.times) == (GENES, ("a", "b"), ("0", "5"))
    np.testing.assert_array_equal(cube.values, VALUES)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"data": VALUES}, "no array 'values'. It has 'data'"),
        ({"values": VALUES[0]}, "three non-empty axes"),
        ({"values": VALUES, "genes": ["a"]}, "genes has 1 label"),
        ({"values": VALUES, "genes": np.array(GENES, dtype=object)}, "Python objects"),
    ],
)
def test_bad_npz(tmp_path, arrays, message):
    np.savez(tmp_path / "c.npz", **arrays)
    with pytest.raises(gpulag.InputError, match=message):
        gpulag.read_cube(tmp_path / "c.npz")


def test_not_an_npz(write):
    with pytest.raises(gpulag.InputError, match="not a readable"):
        gpulag.read_cube(write("c.npz", TABLE))
