"""Small files that stand for huge ones, and the threads that read."""

import gzip
import io

import numpy as np
import openpyxl
import pytest

import gpulag
from gpulag import limits
from gpulag.reading import delimited, layout
from gpulag_backends import NumpyBackend


def workbook(change):
    book, stream = openpyxl.Workbook(), io.BytesIO()
    for row in (["gene", "0h", "2h"], ["a", 1, 2], ["b", 3, 4]):
        book.active.append(row)
    change(book)
    book.save(stream)
    return stream.getvalue()


@pytest.mark.parametrize("value", [1, "x"])
@pytest.mark.parametrize("cell", ["XFD1048576", "XFD400", "F1048576"])
def test_a_stray_cell_is_named(write, cell, value):
    content = workbook(lambda book: setattr(book.active[cell], "value", value))
    with pytest.raises(gpulag.TooLargeError, match=f"reaches {cell}"):
        gpulag.read_cube(write("stray.xlsx", content))


def test_a_far_cell_that_is_only_formatted_does_no_harm(write):
    content = workbook(lambda book: setattr(book.active["XFD1048576"], "number_format", "0.0"))
    assert gpulag.read_cube(write("styled.xlsx", content)).columns.tolist() == [[1, 2], [3, 4]]


def test_a_first_worksheet_of_notes_is_passed_over(write):
    content = workbook(lambda book: book.create_sheet("Read me", 0).append(["Made by a script"]))
    assert gpulag.read_cube(write("two.xlsx", content)).genes == ("a", "b")


def test_a_small_gzip_of_fifty_million_rows(write):
    content = gzip.compress(b"gene,0h,2h\n") + 50 * gzip.compress(b"g,1,2\n" * 1_000_000)
    with pytest.raises(gpulag.TooLargeError, match="200 times its size"):
        gpulag.read_cube(write("many.gz", content))


def test_packed_rows_are_counted(write, monkeypatch):
    monkeypatch.setattr(limits, "MOST_PACKED_ROWS", 10)
    with pytest.raises(gpulag.TooLargeError, match="more than 10 rows"):
        gpulag.read_cube(write("many.gz", gzip.compress(b"gene,0h,2h\n" + b"g,1,2\n" * 10)))


@pytest.mark.parametrize("threads", [1, 3])
def test_reading_takes_the_threads_it_is_given(write, monkeypatch, threads):
    used, real_map = [], NumpyBackend.map
    monkeypatch.setattr(delimited, "_BYTES_IN_PART", 40)
    monkeypatch.setattr(
        NumpyBackend, "map", lambda self, *job: used.append(self.threads) or real_map(self, *job)
    )
    text = "gene,0h,2h\n" + "".join(f"g{row},{row},1\n" for row in range(50))
    cube = gpulag.read_cube(write("table.csv", text), threads=threads)
    assert used == [threads]
    np.testing.assert_array_equal(cube.columns[:, 0], range(50))


def test_packed_rows_are_counted_with_any_line_end(write, monkeypatch):
    monkeypatch.setattr(limits, "MOST_PACKED_ROWS", 10)
    with pytest.raises(gpulag.TooLargeError, match="more than 10 rows"):
        gpulag.read_cube(write("many.gz", gzip.compress(b"gene,0h,2h\r" + b"g,1,2\r" * 10)))


def test_a_very_wide_table_is_refused_before_it_is_split(write, monkeypatch):
    monkeypatch.delattr(layout, "split_cells")
    with pytest.raises(gpulag.TooLargeError, match="30,000 columns"):
        gpulag.read_cube(write("wide.csv", "gene" + ",0h" * 30_000 + "\ng" + ",1" * 30_000))
