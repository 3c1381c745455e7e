import datetime
import gzip
import io
import os
import subprocess
import sys
import zipfile

import click
import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

from sratlas import InputError, LimitError
from sratlas.cli.tables import files, read_table
from sratlas.cli.text import FILE, read_text
from sratlas_core.limits import Limit

CLEAN = "a,flow rate,y\n1.5,2,3.25\n-4,0.5,6\n7,8.125,9\n"
HEAD, _, BODY = CLEAN.partition("\n")
NAMES = HEAD.split(",")
ROWS = [[1.5, 2, 3.25], [-4, 0.5, 6], [7, 8.125, 9]]
FRAME = pd.DataFrame(ROWS, columns=NAMES)


@pytest.fixture
def file(tmp_path):
    return tmp_path / "table"


@pytest.fixture
def read(file):
    def read(content=None, target="y", ignore=()):
        if content is not None:
            file.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(file, target, ignore)

    return read


def rows(table):
    return np.column_stack([table.X, table.y]).tolist()


def assert_clean(table):
    assert (table.names, rows(table)) == (NAMES[:2], ROWS)


def with_notes(*notes, first=False):
    pairs = zip(CLEAN.splitlines(), ["note", *notes], strict=True)
    return "".join(f"{note},{line}\n" if first else f"{line},{note}\n" for line, note in pairs)


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, content in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name == "hidden" else "visible"
        for row in content:
            sheet.append(row)
    book.save(saved := io.BytesIO())
    return saved.getvalue()


SPACED = BODY.replace(",", " ")
SAME = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";").replace(".", ","),
    "semicolons and points": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", " | "),
    "stated separator": "sep=:\n" + CLEAN.replace(",", ":"),
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "blank rows": CLEAN.replace("6\n", '6\n\n,,\n"","",""\n  \n'),
    "all quoted": FRAME.to_csv(index=False, quoting=1),
    "quoted decimal commas": FRAME.to_csv(index=False, decimal=","),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below the header": HEAD + "\n" + BODY.replace("\n", ",\n"),
    "empty column": CLEAN.replace(",", ",,"),
    "aligned": "  a   flow rate     y\n" + BODY.replace(",", "    "),
    "spaces and quotes": 'a "flow rate" y\n' + SPACED,
    "spaces and decimal commas": 'a "flow rate" y\n' + SPACED.replace(".", ","),
    "savetxt": "# " + CLEAN,
    "savetxt with spaces": "# a, flow rate, y\n" + SPACED,
    "savetxt with quotes": '# a "flow rate" y\n' + SPACED,
    "other spellings": CLEAN.replace("-4", "−4").replace("3.25", "0.325D+01").replace("9", "９"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "gzip": gzip.compress(CLEAN.encode()),
    "workbook": workbook(data=[NAMES, *ROWS], empty=[], hidden=[NAMES, *ROWS[::-1]]),
    "parquet": FRAME.to_parquet(),
    "parquet of texts": FRAME.astype(str).to_parquet(),
}


@pytest.mark.parametrize("form", SAME)
def test_tables_as_people_save_them(read, form, capsys):
    assert_clean(read(SAME[form]))
    assert capsys.readouterr().err == ""


NOTED = {
    "title": ("Measurements\n\n" + CLEAN, "line 1 ('Measurements') above the header"),
    "note": ("Sample,A12\n" + CLEAN, "line 1 ('Sample,A12')"),
    "full note": ("Sample,A12,dry\n" + CLEAN, "line 1"),
    "preamble": ("Gain,25\n" * 300 + CLEAN, "and 299 more"),
    "groups": ("Inputs,,Output\n" + CLEAN, "line 1"),
    "units": (f"{HEAD}\nm/s,kg,N\n{BODY}", "line 2 ('m/s,kg,N') below the header"),
    "units with ones": (f"{HEAD}\n1/s,1,-\n{BODY}", "line 2"),
    "comments": ('# it is 5", "or so\n' + CLEAN.replace("6\n", "6\n#1,2,3\n"), "line 5 ('#1,2,3')"),
    "savetxt of two lines": ("# made by us today\n# " + CLEAN, "line 1"),
    "markdown": ("|a|flow rate|y|\n|--|--|--|\n|1.5|2|3.25|\n|-4|.5|6|\n|7|8.125|9|", "line 2"),
    "total": (CLEAN + "Total,10.625,18.25\n", "line 5 ('Total,10.625,18.25')"),
    "footnote": (CLEAN + "\nMean,3.5,6.1\nMeasured by us\n", "and 1 more below the data"),
    "joined files": (CLEAN.replace("6\n", f"6\n{HEAD}\n"), "repeat of the header"),
    "index": (FRAME.to_csv(), "'column 1' ('0', '1', '2', ...), as row names"),
    "shuffled index": (FRAME.set_axis([2, 0, 1]).to_csv(), "row names"),
    "filtered index": (FRAME.set_axis([0, 2, 5]).to_csv(), "row names"),
    "index of texts": (FRAME.set_axis([*"pqr"]).to_csv(), "row names"),
    "index of two levels": (FRAME.set_axis([[0, 0, 1], [0, 1, 0]]).to_csv(), "'column 2'"),
    "index saved twice": (pd.read_csv(io.StringIO(FRAME.to_csv())).to_csv(), "'Unnamed: 0'"),
    "index without a label": (FRAME.to_csv(index_label=False), "row names"),
    "R": ('"a" "flow rate" "y"\n"5" 1.5 2 3.25\n"15" -4 .5 6\n"25" 7 8.125 9\n', "row names"),
    "parquet index": (FRAME.set_axis([70, 3, 3]).to_parquet(), "the index of a data frame"),
    "parquet levels": (FRAME.set_axis([[*"ppq"], [4, 9, 4]]).to_parquet(), "__index_level_1__"),
    "sheets": (workbook(about=[["gain", 1], ["bias", 2]], data=[NAMES, *ROWS]), "sheet 'data'"),
    "sheet with remarks": (
        workbook(data=[[], [None, "Trial"], [None, *NAMES], [None, *ROWS[0], None, "odd"]]
                 + [[None, *row] for row in ROWS[1:]]),
        "row 2 ('Trial')",
    ),
}  # fmt: skip


@pytest.mark.parametrize("form", NOTED)
def test_what_is_left_out_is_reported(read, form, capsys):
    content, note = NOTED[form]
    assert_clean(read(content))
    assert note in capsys.readouterr().err


REFUSED = [
    ("", "it is empty"),
    (HEAD, "no data"),
    (BODY, "line 1 .* add a row of column names"),
    ("Title\n1,NA,3\n" + BODY, "add a row of column names"),
    (CLEAN.replace("0.5", ""), "line 3 of column 'flow rate' is empty"),
    (CLEAN.replace("7", "seven"), "line 4 of column 'a' holds 'seven'"),
    (CLEAN.replace("1.5", "one"), "line 2 of column 'a' holds 'one'"),
    (CLEAN.replace("6", "inf"), "not a finite number"),
    (CLEAN.replace("-4", "#N/A"), "line 3 of column 'a' holds '#N/A'"),
    (CLEAN.replace("6", "6%"), "holds '6%'"),
    (CLEAN.replace("6", "10²"), "holds '10²'"),
    (f"{HEAD}\nNA,NA,NA\n{BODY}", "line 2 of column 'a' holds 'NA'"),
    (f"{HEAD}\n<1,5 kg,high\n{BODY}", "line 2 of column 'a' holds '<1'"),
    (CLEAN + "lost,lost,lost\n", "line 5 of column 'a'"),
    (CLEAN + "1,2", "line 5 .* has 2 of the 3 cells"),
    ("a,y\n" + "1,2\n" * 2000 + "1,2,5\n", "line 2002 has more cells"),
    ("a,y\n1,200,5\n3,400,6\n7,100,8\n", "line 2 .* more cells"),
    ("a,a,y\n" + BODY, "2 columns are named 'a'"),
    ("y,a,y\n" + BODY, "2 columns are named 'y'"),
    ('a,y\n"1,234",1\n2,3\n', "'1,234' on line 2 may mark decimals or thousands"),
    ("a;y\n800;1\n1.200;2\n", "'1.200' on line 3 may mark decimals or thousands"),
    ("a;y\n800;1\n1,200;2\n", "'1,200' on line 3 may mark"),
    ("a\ty\n800\t1\n1.200\t2\n", "'1.200' on line 3 may mark"),
    ("a y\n800 1\n1.234 2\n", "'1.234' on line 3 may mark"),
    ("a;y\n0,5;1\n1.234;2\n", "'1.234' on line 3 may mark"),
    ("a;y\n0,5;1\n2;0.5\n", "line 3 of column 'y' holds '0.5', but there is '0,5' on line 2"),
    (",a,y\n5,1,2\n15,3,4\n25,5,7\n", "column 1 has no name.* --ignore 'column 1'"),
    (",a,y\n1990,1,2\n1991,3,4\n1992,5,7\n", "column 1 has no name"),
    (",a,y\n0.5,1,2\n1,3,4\n2,5,7\n", "column 1 has no name"),
    (",a,y\n0,1,2\n1,3,4\n0,5,7\n1,0,0\n", "column 1 has no name"),
    ("a,,y\n1,0,2\n3,1,4\n5,2,7\n", "column 2 has no name"),
    ("a,y\n1,2\n2,9\n3,4\n4,1\n5,5\n15,21\n", "line 7 .* is the sum of the rows above"),
    (workbook(one=[NAMES, *ROWS], two=[NAMES, *ROWS]), "sheets 'one' and 'two'"),
    (workbook(s=[NAMES, *ROWS, [1, 2, "=A5+B5"]]), "row 5 of column 'y' is empty .a formula"),
    (workbook(s=[NAMES, *ROWS, [1, "#DIV/0!", 2]]), "row 5 .* holds '#DIV/0!'"),
    (workbook(s=[NAMES, *ROWS, [datetime.date(2020, 1, 2), 1, 2]]), "holds '2020-01-02"),
    (FRAME.assign(a=[1, None, 2]).to_parquet(), "row 2 of column 'a' is empty"),
    (FRAME.assign(a=pd.Timestamp("2020-01-02")).to_parquet(), "holds '2020-01-02"),
    (SAME["parquet"][:-20], "cannot be read as Parquet"),
    (SAME["workbook"][:-200], "damaged"),
    (SAME["gzip"][:-10], "damaged"),
    (bytes(range(256)), "not text"),
]


@pytest.mark.parametrize(("content", "cause"), REFUSED, ids=[cause for _, cause in REFUSED])
def test_faults_in_a_table_are_located(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


@pytest.mark.parametrize("first", [False, True])
@pytest.mark.parametrize(
    "notes",
    [
        ('"oops', "ok", "ok"),
        ("ok", "ok", '"oops'),
        ('"oops', '"fine, really"', "ok"),
        ('"one', "ok", '"two'),
        ('5"', '6" pipe', '7"'),
        ('"big" one', '"a ""b"", c"', "it's"),
        ('"two\nlines"', '"a, b\n\n# c, 1, d\ne"', '"ends\n"'),
        ("#1", "#2", "#3"),
        ("total", "dissolved", "total"),
        ("Ann", "Ben", "Max"),
    ],
)
def test_no_row_is_lost_to_a_column_of_text(read, notes, first):
    assert_clean(read(with_notes(*notes, first=first), ignore=["note"]))


@pytest.mark.parametrize("first", [False, True])
@pytest.mark.parametrize("notes", [('"oops', "ok", '5"'), ('"oops', '5"', "ok"), ('"', '"', "ok")])
def test_two_stray_quotes_do_not_swallow_rows(read, notes, first):
    with pytest.raises(InputError, match=r"quote on line 2 .* is closed on line [34]"):
        read(with_notes(*notes, first=first), ignore=["note"])


def test_line_breaks_in_cells_do_not_hide_the_separator(read):
    text = with_notes(*['"two\nlines"'] * 3, first=True).replace(",", ";")
    assert_clean(read(text, ignore=["note"]))


def test_lines_are_counted_as_an_editor_counts_them(read):
    with pytest.raises(InputError, match="line 7 of column 'a'"):
        read("\n" + with_notes('"a\nb\nc"', "d", "e").replace("7", "?"), ignore=["note"])


def test_a_shifted_row_is_not_hidden_by_an_ignored_column(read):
    with pytest.raises(InputError, match="line 3 has more cells"):
        read("a,y,note\n1,2,\n1,200,5,\n3,4,ok\n5,6,ok\n", ignore=["note"])
    with pytest.raises(InputError, match="2 of the 3 cells"):
        read("a,y,id\n1,2,7\n5,8\n3,4,9\n5,6,10\n", ignore=["id"])


def test_a_summary_is_not_hidden_by_an_ignored_column(read):
    for first, summary in [(True, "Mean,1,2,3\nMax,7,8,9\n"), (False, "1,2,3,Average\n")]:
        assert_clean(read(with_notes(*"pqr", first=first) + summary, ignore=["note"]))


def test_subtotals_are_left_out(read):
    text = "site,a,y\np,1,2\np,3,5\np total,4,7\nq,2,2\nq,6,1\nSubtotal,8,3\nTotal,12,10\n"
    assert rows(read(text, ignore=["site"])) == [[1, 2], [3, 5], [2, 2], [6, 1]]


@pytest.mark.parametrize(
    ("separator", "cells", "numbers"),
    [
        (",", ["800", "1.200"], [800, 1.2]),
        ("\t", ["2", "1.234"], [2, 1.234]),
        ("\t", ["1.200", "3.400"], [1.2, 3.4]),
        ("\t", ["800", "1.200", "0.5"], [800, 1.2, 0.5]),
        (";", ["1,200", "3,400"], [1.2, 3.4]),
        (";", ["1.200", "3.4000"], [1.2, 3.4]),
        (";", ["800", "1.200", "1.200.000"], [800, 1200, 1.2e6]),
        (";", ["1.200", "-1.234,5"], [1200, -1234.5]),
        (",", ['"1,200"', '"1,234.5"', '"12,34,567"'], [1200, 1234.5, 1234567]),
        (";", ["1 200", "1\u00a0200,5", "1\u202f200"], [1200, 1200.5, 1200]),
        (";", ["1'200.5", "1’200"], [1200.5, 1200]),
        (",", ["TRUE", "false"], [1, 0]),
        (",", ["1", "1", "2", "4", "8", "16", "32"], [1, 1, 2, 4, 8, 16, 32]),
    ],
)
def test_decimal_and_thousands_marks(read, separator, cells, numbers):
    table = read(f"a{separator}y\n" + "".join(f"{cell}{separator}{cell}\n" for cell in cells))
    assert rows(table) == [[number, number] for number in numbers]


@pytest.mark.parametrize("style", [{}, {"sep": ";", "decimal": ","}, {"sep": " "}, {"quoting": 2}])
def test_a_long_table_is_read_to_the_last_digit(read, style):
    random = np.random.default_rng(0)
    numbers = random.normal(size=(3000, 40)) * 10.0 ** random.integers(-30, 30, (3000, 40))
    frame = pd.DataFrame(numbers).add_prefix("c").assign(note='a, "b"; c\nd')
    frame = frame.sample(frac=0.9, random_state=0)
    table = read(frame.to_csv(**style, index="sep" not in style), "c39", ["note"])
    assert rows(table) == numbers[frame.index].tolist()


@pytest.mark.parametrize(
    ("text", "target", "names"),
    [
        ("Sample,A12\nx,y\n1,2\n3,5\n", None, ["x", "y"]),
        ("speed,load\nm/s,kg\n1,2\n3,5\n", None, ["speed", "load"]),
        ("Gain,25\nV,A\n1,2\n3,5\n", "A", ["V"]),
        ("x\n1\n2\n", None, ["x"]),
        ("400,410,y\n" + BODY, "y", ["400", "410"]),
        (",0,1\n0,1.5,2\n1,3,5\n", "1", ["0"]),
        ("# of cells,y\n1,2\n3,5\n", "y", ["# of cells"]),
        ("# speed load y\n" + BODY, "y", ["speed", "load"]),
        ("# speed (m/s) load [kg] y\n" + SPACED, "y", ["speed (m/s)", "load [kg]"]),
        ('"two\nlines",5" pipe,y\n' + BODY, "y", ["two lines", '5" pipe']),
        (",a,y\n5,1,2\n15,3,4\n", "column 1", ["a", "y"]),
    ],
)
def test_the_header_is_found(read, text, target, names):
    assert read(text, target).names == names


def test_parquet_names_are_kept_as_they_are(read, file):
    columns = [[1, 2], [{"t": 0, "u": [1]}] * 2, [3, 4], [5, 6], [7, 8], [7, 8]]
    pq.write_table(pa.table(columns, names=["T", "nested", "t", "t_1", "z", "z"]), file)
    table = read(target="t", ignore=["nested", "z"])
    assert (table.names, rows(table)) == (["T", "t_1"], [[1, 5, 3], [2, 6, 4]])
    with pytest.raises(InputError, match="'t' is not an input"):
        table.positions(["t"])
    with pytest.raises(InputError, match="2 columns are named 'z'"):
        read(target="t", ignore=["nested"])


@pytest.mark.parametrize("index", [pd.RangeIndex(10, 40, 10), pd.Index([0.5, 7, 2])])
@pytest.mark.parametrize("save", ["to_parquet", "to_csv"])
def test_a_named_index_is_a_column(read, index, save):
    table = read(getattr(FRAME.set_axis(index.rename("time")), save)())
    assert table.X[:, table.positions(["time"])[0]].tolist() == index.tolist()


@pytest.mark.parametrize("form", ["clean", "parquet"])
@pytest.mark.parametrize("name", ["batch=7/t", "y=0/t", "t[1]", "t*", "it's"])
def test_a_path_is_only_a_path(tmp_path, form, name):
    content = SAME[form]
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_bytes(content.encode() if form == "clean" else content)
    (FRAME * 2).to_parquet(tmp_path / "t1")
    assert_clean(read_table(tmp_path / name, "y", []))


@pytest.mark.parametrize("form", ["utf-16", "gzip", "parquet"])
def test_a_table_can_be_piped_in(form, file):
    out, into = os.pipe()
    os.write(into, SAME[form])
    os.close(into)
    with open(out):
        assert_clean(read_table(file.with_segments(f"/dev/fd/{out}"), "y", []))
    with CliRunner().isolation(input=SAME[form]):
        assert_clean(read_table(file.with_segments("-"), "y", []))


@pytest.mark.parametrize("method", ["bz2", "xz", "zip"])
def test_compressed_tables(read, file, method, monkeypatch):
    FRAME.to_csv(file, index=False, compression=method)
    assert_clean(read())
    pd.concat([FRAME] * 1000).to_csv(file, index=False, compression=method)
    monkeypatch.setattr(files, "BYTES", Limit("bytes", 10_000))
    with pytest.raises(LimitError):
        read()


def test_an_opendocument_sheet_with_a_formula(read, file):
    def cell(value):
        if isinstance(value, str):
            return f'<table:table-cell office:value-type="string"><text:p>{value}</text:p>'
        formula = 'table:formula="of:=2*3"' * (value == 6)
        return f'<table:table-cell {formula} office:value-type="float" office:value="{value}">'

    lines = ("".join(cell(v) + "</table:table-cell>" for v in row) for row in [NAMES, *ROWS])
    sheet = "".join(f"<table:table-row>{line}</table:table-row>" for line in lines)
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="s">{sheet}</table:table>')
    assert_clean(read())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
@pytest.mark.parametrize("name", ["Temp °C", "±", "µm²", "Größe", "€"])
def test_encodings(read, encoding, name):
    assert read(f"{name},y\r\n1,2\r\n".encode(encoding)).names == [name]

    @click.command()
    @click.argument("file", type=FILE)
    def show(file):
        click.echo(repr(read_text(file)))

    shown = CliRunner().invoke(show, ["-"], input=f"{name}\r\nx".encode(encoding))
    assert shown.stdout == repr(f"{name}\nx") + "\n"


def test_reading_text_loads_no_library_for_other_formats(file):
    file.write_text(CLEAN)
    code = (
        "import sys, pathlib, sratlas.cli.tables as t; before = {*sys.modules};"
        "t.read_table(pathlib.Path(sys.argv[1]), 'y', []);"
        "print({'duckdb', 'pandas', 'python_calamine'} & ({*sys.modules} - before))"
    )
    assert subprocess.check_output([sys.executable, "-c", code, file], text=True) == "set()\n"
