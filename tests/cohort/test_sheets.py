"""Sheets as people and spreadsheets save them."""

import csv
import gzip
from datetime import date

import numpy as np
import openpyxl
import pandas as pd
import pytest

from radstudy import RadstudyError
from radstudy.cohort import rows
from radstudy.cohort.sheets import read_sheet, write_sheet
from radstudy.cohort.values import holding

CLEAN = "id,âge,days,status\n007,61.5,1283,décédé\n010,48.25,33,alive\n123,70,412,décédé\n"
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


def sheet_of(tmp_path, content, name="sheet.csv"):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_sheet(tmp_path / name)


def assert_is_clean(sheet):
    assert sheet.text("id") == ["007", "010", "123"]
    assert sheet.numbers("âge").tolist() == [61.5, 48.25, 70]
    assert sheet.numbers("days").tolist() == [1283, 33, 412]
    assert holding(sheet, "status", ["décédé"]).tolist() == [True, False, True]


VARIANTS = {
    "semicolons and decimal commas": EUROPEAN,
    "thousands points": EUROPEAN.replace("1283", "1.283"),
    "thousands spaces": EUROPEAN.replace("1283", "1\u00a0283"),
    "thousands commas": CLEAN.replace("1283", '"1,283"'),
    "tabs": CLEAN.replace(",", "\t"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "Windows": EUROPEAN.replace("\n", "\r\n").encode("cp1252"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "decomposed accents": CLEAN.replace("é", "e\u0301").replace("â", "a\u0302"),
    "title rows": "Glioma study, 2024\nExported by,registry\n\n" + CLEAN,
    "padded title rows": "Glioma study;;;\n;;;\n" + EUROPEAN,
    "group names": "Patient,Patient,Outcome,Outcome\n" + CLEAN,
    "separator line": "sep=;\n" + EUROPEAN,
    "empty rows": CLEAN.replace("\n010", "\n\n,,,\n  \n010") + ",,,\n\n",
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "stray spaces": CLEAN.replace(",", " , "),
    "letter case": CLEAN.upper(),
    "quotes": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "R's row names": CLEAN.replace("\n007", "\n1,007")
    .replace("\n010", "\n2,010")
    .replace("\n123", "\n3,123"),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_an_ordinary_file_reads_as_the_clean_one(variant, tmp_path):
    assert_is_clean(sheet_of(tmp_path, VARIANTS[variant]))


def test_a_gzipped_table(tmp_path):
    assert_is_clean(sheet_of(tmp_path, gzip.compress(CLEAN.encode()), "sheet.csv.gz"))
    with pytest.raises(RadstudyError, match="cut short"):
        sheet_of(tmp_path, gzip.compress(CLEAN.encode())[:-12], "sheet.csv.gz")


def workbook(path, **worksheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, table in worksheets.items():
        worksheet = book.create_sheet(name)
        for row in table:
            worksheet.append(row)
    book.save(path)
    return book


def test_a_workbook_with_a_title_and_a_legend(tmp_path):
    table = [["Study"], [], ["ID", "Âge", "Days", "Status", "Seen"]]
    table += [
        ["007", 61.5, 1283, "décédé", date(2020, 2, 1)],
        ["010", 48.25, "33", "alive"],
        [123, 70, 412.0, "Décédé"],
    ]
    legend = [["code", "meaning"]] + [["a", "b"]] * 30
    workbook(path := tmp_path / "a.xlsx", legend=legend, cases=table)
    assert_is_clean(sheet := read_sheet(path, ["id"]))
    assert sheet.text("seen") == ["2020-02-01", "", ""]
    assert sheet.lines.tolist() == [4, 5, 6]
    workbook(path, training=table, test=table[:4])
    with pytest.raises(RadstudyError, match="worksheets training, test fit equally well"):
        read_sheet(path, ["id"])
    assert len(read_sheet(path, ["id"], "test")) == 1


def test_a_workbooks_own_numbers_are_never_in_doubt_and_merged_cells_fill_down(tmp_path):
    table = [["patient", "age", "days"], ["A", "61,5", "1.283"], [None, "7,25", "40"]]
    book = workbook(path := tmp_path / "a.xlsx", cases=table)
    book["cases"].merge_cells("A2:A3")
    book.save(path)
    assert read_sheet(path).text("patient") == ["A", "A"]
    assert read_sheet(path).numbers("days").tolist() == [1283, 40]
    workbook(path, cases=[table[0], ["A", "61,5", 1.283]])
    assert read_sheet(path).numbers("days").tolist() == [1.283]


def test_the_ways_of_writing_that_a_value_is_missing(tmp_path):
    ways = ["NA", "n/a", "Not Available", "[Not Applicable]", "", "#N/A", "'--"]
    sheet = sheet_of(tmp_path, "id,x\n0,5\n" + "".join(f"1,{way}\n" for way in ways))
    assert sheet.text("x") == ["5"] + [""] * len(ways)
    np.testing.assert_array_equal(sheet.numbers("x"), [5] + [np.nan] * len(ways))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,x\na,61\nb,>89\nc,1_0\nd,inf\n", "'>89' in row 3, '1_0' in row 4, 'inf' in row 5"),
        (
            "id;x\na;1.283\nb;33\n",
            "'1.283' in row 2, where the mark may part decimals or thousands",
        ),
        ('id,x\na,"1,283"\nb,33\n', "'1,283' in row 2, where the mark"),
        ("id,x\na,1,5\nb,2\nc,3\n", "row 2 has 3"),
        ("id,x,y\na,1,2\nb,2\nc,3,4\n", "row 3 has 2"),
        ('id,x\na,"1\nb,2\n', "row 2 has a stray or unclosed quote"),
        ("id,x,x\na,1,2\n", "more than one column named 'x'"),
        ("id,x\n", "not a table"),
        ("", "not a table"),
    ],
)
def test_what_is_in_doubt_is_refused_by_row(content, message, tmp_path):
    with pytest.raises(RadstudyError, match=message):
        sheet_of(tmp_path, content).numbers("x")


def test_users_text_stays_text_and_reads_back_unchanged(tmp_path):
    texts = ["=1+1", "+x", "@x", "-2+3", "'=quoted", "it's", 'a,"b"\nc', "x;=1", "-1.5"]
    frame = pd.DataFrame({"=id": texts, "@value": -np.arange(len(texts)) / 3})
    write_sheet(frame, path := tmp_path / "out.csv")
    with path.open(newline="") as file:
        header, *body = csv.reader(file)
    assert header == ["'=id", "'@value"]
    assert [row[0] for row in body[:4]] == ["'=1+1", "'+x", "'@x", "'-2+3"]
    assert read_sheet(path).text("=id") == texts
    np.testing.assert_array_equal(read_sheet(path).numbers("@value"), frame["@value"])


@pytest.mark.parametrize("european", [False, True])
@pytest.mark.parametrize("width", [8, 400])
def test_every_float_survives_a_round_trip(width, european, tmp_path):
    rng = np.random.default_rng(width)
    values = rng.normal(size=(40, width)) * 10.0 ** rng.integers(-300, 300, (40, width))
    values[:20] = rng.normal(size=(20, width)).round(3)
    values[rng.random(values.shape) < 0.01] = np.nan
    names = [f"f{n}" for n in range(width)]
    frame = pd.DataFrame(values, columns=names)
    frame.insert(width // 2, "id", [f"{n:03}" for n in range(40)])
    frame.loc[30:, "id"] = [str(n) for n in range(100, 110)]
    write_sheet(frame, path := tmp_path / "out.csv")
    np.testing.assert_array_equal(pd.read_csv(path, dtype=object)[names].map(float), values)
    if european:
        path.write_text(path.read_text().replace(",", ";").replace(".", ","))
    sheet = read_sheet(path)
    np.testing.assert_array_equal(sheet.matrix(names), values)
    assert sheet.text("id") == frame["id"].tolist()
    middle = width // 2 + 1  # as a column of times is read
    as_text = sheet.parse_numbers(names[middle], sheet.written(names[middle]))
    np.testing.assert_array_equal(as_text, values[:, middle])


def test_text_in_the_middle_of_a_wide_table_is_listed(tmp_path):
    header, row = ([f"f{n}" for n in range(400)], ["1.5"] * 400)
    lines = [header, row, [*row[:200], "true", "#DIV/0!", *row[202:]]]
    sheet = sheet_of(tmp_path, "\n".join(map(",".join, lines)))
    with pytest.raises(RadstudyError, match=r"(?s)'f200'.*'true' in row 3.*'f201'.*'#DIV/0!'"):
        sheet.matrix(header)


def test_tables_past_the_limits_are_refused(tmp_path, monkeypatch):
    book = workbook(tmp_path / "a.xlsx", cases=[["id"], ["a"]])
    book["cases"]["XFD1048576"] = 1
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(RadstudyError, match="more than 20,000,000 cells"):
        read_sheet(tmp_path / "a.xlsx")
    with pytest.raises(RadstudyError, match="more than 250,000 rows"):
        sheet_of(tmp_path, gzip.compress(b"a,1\n" * 2_100_000, 1), "a.csv.gz")
    monkeypatch.setattr(rows, "MOST_CELLS", 10)
    with pytest.raises(RadstudyError, match="more than 10 cells"):
        sheet_of(tmp_path, CLEAN)


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-be with a mark"]
)
def test_a_few_accents_among_many_numbers_read_alike(encoding, separator, tmp_path, monkeypatch):
    monkeypatch.setattr(rows, "_BLOCK", 2048)  # so that some accents come late, or across a block
    rng = np.random.default_rng(0)
    for word in ["décédé", "Zürich", "à", "niño", "größer", "µm³", "Œdème", "São João", "Ålesund"]:
        table = pd.DataFrame(rng.uniform(0, 99, (60, 14)).round(4)).add_prefix("f")
        table["word"] = np.where(np.arange(60) >= rng.integers(0, 60), word, "plain")
        text = table.to_csv(index=False, sep=separator)
        text = "\ufeff" * ("mark" in encoding) + text
        sheet = sheet_of(tmp_path, text.encode(encoding.split()[0]))
        assert sheet.text("word") == table["word"].tolist()
        assert sheet.numbers("f0").tolist() == table["f0"].tolist()


def test_registry_sheets_open_as_downloaded(shared):
    folder = shared / "cases/sheets"
    assert read_sheet(folder / "utf8.csv").text("status").count("décédé") == 26
    for expected in ([], ["death_days_to"], ["days_to_death"]):
        tcga = read_sheet(folder / "tcga.txt", expected)
        assert (len(tcga), tcga.text("vital_status").count("Dead")) == (40, 17)
        assert all(name in tcga for name in expected)
    for expected, first in (
        ([], "PATIENT_ID"),
        (["Overall Survival Status"], "#Patient Identifier"),
    ):
        portal = read_sheet(folder / "cbioportal.txt", expected)
        assert (portal.columns[0], len(portal), portal.lines[0]) == (first, 30, 6)


@pytest.mark.parametrize("content", ["#,sex\na,M\nb,F\n", "# Export\n# id,x\n1,2\n3,4\n"])
def test_a_header_may_begin_with_a_hash(content, tmp_path):
    assert len(sheet_of(tmp_path, content)) == 2
