"""Exports answer as `predict` does, on seeded tables with stray spaces, mixed case, blanks and unseen values."""

import random
import unicodedata
from datetime import datetime, timedelta

import numpy as np
import pytest
from exported import agrees, run_c, run_onnx
from models import numbers, predict, train, write_table

WORDS = [
    "WD",
    "New",
    "a b",
    "Zürich",
    "São Paulo",
    "ΟΔΟΣ",
    "Straße",
    "Việt",
    "温度",
    "C++ (2.x)",
    "a|b",
    "[x]",
    "7",
    "2.5",
]
UNSEEN = ["moon", "W D", "WDD", "W", "Zurich", "a", "ab", "70", "2x5", "é", ".*"]
BLANKS = ["", " ", "NA", "n/a", " ? ", "NULL"]
DATES = [
    "%Y-%m-%d",
    "%Y-%m",
    "%Y/%-m/%-d %-H:%M",
    "%Y-%m-%dT%H:%M:%S.25Z",
    "%Y-%m-%d %H:%M:%S+05:30",
    "%d.%m.%Y",
    "%d/%m/%Y %H:%M",
    "%-m/%-d/%Y %-I:%M %p",
]


def respelt(word, draw, changes_case):
    if changes_case:
        word = draw.choice([str, str.lower, str.upper, str.title])(word)
    return " " * draw.randrange(3) + unicodedata.normalize(draw.choice(["NFC", "NFD"]), word) + " " * draw.randrange(3)


def untidy_rows(draw, times, form, is_new):
    rows = [["when", "town", "floor", "area", "rooms", "price"]]
    for time in times:
        town, floor, area, rooms = draw.choice(WORDS), draw.randrange(4), draw.randrange(4000) / 8, draw.randrange(5)
        price = 50 * WORDS.index(town) + area + 9 * time.weekday() + time.hour
        town = draw.choice(UNSEEN) if is_new and draw.random() < 0.2 else town
        area *= 100 if is_new and draw.random() < 0.05 else 1
        row = [time.strftime(form), respelt(town, draw, is_new), draw.choice(["ground", f" {floor}", f"{floor}.0"])]
        row = [draw.choice(BLANKS) if draw.random() < 0.1 else cell for cell in [*row, area, rooms]]
        rows.append([*row, price])
    return rows


def columns_of(rows, names, texts=("when", "town", "floor", "shop")):
    """As a caller would give them: texts untouched, and NaN for a missing number."""
    columns = {name: cells for name, *cells in zip(*rows, strict=True)}
    return {
        name: np.array(columns[name], object)
        if name in texts
        else np.array([np.nan if cell in BLANKS else cell for cell in columns[name]], "f4")
        for name in names
    }


@pytest.mark.parametrize("seed", range(len(DATES)))
def test_a_table(seed):
    draw = random.Random(seed)
    tables = []
    for is_new in (False, True):
        times = [datetime(1995, 1, 1) + timedelta(minutes=draw.randrange(20_000_000)) for _ in range(150)]
        rows = untidy_rows(draw, times, DATES[seed], is_new)
        for row in rows[1:]:
            row[2] = "ground" if not is_new and draw.random() < 0.5 else row[2]  # So that most are texts.
            row[-1] = ["low", "high"][row[-1] > 650] if seed % 2 else row[-1]
        tables.append(rows)
    data = {
        "train": write_table("a.csv", tables[0]),
        "target": "price",
        "missing": "drop" if seed % 3 == 2 else "impute",
    }
    data["letter_case"] = "exact" if seed == 4 else "check"
    small = {"transforms": [{"bins": {"count": 5}}, "standardize"]}
    net = {"layers": [{"dense": {"units": 8, "activation": "tanh"}}], "ensemble": 1 + seed % 3}
    task = "classifier" if seed % 2 else "regressor"
    train(data, task) if seed == 0 else train(data | small, task, net=net)

    expected = predict(write_table("new.csv", tables[1]))
    columns = columns_of(tables[1], tables[1][0][:-1])
    for found in (run_onnx(columns), run_c(list(zip(*columns.values(), strict=True)))):
        assert agrees(found["values"], numbers(expected, "p_" if seed % 2 else "prediction"))


@pytest.mark.parametrize(("seed", "hours", "horizon"), [(0, 5, 1), (1, 24 * 11, [1, 3]), (2, 24, 2)])
def test_a_forecast(seed, hours, horizon):
    draw, window = random.Random(seed), 4
    times = [datetime(2020, 1, 1) + timedelta(hours=hours * i) for i in range(200)]
    rows = untidy_rows(draw, times, "%Y-%m-%d %H:%M", False)
    for row, time in zip(rows[1:], times, strict=True):
        row[0] = time.strftime("%Y-%m-%d %H:%M")
    data = {"target": "price", "missing": "impute", "window": window, "horizon": horizon, "categories": "floor"}
    net = {"layers": [{"dense": {"units": 8, "activation": "tanh"}}], "ensemble": 2}
    train({"train": write_table("a.csv", rows), **data}, "regressor", net=net)

    expected = numbers(predict("a.csv")[window - 1 :], "prediction")
    columns = columns_of(rows, rows[0])
    assert agrees(run_c(list(zip(*columns.values(), strict=True)))["values"][window - 1 :], expected)
    # ONNX is given one window at a time, so it cannot carry a value into a gap at that window's start.
    whole = ~np.isnan(columns["area"] + columns["rooms"])[: len(expected)]
    windows = {name: np.lib.stride_tricks.sliding_window_view(cells, window)[whole] for name, cells in columns.items()}
    assert np.isnan(windows["area"]).any()
    assert agrees(run_onnx(windows)["values"], expected[whole])


@pytest.mark.parametrize(
    ("count", "spellings"),
    [(2500, [str.upper, " {} ".format, "{}?".format]), (10_500, [str, str.upper, str.lower, "{}?".format])],
)
def test_many_categories(count, spellings):
    rows = [["shop", "price"], *([f"Shop no. {i}", i % 7] for i in range(count))]
    data = {"train": write_table("a.csv", rows), "target": "price", "categories": "shop", "validation": 0}
    train(data, "regressor", net={"layers": [{"embedding": {"units": 2}}]}, train={"steps": 1})
    new = [["shop"], *([spell(row[0])] for row in rows[1::500] for spell in spellings)]
    expected = numbers(predict(write_table("new.csv", new)), "prediction")
    assert agrees(run_onnx(columns_of(new, ["shop"]))["values"], expected)
