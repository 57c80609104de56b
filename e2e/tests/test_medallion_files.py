"""Landing files as people save them load like clean ones, or the message names the cause and the setting."""

import gzip

import pytest
from medallions import Project

CONTRACT = '[contract.columns]\norder_id = "int64"\nplaced = "date"\namount = "float64"\nnote = "string"\n'
CLEAN = "order_id,placed,amount,note\n1,2026-01-02,1234.5,Käse\n2,2026-01-31,7,b\n"
ROWS = [(1, "2026-01-02", 1234.5, "Käse"), (2, "2026-01-31", 7.0, "b")]
SEMICOLONS = CLEAN.replace(",", ";")


def dated(first, second):
    return CLEAN.replace("2026-01-02", first).replace("2026-01-31", second)


ALIKE = {
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "padded": CLEAN.replace(",", ", "),
    "decimal_commas": SEMICOLONS.replace("1234.5", "1234,5"),
    "grouped_commas": SEMICOLONS.replace("1234.5", "1.234,50"),
    "grouped_spaces": SEMICOLONS.replace("1234.5", "1 234,5"),
    "grouped_points": CLEAN.replace("1234.5", '"1,234.50"'),
    "title": "Orders, January\n\nExported today\n" + CLEAN,
    "spreadsheet_title": "Orders;;;\n;;;\n" + SEMICOLONS + ";;;\n",
    "separator_line": "sep=;\n" + SEMICOLONS,
    "empty_rows": CLEAN.replace("\n", "\n\n,,,\n"),
    "trailing_delimiter": CLEAN.replace("\n", ",\n"),
    "upper_case": CLEAN.replace("order_id,placed,amount,note", "ORDER ID,Placed, Amount ,NOTE"),
    "day_first": dated("02/01/2026", "31/01/2026"),
    "month_first": dated("1/2/2026", "1/31/2026"),
    "dots": dated("02.01.2026", "31.01.2026"),
    "year_first": dated("2026/01/02", "2026/01/31 00:00:00"),
    "windows": ("\ufeff" + CLEAN.replace("\n", "\r\n")).encode(),
    "utf16": CLEAN.replace(",", "\t").encode("utf-16"),
}

# Each has the setting that the message names, and its value.
AMBIGUOUS = {
    "order": (dated("02/01/2026", "03/01/2026"), "`02/01/2026` in the column `placed`", "date_order", '"dmy"'),
    "comma": (SEMICOLONS.replace("1234.5", "1,234"), "`1,234` in the column `amount`", "decimal", '","'),
    "point": (SEMICOLONS.replace("1234.5", "1.234"), "`1.234` in the column `amount`", "decimal", '"."'),
    "nulls": (CLEAN.replace(",7,", ",N/A,"), "`N/A`", "null_value", '"N/A"'),
    "digits": (dated("20260102", "20260131"), "`20260102`", "date_format", '"yyyyMMdd"'),
    "encoding": (CLEAN.encode("cp1252"), "UTF-8", "encoding", '"windows-1252"'),
}


def load(project, name, content, source="", contract=CONTRACT):
    project.workspace.write(f"in/{name}.CSV", content)
    project.entity(f"bronze.{name}", f'[source]\nfiles = "in/{name}.csv"\n{source}\n{contract}')


@pytest.mark.parametrize("contract", [CONTRACT, ""])
def test_each_way_of_saving_gives_the_clean_files_rows(workspace, contract):
    project = Project(workspace)
    names = [name for name in ALIKE if contract or name != "year_first"]
    for name in names:
        load(project, name, ALIKE[name], contract=contract)
    project.run()
    found = project.query(
        "bronze", " union all ".join(f"select '{n}', * except (_run_id, _loaded_at) from {n}" for n in names)
    )
    assert sorted(found) == sorted((name, *row) for name in names for row in ROWS)


def test_files_of_one_load_may_each_be_saved_another_way(workspace):
    project = Project(workspace)
    for name, content in ALIKE.items():
        workspace.write(f"in/{name}.csv", content)
    for name, content in {"z.csv.gz": gzip.compress(CLEAN.encode()), "empty.csv": "", "~$lock.csv": "x"}.items():
        workspace.write(f"in/{name}", content)
    project.entity("bronze.all", f'[source]\nfiles = "in/*"\n{CONTRACT}')
    project.run()
    assert project.rows("bronze.all", "order_id, placed, amount, note") == sorted(ROWS * (len(ALIKE) + 1))


def test_what_could_be_read_two_ways_is_refused_with_the_setting_that_settles_it(workspace):
    project = Project(workspace)
    for name, (content, *_) in AMBIGUOUS.items():
        load(project, name, content)
    reports = {it["entity"]: it for it in project.json("run")["entities"]}
    for name, (content, cause, setting, value) in AMBIGUOUS.items():
        report = reports[f"bronze.{name}"]
        assert f"in/{name}.CSV" in report["message"]
        assert cause in report["message"]
        assert f"`{setting}" in report["hint"]
        load(project, name, content, f"{setting} = {value}")
    project.run()
    assert project.rows("bronze.comma", "amount") == project.rows("bronze.point", "amount") == [(1.234,), (7.0,)]
    assert project.query("bronze", 'select min(placed) from "order"') == [("2026-01-02",)]


def test_a_spelling_that_first_shows_far_down_a_file_is_not_misread(workspace):
    project = Project(workspace)
    long = CLEAN.splitlines()[0] + "\n" + "1,2026-01-02,7,b\n" * 3000
    load(project, "number", long + '2,2026-01-02,"1,234",b\n')
    load(project, "day", long + "2,01/02/2026,7,b\n")
    load(project, "zero", long + "007,2026-01-02,7,b\n", contract="")
    load(project, "settled", long.replace("2026-01-02", "02/01/2026") + "2,31/01/2026,7,b\n")
    reports = {it["entity"]: it["message"] for it in project.json("run")["entities"]}
    for name, value in {"number": "1,234", "day": "01/02/2026", "zero": "007"}.items():
        assert "row 3002: column" in reports[f"bronze.{name}"]
        assert f"`{value}" in reports[f"bronze.{name}"]
    assert project.query("bronze", "select min(placed) from settled") == [("2026-01-02",)]


def test_a_missing_column_or_file_and_a_workbook_are_named(workspace):
    project = Project(workspace)
    load(project, "lacking", CLEAN.replace("note", "remark"))
    project.entity("bronze.absent", '[source]\nfiles = "nowhere/*.csv"')
    project.entity("bronze.book", '[source]\nfiles = "*.xlsx"')
    workspace.write("orders.xlsx", b"PK")
    said = project.refused("run")
    assert "lacks `note`; it has `order_id`, `placed`, `amount`, `remark`" in said
    assert "no file matches" in said
    assert "is a `.xlsx` file" in said
    load(project, "lacking", CLEAN.replace("note", "remark"), contract='[contract]\noptional = ["note"]\n' + CONTRACT)
    project.run("--entity", "bronze.lacking")
    assert project.rows("bronze.lacking", "note") == [(None,), (None,)]
