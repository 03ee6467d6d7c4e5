"""Workbooks, Parquet and numpy files, the choice of columns, and saving."""

import csv
import datetime
import errno
import os

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import corebound as cb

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


@pytest.mark.parametrize("suffix", [".CSV", ".xlsx", ".parquet", ".npz", ".npy"])
def test_columns_by_name_or_position(tmp_path, suffix):
    path = tmp_path / f"my data (1){suffix}"
    {
        ".CSV": lambda: FRAME.to_csv(path, index=False),
        ".xlsx": lambda: FRAME.to_excel(path, index=False),
        ".parquet": lambda: FRAME.set_axis([7, 3, 9]).to_parquet(path),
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
    assert cb.load(workbook(tmp_path / "a.xlsx", notes=[["Read me"]], data=table)).coords.tolist() == [[1.125], [2.5]]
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


def test_a_null_is_named(tmp_path):
    pd.DataFrame({"x": pd.array([1, None, 3])}).to_parquet(tmp_path / "a.parquet")
    with pytest.raises(cb.InputError, match=r"row 1 .* column 'x': the value is missing"):
        cb.load(tmp_path / "a.parquet")


@pytest.mark.parametrize("suffix", [".xlsx", ".parquet", ".npz", ".npy", ".gz"])
def test_a_missing_or_damaged_file_is_named(tmp_path, suffix):
    with pytest.raises(cb.InputError, match=f"a{suffix}: No such file"):
        cb.load(tmp_path / f"a{suffix}")
    (tmp_path / f"a{suffix}").write_bytes(b"PK\x03\x04 and no more")
    with pytest.raises(cb.InputError, match=f"a{suffix}: cannot be read"):
        cb.load(tmp_path / f"a{suffix}")


@pytest.mark.parametrize("suffix", FORMATS)
@settings(max_examples=settings().max_examples // 3)
@given(
    rows=st.lists(st.tuples(*[st.floats(-1e300, 1e300)] * 3), min_size=1, max_size=3),
    names=st.lists(
        st.sampled_from(
            ["x", "Größe", "a b", "<script>", "${x}", "=1+1", "'=a", "-", "a;=b", 'q"', "0", "1", "weight", "NA"]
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
