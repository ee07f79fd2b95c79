"""Files as people save them give the clean file's data set, or a message that names the cause."""

import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gnngrid.tasks.data import DataError
from gnngrid.tasks.own import files, read_molecules, read_nodes, read_triples
from gnngrid.tasks.own.cells import Spelling, finite_numbers, numbers_in
from gnngrid.tasks.own.dates import date_ranks
from gnngrid.tasks.own.table import Table
from gnngrid.tasks.own.targets import Labelling, read_labels
from samples import assay_rows, fact_rows, lines_of, shop_rows
from support import write


def workbook(rows, path):
    with pd.ExcelWriter(path.with_suffix(".xlsx")) as book:
        pd.DataFrame([["read me"]]).to_excel(book, sheet_name="notes", header=False, index=False)
        pd.DataFrame(rows, dtype=object).to_excel(book, header=False, index=False, startrow=2, startcol=1)


def with_decimal_commas(rows):
    return [
        [str(cell).replace(".", ",") if isinstance(cell, float) else cell for cell in row] for row in rows
    ]


WAYS = {
    "semicolons": lambda rows, path: path.write_text(lines_of(with_decimal_commas(rows), ";")),
    "tabs": lambda rows, path: path.with_suffix(".tsv").write_text(lines_of(rows, "\t")),
    "mark and CRLF": lambda rows, path: path.write_text(lines_of(rows), "utf-8-sig", newline="\r\n"),
    "UTF-16": lambda rows, path: path.write_text(lines_of(rows, "\t"), "utf-16"),
    "gzip": lambda rows, path: path.with_suffix(".csv.gz").write_bytes(
        gzip.compress(lines_of(rows).encode())
    ),
    "workbook": workbook,
    "spaces": lambda rows, path: path.write_text(lines_of(rows, " , ")),
    "quotes": lambda rows, path: path.write_text(
        lines_of([f'"{cell}"' for cell in row] for row in with_decimal_commas(rows))
    ),
    "empty rows": lambda rows, path: path.write_text("\n" + lines_of(rows).replace("\n", "\n\n,,\n \t\n", 3)),
    "title": lambda rows, path: path.write_text("Café: SMILES, by id\nsep=,\n\n" + lines_of(rows), "cp1252"),
    "spare separators": lambda rows, path: path.write_text(
        lines_of([rows[0], *([*row, ""] for row in rows[1:])])
    ),
    "row numbers": lambda rows, path: pd.DataFrame(rows[1:], columns=rows[0]).to_csv(path),
}


def saved(way, folder):
    Path(folder).mkdir()
    for name, rows in zip(
        ("assay", "nodes", "edges", "facts"), (assay_rows(), *shop_rows(), fact_rows()), strict=True
    ):
        way(rows, Path(folder, f"{name}.csv"))
    assay, facts = (str(next(Path(folder).glob(f"{name}.*"))) for name in ("assay", "facts"))
    return read_molecules(assay, "potency"), read_nodes(folder), read_triples(facts)


@pytest.mark.parametrize("way", WAYS)
def test_a_file_as_it_is_really_saved(way):
    clean = saved(lambda rows, path: path.write_text(lines_of(rows)), "clean")
    assert clean[0].targets.flatten().tolist() == [row[3] for row in assay_rows()[1:]]
    assert [each.checksum for each in saved(WAYS[way], "my files")] == [each.checksum for each in clean]


def test_headers_match_in_any_letter_case():
    clean = saved(lambda rows, path: path.write_text(lines_of(rows)), "clean")
    upper = saved(
        lambda rows, path: (
            path.with_name(path.name.upper())
            .with_stem(path.stem)
            .write_text(lines_of([map(str.upper, rows[0]), *rows[1:]]))
        ),
        "upper",
    )
    assert upper[0].targets.equal(clean[0].targets)
    assert upper[1].features.equal(clean[1].features)
    assert upper[2].checksum == clean[2].checksum


def test_a_word_is_the_same_however_its_letters_are_written():
    header, *rows = fact_rows()
    write("one.csv", lines_of([header, *rows, ["café", "treats", "pain"], ["café", "causes", "ill 1"]]))
    write(
        "two.csv", lines_of([header, *rows, ["cafe\u0301", "Treats", "pain"], ["café", "ｃauses", "ill 1"]])
    )
    assert read_triples("two.csv").checksum == read_triples("one.csv").checksum


def test_a_row_of_sums_is_no_molecule_and_no_node():
    rows = [[row[1], int(row[2] == "yes")] for row in assay_rows()[1:]]
    write("t.csv", lines_of([["smiles", "y"], *rows, ["Total", 40]]))
    assert read_molecules("t.csv", "y").target_kind == "binary"
    nodes, edges = shop_rows()
    write("g/nodes.csv", lines_of([*nodes, ["Total", 5000, "", ""]]))
    write("g/edges.csv", lines_of(edges))
    with pytest.raises(DataError, match="row 122, column id: 'Total' has no edge"):
        read_nodes("g")


@pytest.mark.parametrize("separator", ",;\t")
def test_triples_need_no_header(separator):
    write("with.csv", lines_of(fact_rows()))
    write("without.txt", "My facts\n\n" + lines_of(fact_rows()[1:], separator))
    assert read_triples("without.txt").checksum == read_triples("with.csv").checksum


def test_a_header_of_triples_is_never_a_triple():
    _, *rows = fact_rows()
    write("with.csv", lines_of(fact_rows()))
    write("ids.csv", lines_of([["head_id", "tail_id", "relation"], *([h, t, r] for h, r, t in rows)]))
    assert read_triples("ids.csv").checksum == read_triples("with.csv").checksum
    write("other.csv", lines_of([["drug", "effect", "disease"], *rows]))
    with pytest.raises(DataError, match="row 1: drug, effect, disease looks like a header"):
        read_triples("other.csv")


def column(*cells, separator=","):
    return Table("t.csv", ["x"], pd.DataFrame({0: cells}, range(2, len(cells) + 2), dtype=object), separator)


def numbers(*cells, decimal=None, separator=","):
    table = column(*cells, separator=separator)
    return finite_numbers(table, 0, numbers_in(table, 0, Spelling(decimal))).tolist()


@pytest.mark.parametrize(
    ("cells", "settings", "expected"),
    [
        (["1,5", "1,234", "-2e3"], {}, [1.5, 1.234, -2000]),
        (["1.234,5", "2.000"], {}, [1234.5, 2000]),
        (["1,234.5", "2,000", "0.5"], {}, [1234.5, 2000, 0.5]),
        (["1 234,5", "−3"], {}, [1234.5, -3]),
        (["1.234", "2"], {}, [1.234, 2]),
        (["1.234", "0.5"], {"separator": ";"}, [1.234, 0.5]),
        (["1,234"], {"decimal": "point"}, [1234]),
        (["1.234"], {"decimal": "comma"}, [1234]),
        (["NA", " 2 ", "-", "#N/A"], {}, [np.nan, 2, np.nan, np.nan]),
    ],
)
def test_numbers(cells, settings, expected):
    np.testing.assert_equal(numbers(*cells, **settings), expected)


@given(st.lists(st.floats(-1e9, 1e9), min_size=1))
def test_any_number_is_read_back_with_either_mark(values):
    for mark, separator in (".,", ",;"):
        assert numbers(
            *(repr(each).replace(".", mark) for each in values), separator=separator
        ) == pytest.approx(values, rel=1e-14, abs=1e-300)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["7", "1,234"], "row 3, column x: the mark in '1,234' may stand"),
        (["1,5", "2.5"], "row 3, column x: '2.5' has a decimal point"),
        (["1", "-inf"], "row 3, column x: '-inf' is infinite"),
        (["1", "2", "12 mg"], "row 4, column x: '12 mg' is no number"),
    ],
)
def test_unclear_numbers_are_refused(cells, message):
    with pytest.raises(DataError, match=message):
        numbers(*cells)


@pytest.mark.parametrize(
    ("own", "other", "expected"),
    [
        ("1,200", "0,5", 1.2),
        ("1.200", "0.5", 1.2),
        ("1.200", "0,5", None),
        ("1,200", "0.5", None),
        ("1,200", "7", None),
        ("1.200", "7", None),
    ],
)
def test_the_other_columns_may_tell_the_decimal_mark(own, other, expected):
    table = Table("t.csv", ["x", "y"], pd.DataFrame([["950", other], [own, other]], dtype=object), ";")
    if expected is None:
        with pytest.raises(DataError, match=r"set task\.decimal"):
            numbers_in(table, 0, Spelling())
    else:
        assert numbers_in(table, 0, Spelling()).values.tolist() == [950, expected]


def test_a_workbooks_numbers_have_no_thousands():
    with pytest.raises(DataError, match=r"'1\.234' has a decimal point"):
        numbers("1.234", "2,5", separator="")


def label(*cells, missing=None, **settings):
    (found,) = read_labels(column(*cells), [0], Labelling(**settings), Spelling(missing=missing))
    return found.classes, [None if np.isnan(each) else each for each in found.values]


def test_labels():
    assert label("Active", "inactive", "active", "active", "") == (("inactive", "active"), [1, 0, 1, 1, None])
    assert label("-1", "1.0", "NA") == (("-1", "1"), [0, 1, None])
    assert label(*"123" * 4)[0] == ("1", "2", "3")
    assert label(*"123" * 4, kind="regression")[0] == label("10", "25", "90")[0] == ()
    assert label("1", ">100", "10", censored="drop", log=True) == ((), [0, None, 1])
    assert label("1", "> 100", "<10", censored="bound", log=True) == ((), [0, 2, 1])
    assert label("1.5", "n.d.", "2", missing=["N.D."]) == ((), [1.5, None, 2])
    assert label("1.5", "-999.00", "2", missing=["-999"]) == ((), [1.5, None, 2])
    assert label("18-25", "26-35")[0] == ("18-25", "26-35")
    assert label("<50K", ">50K", kind="classes")[0] == ("<50K", ">50K")
    assert label("EU", "NA", missing=[]) == (("EU", "NA"), [0, 1])


@pytest.mark.parametrize(
    ("cells", "settings", "message"),
    [
        ([">10000", ">10000", "3"], {}, "row 2, column x: '>10000' is a bound.*task.censored"),
        (["1.5", "2", "n.d."], {}, "row 4.*task.missing"),
        ([">10 uM"] * 3 + ["1.5"], {}, "row 2.*'>10 uM' is no number"),
        (["NT"] * 3 + ["1.5", ">100"], {}, "row 6.*is a bound"),
        (["NT"] * 20 + [f"{each}.5" for each in range(10)], {}, "row 2.*task.missing"),
        (["12%", "30%"], {}, "row 2.*Leave units out"),
        (["1.2 ± 0.1", "3 ± 1"], {}, "row 2.*is no number"),
        ([">10,000", "5"], {"censored": "bound"}, "row 2.*task.decimal"),
        (["1", "0"], {"log": True}, "row 3.*no logarithm"),
        (["EU", "NA"], {}, "row 3.*may be a class or no label"),
    ],
)
def test_unclear_labels_are_refused(cells, settings, message):
    with pytest.raises(DataError, match=message):
        label(*cells, **settings)


def test_dates():
    for cells in (
        ["2024-03-01", "2023-12-31 10:00"],
        ["01/03/2024", "31/12/2023"],
        ["1-Mar-24", "31-Dec-23"],
        ["2024", "2023"],
        ["01.2024", "12.2023"],
        ["01032024", "31122023"],
        ["20240301", "20231231"],
        ["1/23/2024 3:00 PM", "1/23/2024 11:00 AM"],
        ["10.5", "9"],
    ):
        assert date_ranks(column(*cells), 0).tolist() == [2, 1]
    with pytest.raises(DataError, match="day or month may come first"):
        date_ranks(column("01/02/2024", "02/01/2024"), 0)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("smiles,y\n", "no rows"),
        ("structure,y\nC,1\n", "no header with a SMILES column"),
        ("smiles,z\nC,1\n", "no column y; it has smiles, z"),
        ("smiles,y\nC,1\nCC,1,5\n", "row 3, has more cells than the header"),
        ("smiles,y,Y\nC,1,1\n".replace("y,", "Y,"), "2 columns named y"),
        ('smiles,y\n"C,1\n', "a quote is never closed"),
        ('smiles,y,note\nC,1,"\nCC,2,x\nCCC,3,"\nN,4,\n', "row 2, column note: a quote runs on"),
        ("smiles,y,a,b\nC,1,train,test\nCC,2,test,train\n", "several splits"),
    ],
)
def test_bad_tables(content, message):
    write("t.csv", content)
    with pytest.raises(DataError, match=message):
        read_molecules("t.csv", "y")


def test_a_small_archive_of_too_much_is_refused(monkeypatch):
    monkeypatch.setattr(files, "MOST_BYTES", 10**5)
    Path("t.csv.gz").write_bytes(gzip.compress(bytes(10**6)))
    with pytest.raises(DataError, match="the most that gnngrid reads"):
        read_molecules("t.csv.gz", "y")
