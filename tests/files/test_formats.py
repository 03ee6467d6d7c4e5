"""Workbooks, Parquet and numpy files, the choice of columns, and saving."""

import csv
import datetime
import errno
import os
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow.parquet
import pytest
import scipy.io
import scipy.sparse
from hypothesis import example, given, settings
from hypothesis import strategies as st

import corebound as cb
from corebound.files.readers import workbook as workbook_reader
from corebound.numerics import machine

FRAME = pd.DataFrame({"name": ["a", "b", "c"], "x": [0.1, 0.2, 0.4], "y": [1, 2, 5], "w": [2.0, 3.0, 4.0]})
FORMATS = [".csv", ".tsv", ".parquet", ".npz", ".npy"]


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize("suffix", [".CSV", ".xlsx", ".parquet", ".feather", ".npz", ".npy", ".mat", ".csv.zip"])
def test_columns_by_name_or_position(tmp_path, suffix):
    path = tmp_path / f"my data (1){suffix}"
    {
        ".CSV": lambda: FRAME.to_csv(path, index=False),
        ".xlsx": lambda: FRAME.to_excel(path, index=False),
        ".parquet": lambda: FRAME.set_axis([7, 3, 9]).to_parquet(path),
        ".feather": lambda: FRAME.to_feather(path),
        ".csv.zip": lambda: FRAME.to_csv(path, index=False),
        ".mat": lambda: scipy.io.savemat(path, {name: FRAME[name].tolist() for name in FRAME}),
        ".npz": lambda: np.savez(path, **{name: FRAME[name].tolist() for name in FRAME}),
        ".npy": lambda: np.save(path, FRAME.to_records(index=False, column_dtypes={"name": "U1"})),
    }[suffix]()
    assert cb.load(path).columns == ("x", "y", "w")
    for columns, weights in (["Y", "x"], "w"), ([2, "1"], 3):
        points = cb.load(path, columns, weights)
        assert (points.coords.tolist(), points.weights.tolist()) == ([[1, 0.1], [2, 0.2], [5, 0.4]], [2, 3, 4])
    for columns, message in ("z", "no column 'z'; the columns are 'name', 'x'"), (9, "from 0 to"), ("name", "'name'"):
        with pytest.raises(cb.InputError, match=message):
            cb.load(path, columns)


def test_a_weight_column_is_no_coordinate_unless_listed(tmp_path, caplog):
    FRAME.rename(columns={"w": "Weight"}).to_csv(path := tmp_path / "a.csv", index=False)
    assert (cb.load(path).columns, cb.load(path).total) == (("x", "y"), 9)
    assert "took 'Weight' for the weights" in caplog.text
    assert cb.load(path, ["x", "weight"]).unweighted


def test_workbook_with_title_dates_totals_and_sheets(tmp_path):
    day = datetime.date(2024, 1, 1)
    table = [["Survey"], [], [None, "day", "x"], [None, day, 1.125], [], [None, day, "2,5"], [None, "Total", 3.625]]
    path = workbook(tmp_path / "a.xlsx", notes=[["Read me"]], data=table)
    assert cb.load(path, totals="drop").coords.tolist() == [[1.125], [2.5]]
    path = workbook(tmp_path / "b.xlsx", first=table, second=[["y"], [7]])
    with pytest.raises(cb.InputError, match="--sheet"):
        cb.load(path)
    assert cb.load(path, sheet="second").coords.tolist() == cb.load(path, "y").coords.tolist() == [[7]]


def test_archives(tmp_path):
    np.savez(path := tmp_path / "a.npz", X=np.eye(3), y=[0, 1, 1], sample_weight=[1, 2, 3])
    assert (cb.load(path).d, cb.load(path).total) == (3, 6)
    np.savez(path, train=np.eye(3), test=np.eye(2))
    with pytest.raises(cb.InputError, match="--sheet"):
        cb.load(path)
    assert cb.load(path, sheet="test").d == 2
    np.savez(path, x=np.array([{}], dtype=object))
    with pytest.raises(cb.InputError, match="pickle"):
        cb.load(path)


@pytest.mark.parametrize("place", [2, 3])
@pytest.mark.parametrize(("cell", "cause"), [("#DIV/0!", "#DIV/0!"), ("#N/A", "#N/A"), ("=A2+1", "no saved value")])
def test_a_workbook_row_of_errors_is_named(tmp_path, cell, cause, place):
    rows = [["x", "y"], [1.5, 2], [3.5, 4]]
    rows.insert(place, [cell, cell])
    with pytest.raises(cb.InputError, match=f"row {place + 1}, column 'x': .*{cause}"):
        cb.load(workbook(tmp_path / "a.xlsx", data=rows))
    assert cb.load(workbook(tmp_path / "a.xlsx", data=[["x", "y"], [1.5, cell], [3.5, 4]]), "x").n == 2


def test_a_panic_in_the_workbook_library_is_bad_input(tmp_path, monkeypatch):
    def panic(*_):
        raise type("PanicException", (BaseException,), {})("index out of bounds")

    monkeypatch.setattr(workbook_reader, "_rows", panic)
    with pytest.raises(cb.InputError, match="out of bounds"):
        cb.load(workbook(tmp_path / "a.xlsx", data=[[1]]))


def test_arff(tmp_path):
    head = "% Sites\n@RELATION two words\n@attribute x\tinteger\n@attribute 'the y' REAL\n"
    (path := tmp_path / "a.arff").write_text(head + "@data\n5104,2200\n% remark\n7305.5,4410\n{1 7}\n")
    assert (cb.load(path).coords.tolist(), cb.load(path).columns) == (
        [[5104, 2200], [7305.5, 4410], [0, 7]],
        ("x", "the y"),
    )
    head += "@attribute class {1,2}\n@attribute name string\n@attribute day date 'yyyy-MM-dd'\n@DATA\n"
    path.write_text(head + "3, 4, 1, 'a, b', 2024-01-01\n")
    assert cb.load(path).coords.tolist() == [[3, 4]]
    for row, message in (
        ("3,?,1,a,b", "column 'the y': the value is missing"),
        ("3,4,1,a,b,{5}", "3,4,1"),
    ):
        path.write_text(head + row)
        with pytest.raises(cb.InputError, match=message):
            cb.load(path)


def test_matlab_and_sparse_files(tmp_path):
    matrix = np.array([[0, 2.5], [4, 0], [0, 1]])
    scipy.io.savemat(tmp_path / "a.mat", {"X": matrix, "y": [[1], [2], [1]], "about": "text"})
    scipy.io.savemat(tmp_path / "b.mat", {"fea": scipy.sparse.csc_array(matrix)})
    scipy.sparse.save_npz(tmp_path / "c.npz", scipy.sparse.csr_array(matrix))
    assert all(np.array_equal(cb.load(path).coords, matrix) for path in tmp_path.iterdir())
    np.savez(tmp_path / "c.npz", **dict(np.load(tmp_path / "c.npz")) | {"indices": [1, 0, 10**9]})
    with pytest.raises(cb.InputError, match="cannot be read"):
        cb.load(tmp_path / "c.npz")


def test_a_mat_file_that_crashes_scipy_is_refused(tmp_path):
    scipy.io.savemat(path := tmp_path / "a.mat", {"X": scipy.sparse.csc_array(np.eye(4, 3))})
    content = bytearray(path.read_bytes())
    content[176:178] = b"\x7f\x7f"  # The type of the row indices, which scipy looks up without a check.
    path.write_bytes(content)
    with pytest.raises(cb.InputError, match="cannot be read"):
        cb.load(path)


def test_a_certificate_replaces_only_a_proof(tmp_path):
    proof = cb.certify([0.0, 1, 2, 5], cb.Points([1.0, 4], [3, 1]))
    (data := tmp_path / "data.csv").write_text("1\n2\n")
    with pytest.raises(cb.InputError, match="is not a proof file"):
        cb.save(proof, data)
    assert data.read_text() == "1\n2\n"
    for _ in range(2):
        cb.save(proof, tmp_path / "a.proof")
    assert cb.load(tmp_path / "a.proof").upper == proof.upper


def test_a_zip_of_several_tables_needs_a_choice(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "a.zip", "w") as archive:
        for name, content in ("set/a.csv", "1.5"), ("README.txt", "Read me"), ("__MACOSX/set/._a.csv", "x"):
            archive.writestr(name, content)
    assert cb.load(path).coords.tolist() == [[1.5]]
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("b.csv", "2.5")
    with pytest.raises(cb.InputError, match="--sheet"):
        cb.load(path)
    assert cb.load(path, sheet="b.csv").coords.tolist() == [[2.5]]


@pytest.mark.parametrize("kind", [pyarrow.list_(pyarrow.float32()), pyarrow.list_(pyarrow.float64(), 2)])
def test_a_column_of_vectors(tmp_path, kind):
    vectors = [[0.5, 1.5], [2.5, 3.5], [4.5, 0]]
    table = pyarrow.table({"id": [7, 8, 3], "embedding": pyarrow.array(vectors, kind), "tags": [[1], [], [2, 3]]})
    pyarrow.parquet.write_table(table, path := tmp_path / "a.parquet", row_group_size=2)
    with pytest.raises(cb.InputError, match="--exclude tags"):
        cb.load(path)
    with pytest.raises(cb.InputError, match="--exclude id"):
        cb.load(path, exclude="tags")
    for points in cb.load(path, exclude=["id", "tags"]), cb.load(path, "embedding"):
        assert (points.coords.tolist(), points.columns) == (vectors, ("embedding[0]", "embedding[1]"))


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".npy"])
def test_whole_numbers_that_floats_cannot_tell_apart(tmp_path, suffix):
    path = tmp_path / f"a{suffix}"

    def load(times, *columns):
        frame = pd.DataFrame({"time": times, "x": np.cos(range(100))})
        writers = {
            ".csv": frame.to_csv,
            ".parquet": frame.to_parquet,
            ".npy": lambda to: np.save(to, frame.to_records(False)),
        }
        writers[suffix](path)
        return cb.load(path, *columns)

    close = 1_800_000_000_000_000_000 + np.arange(100)
    with pytest.raises(cb.InputError, match="column 'time': float64 cannot hold"):
        load(close)
    assert load(close, "x").n == load(close + 10**13 * np.arange(100)).n == load(2**60 + 256 * np.arange(100)).n == 100


def test_a_file_that_expands_past_memory(tmp_path, monkeypatch):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["CQ1048576"] = 1
    book.save(tmp_path / "a.xlsx")
    zeros = np.zeros(12 * 10**6, np.int8)
    np.savez_compressed(tmp_path / "a.npz", zeros)
    pyarrow.parquet.write_table(pyarrow.table({"x": zeros}), tmp_path / "a.parquet")
    monkeypatch.setattr(machine, "memory", lambda: 2**28)
    for path in tmp_path.iterdir():
        with pytest.raises(cb.UnsupportedError, match="needs about"):
            cb.load(path)


RELEASED = {
    "counts": (("x0", "x1"), [[1, 5, 2], [2, 3, 2], [3, 9, 1], [4, 1, 7]]),
    "tags": (("id", "label"), [[7, 0, 2], [9, 1, 3]]),
    "sum": (("Total", "weight"), [[4, 2, 1], [2, 5, 1], [1, 1, 1], [7, 8, 3]]),
    "pairs": (("Sites",), [[3, 2], [5104, 2200], [7305, 4410], [1250, 6017]]),
}


@pytest.mark.parametrize("suffix", [*FORMATS, ".txt"])
@pytest.mark.parametrize("name", RELEASED)
def test_summaries_that_look_ambiguous_load_whole(tmp_path, name, suffix):
    """The files in released/ were written by the first release."""
    columns, rows = RELEASED[name]
    cb.save(cb.Points(np.array(rows)[:, :-1], np.array(rows)[:, -1], columns=columns), tmp_path / f"{name}{suffix}")
    for folder in Path(__file__).with_name("released"), tmp_path:
        points = cb.load(folder / f"{name}{suffix}")
        assert (points.columns, np.column_stack([points.coords, points.weights]).tolist()) == (columns, rows)


def test_a_null_is_named(tmp_path):
    pd.DataFrame({"x": pd.array([1, None, 3])}).to_parquet(tmp_path / "a.parquet")
    with pytest.raises(cb.InputError, match=r"row 1 .* column 'x': the value is missing"):
        cb.load(tmp_path / "a.parquet")


@pytest.mark.parametrize("suffix", [".xlsx", ".parquet", ".npz", ".npy", ".gz", ".zip", ".mat", ".feather"])
def test_a_missing_or_damaged_file_is_named(tmp_path, suffix):
    with pytest.raises(cb.InputError, match=f"a{suffix}: No such file"):
        cb.load(tmp_path / f"a{suffix}")
    (tmp_path / f"a{suffix}").write_bytes(b"PK\x03\x04 and no more")
    with pytest.raises(cb.InputError, match=f"a{suffix}: cannot be read"):
        cb.load(tmp_path / f"a{suffix}")


@pytest.mark.parametrize("suffix", FORMATS)
@settings(max_examples=settings().max_examples // 3)
@given(
    rows=st.lists(st.tuples(*[st.floats(-1e300, 1e300)] * 3), min_size=1, max_size=5),
    names=st.lists(
        st.sampled_from(
            [
                "x",
                "Größe",
                "a b",
                "<script>",
                "${x}",
                "=1+1",
                "'=a",
                "-",
                "a;=b",
                'q"',
                "0",
                "1",
                "weight",
                "NA",
                "id",
                "label",
                "Total",
                "kg",
                "2019",
                "a\tb",
                "a\nb",
                "% of all",
                "x[0]",
            ]
        ),
        min_size=2,
        max_size=2,
        unique=True,
    ),
)
@example(rows=[(-0.0, 5e-324, 1.234)], names=["0", "1"])
def test_saved_points_read_back_bit_for_bit(tmp_path, suffix, rows, names):
    values = np.array(rows)
    cb.save(cb.Points(values[:, :2], values[:, 2], columns=names), path := tmp_path / f"s{suffix}")
    back = cb.load(path)
    assert np.column_stack([back.coords, back.weights]).tobytes() == values.tobytes()
    assert list(back.columns) == names


def test_names_stay_text_in_a_spreadsheet(tmp_path):
    cb.save(cb.Points(np.eye(4), columns=["=A1", "+x", "@y", "a;=b"]), path := tmp_path / "s.csv")
    assert next(csv.reader(path.read_text().splitlines())) == ["'=A1", "'+x", "'@y", "a;=b", "weight"]
    assert '"a;=b"' in path.read_text()


def test_a_full_disk_leaves_the_old_file(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    (path := tmp_path / "s.csv").write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"No space left.*s\.csv"):
        cb.save([1.0, 2.0], path)
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")


def test_a_coordinate_named_as_an_index_is_read_back(tmp_path):
    cb.save(cb.Points([[1, 2]], columns=["Unnamed: 0", "x"]), tmp_path / "s.csv")
    assert cb.load(tmp_path / "s.csv").coords.tolist() == [[1, 2]]
