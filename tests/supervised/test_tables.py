"""Tables as people save them, and as they get them wrong."""

import csv
import gzip
import json
from pathlib import Path

import numpy as np
import pytest
from models import fields, insects, predict, refusal, text_of, train, weight_bytes, write_config, write_table
from program import knurl

ROWS = insects()
CLEAN = text_of(ROWS)
COMMAS = [[cell.replace(".", ",") for cell in row] for row in ROWS]
DATA = {"train": "table.csv", "target": "kind", "transforms": ["standardize"]}

SAVED = {
    "semicolons": text_of(ROWS, delimiter=";"),
    "decimal commas": text_of(COMMAS, delimiter=";"),
    "quoted decimal commas": text_of(COMMAS),
    "tabs": text_of(ROWS, delimiter="\t"),
    "tabs and decimal commas": text_of(COMMAS, delimiter="\t"),
    "bars": text_of(ROWS, delimiter="|"),
    "a BOM and CRLF": "\ufeff" + text_of(ROWS, lineterminator="\r\n"),
    "CR": text_of(ROWS, lineterminator="\r"),
    "quotes": text_of(ROWS, quoting=csv.QUOTE_ALL),
    "spaces": CLEAN.replace(",", " , "),
    "a title": "Insects, by kind\n\n" + CLEAN,
    "a padded title": "Kind,,,\n,,,\n" + CLEAN,
    "a title with quotes": '"Small" insects\n' + CLEAN,
    "a sep line": "sep=;\n" + text_of(COMMAS, delimiter=";"),
    "blank lines": "\n \n" + CLEAN.replace("\n", "\n\n", 5),
    "empty rows": CLEAN + ",,,\n,,,\n\n",
    "no last newline": CLEAN.rstrip(),
    "a delimiter ends each row": CLEAN.replace("\n", ",\n"),
    "capitals": CLEAN.upper(),
    "an index": text_of([[i or "", *row] for i, row in enumerate(ROWS)]),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_table_as_people_save_it_gives_the_clean_ones_result(form):
    Path("table.csv").write_text(CLEAN)
    train(DATA)
    clean, answers = weight_bytes(), predict("table.csv")
    Path("table.csv").write_bytes(SAVED[form].encode())
    assert predict("table.csv") == answers
    train(DATA)
    assert weight_bytes() == clean


@pytest.mark.parametrize("text", ["load\n1.5\n2.25\n3\n", "load\n1,5\n2,25\n3\n\n", 'Load\r\n"1,5"\r\n"2,25"\r\n3'])
@pytest.mark.parametrize("named", [{}, {"features": "load"}])
def test_one_column_is_not_split_at_its_decimal_commas(text, named):
    Path("table.csv").write_bytes(text.encode())
    train({"train": "table.csv", "validation": 0, **named}, "autoencoder")
    assert [field["fill"] for field in fields().values()] == [[2.25]]


def test_shards_gzip_lines_and_json_give_the_same_model():
    train({**DATA, "train": write_table("table.csv", ROWS)})
    clean = weight_bytes()
    Path("parts [1]").mkdir()
    for part in range(12):  # In the order of their numbers, and with their columns in any order.
        rows = [row[:: (-1) ** part] for row in [ROWS[0], *ROWS[1 + 10 * part : 11 + 10 * part]]]
        Path(f"parts [1]/part-{part}.csv.gz").write_bytes(gzip.compress(text_of(rows).encode()))
    write_table("table.txt", ROWS[1:], delimiter=" ")
    lines = [json.dumps({"a": float(a), "b": float(b), "c": c, "kind": kind}) for a, b, c, kind in ROWS[1:]]
    Path("table.jsonl").write_text("\n".join(lines))
    for data in [
        {"train": "parts [1]/part-*"},
        {"train": "parts [1]"},
        {"train": "table.txt", "target": None},
        {"train": "table.txt", "columns": ROWS[0]},
        {"train": "table.jsonl"},
    ]:
        train({**DATA, **data})
        assert weight_bytes() == clean, data


def with_line(number, text):
    lines = CLEAN.encode().splitlines()
    lines[number - 1] = text
    return b"\n".join(lines) + b"\n"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (with_line(7, b"1,2,wood"), "table.csv:7: found 3 values; expected 4"),
        (with_line(7, b"1,5,2,wood,ant"), "table.csv:7: found 5 values; expected 4"),
        (with_line(1, b"length,home,kind"), "table.csv:2: found 4 values; expected 3"),
        (with_line(2, b"tall,2,wood,ant"), "table.csv:2: column 'length': found 'tall'; expected a number"),
        (with_line(99, b"1,12 kg,wood,ant"), "table.csv:99: column 'mass': found '12 kg'"),
        (with_line(7, b'1,"1,200",wood,ant'), "table.csv:7: column 'mass': found '1,200'; expected a number; its mark"),
        (with_line(7, b"inf,2,wood,ant"), "table.csv:7: column 'length': found inf"),
        (with_line(7, b"NA,2,wood,ant"), "table.csv:7: column 'length': the value is missing"),
        (with_line(7, b",,,"), "table.csv:7: column 'length': the value is missing"),
        (with_line(7, b"1,2,wood,"), "table.csv:7: column 'kind': the target is missing"),
        (with_line(7, b'1,2,"wood,ant'), "table.csv:7: found a quote that is never closed"),
        (with_line(7, b'1,2,"wo"od,ant'), "table.csv:7: found text after a closing quote"),
        (with_line(99, b"1,2,Wood,ant"), "table.csv:99: column 'home': found 'Wood' beside 'wood'"),
        (with_line(7, b"1,2,h\xeatre,ant"), "table.csv:7: column 'home': found text that is not UTF-8"),
        (with_line(1, b"mass,mass,home,kind"), "table.csv:1: two columns are named 'mass'"),
        (with_line(1, b"length,mass,home,kinds"), "has no column 'kind'; did you mean 'kinds'?"),
        (
            text_of(COMMAS, delimiter=";").encode() + b"1,5;1.200;wood;ant",
            "table.csv:122: column 'mass': found '1.200'",
        ),
        (b"a;kind\n1,200;x\n3,500;y", "table.csv:2: column 'a': found '1,200'; expected a number; its mark"),
        (CLEAN.encode("utf-16"), "table.csv: it is not UTF-8 text"),
        (gzip.compress(CLEAN.encode())[:-20], "table.csv: its gzip stream is cut off"),
        (gzip.compress(CLEAN.encode())[:-8] + bytes(8), "has a wrong checksum"),
        (b"", "table.csv: it has no rows"),
        (b"length,kind\n", "table.csv: it has no rows"),
        (b"1,2\n3,4\n", "table.csv:1: found numbers, and no header"),
        (b"a,kind\n" + b"1," * 200_000, "more than the limit of 100000 columns"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_table_is_refused_with_its_place(text, cause):
    Path("table.csv").write_bytes(text)
    assert cause in refusal({**DATA, "validation": 0})


@pytest.mark.parametrize("has_total", [False, True])
def test_a_row_of_totals_is_left_out_and_imputed_values_are_counted_by_column(has_total):
    total = ["", round(sum(float(row[1]) for row in ROWS[1:])), "wood", "ant"]
    data = {
        "train": write_table("table.csv", [*ROWS, ["", 0, "wood", "ant"]] + [total] * has_total),
        "target": "mass",
        "missing": "impute",
    }
    log = knurl("train", write_config(data, "regressor"), "train.steps=1").stderr
    assert log.count("table.csv:123: 1 row of totals is left out") == has_total
    assert "Rows: 97 train, 12 validation, 12 test" in log
    assert "imputed: 1 (1 in 'length')" in log


def test_the_advice_on_a_mark_knows_that_data_decimal_is_set():
    Path("table.csv").write_bytes(with_line(7, b'1,"1,200",wood,ant'))
    assert "with no thousands separator" in refusal({**DATA, "decimal": "point"})


def test_a_value_that_is_also_a_given_name_does_not_make_its_row_a_header():
    write_table("table.csv", [[1, 2, "spam"], [3, 4, "ham"]])
    data = {"train": "table.csv", "columns": ["x", "y", "spam"], "target": "spam", "validation": 0}
    assert train(data)["metrics"]["rows"] == 2


LINES = "".join(f"{i}, {['clerk', 'smith'][i % 2]}, {['low', 'high'][i % 3 > 0]}\n" for i in range(12))


@pytest.mark.parametrize(
    ("name", "text", "data", "columns"),
    [
        ("a.data", "|export 2 of\n" + LINES, {"columns": ["age", "job", "label"]}, ["age", "job", "label"]),
        ("a.csv", "age,label\n" + LINES, {"columns": ["age", "job", "label"]}, ["age", "job", "label"]),
        ("a.csv", LINES, {"target": 2}, ["0", "1", "2"]),
        ("a.data", "red, low\nblue, high\n" * 6, {}, ["0", "1"]),
        ("a.txt", "# target load\n" + "1 2.5\n0 3.5\n" * 6, {}, ["load", "target"]),
    ],
    ids=["a remark", "a short header", "no header", "only words", "numpy's header"],
)
def test_the_first_row_is_told_from_a_header_and_a_remark(name, text, data, columns):
    Path(name).write_text(text)
    assert train({"train": name, "validation": 0, **data})["metrics"]["rows"] == 12
    assert list(fields()) == columns


def test_case_and_the_form_of_an_accent_make_no_other_category():
    towns = ["Z\u00fcrich", "Z\u00dcRICH", "Zu\u0308rich", "Zurich"]
    write_table("table.csv", [["town", "label"], *([town, i % 2] for i, town in enumerate(towns))])
    train({"train": "table.csv", "validation": 0, "letter_case": "ignore"})
    assert dict(zip(*(fields()["town"][key] for key in ("values", "counts")), strict=True)) == {
        towns[0]: 3,
        "Zurich": 1,
    }


def test_one_column_never_serves_two_features():
    write_table("table.csv", [["x1_1", "x11", "label"], [1, 2, "250.0"], [3, 4, "250.00"], [3, 4, "250"]])
    assert len(train({"train": "table.csv", "validation": 0, "categories": "label"})["labels"]) == 3
    assert "every training row has the label '250'" in refusal({"train": "table.csv", "validation": 0})
    for name in ("x1_1", "X11"):
        assert "it has no column" in knurl("predict", "run", write_table("new.csv", [[name], [1]]), status=2).stderr


def test_a_quoted_line_break_counts_as_a_line():
    write_table("table.csv", [*ROWS[:3], ["1", "2", 'the "old"\noak', "ant"], *ROWS[3:6], ["1"]])
    assert "table.csv:9: found 1 value" in refusal(DATA)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ({"classes": 2}, "data.classes: found 2, and the training rows have 3 labels"),
        ({"classes": ["ant", "bee"]}, "found the label 'cricket', which is out of range"),
        ({"features": ["mass", "kind"]}, "found 'kind', which is also a target"),
        ({"ignore": ["mas"]}, "did you mean 'mass'?"),
        ({"target": None}, "data.target: is missing"),
        ({"validation": 0.5, "test": 0.5}, "it holds out 1"),
        ({"train": "*.tsv"}, "no file matches it"),
        ({"augment": ["flip_left_right"]}, "no feature is a picture"),
        ({"transforms": [{"scale": {"features": "home"}}]}, "found 'home', which is no column that it suits"),
        ({"window": 500}, "too few rows for one data.window"),
    ],
)
def test_options_that_do_not_suit_the_table_are_refused(data, cause):
    write_table("table.csv", ROWS)
    assert cause in refusal({**DATA, **data})


def test_statistics_and_vocabularies_come_from_training_rows_alone():
    write_table("table.csv", ROWS)
    write_table("other.csv", [ROWS[0], ["500", "NA", "moon", "ant"]])
    write_table("third.csv", [ROWS[0], ["900", "1", "sun", "ant"]])
    train({**DATA, "validation": "other.csv", "test": "third.csv", "missing": "impute"})
    masses = np.array([float(row[1]) for row in ROWS[1:]])
    assert fields()["mass"]["mean"] == fields()["mass"]["fill"] == pytest.approx([masses.mean()])
    assert fields()["mass"]["deviation"] == pytest.approx([masses.std()])
    assert fields()["home"]["values"] == ["dry soil", "wood"]

    write_table("table.csv", [["t", "y"], *([1.7e9 + i, i] for i in range(100))])
    train({"train": "table.csv", "target": "y", "window": 3, "test": 0.2, "transforms": "standardize"}, "regressor")
    assert fields()["t"]["mean"] == [1.7e9 + 34.5]
    assert fields()["t"]["deviation"] == pytest.approx([np.arange(70).std()])


def test_a_missing_value_is_the_mean_or_the_commonest_and_a_new_category_is_none():
    train({**DATA, "train": write_table("table.csv", ROWS), "missing": "impute"}, net={"layers": ["flatten"]})
    write_table("new.csv", [ROWS[0][:3], ["?", "", "NA"], ["1", "1", "moon"]])
    missing, new = ([float(value) for value in row.values()] for row in predict("new.csv", "--outputs", "flatten_0"))
    assert missing == [0, 0, *np.eye(2)[np.argmax(fields()["home"]["counts"])]]
    assert new[2:] == [0, 0]
    assert "such as 'moon'" in knurl("predict", "run", "new.csv").stderr


def test_a_stray_spelling_is_warned_of_and_a_column_of_ids_is_left_out():
    write_table("table.csv", [[f"id{i}", *row] for i, row in enumerate([*ROWS, ["1", "2", "wood", "ant."]])])
    log = knurl("config", "check", write_config(DATA)).stderr
    assert "column 'kind' has 'ant.' in only one training row" in log
    assert "Column 'id0' is not used, as it looks like an id" in log


def test_dropped_rows_are_counted():
    write_table("table.csv", [*ROWS, ["1", "2", "wood", ""], ["", "2", "wood", "ant"]])
    assert train({**DATA, "missing": "drop", "validation": 0})["metrics"]["rows"] == 120
    assert "Rows dropped for a missing value: 2" in knurl("config", "check", "model.yaml").stderr
    assert len(predict("table.csv")) == 122


@pytest.mark.parametrize(("rule", "labels"), [("exact", ["A", "a", "b"]), ("ignore", ["a", "b"])])
def test_the_config_says_whether_case_matters(rule, labels):
    write_table("table.csv", [["x", "label"], [1, "a"], [2, "A"], [3, "b"]])
    assert train({"train": "table.csv", "validation": 0, "letter_case": rule})["labels"] == labels


def test_imputing_leaves_out_only_the_rows_that_have_no_target():
    rows = insects(40)
    rows[3][3] = rows[9][3] = rows[5][0] = ""
    data = {"train": write_table("gaps.csv", rows), "target": "kind", "missing": "impute", "validation": 0, "test": 0}
    assert train(data, train={"steps": 2})["splits"]["train"]["rows"] == 38
