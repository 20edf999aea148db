"""Forecasts: order, several series, gaps and horizons."""

import random
from datetime import date, timedelta

import numpy as np
import pytest
from models import fields, numbers, predict, refusal, train, weight_bytes, write_config, write_table
from program import knurl_json

DAYS = [date(2021, 1, 1) + timedelta(days) for days in range(200)]
DATA = {"train": "a.csv", "target": "level", "window": 3}
SHOWS_INPUT = {"net": {"layers": [{"flatten": {"name": "seen", "input": "level"}}]}, "train": {"steps": 1}}


def test_the_order_of_the_rows_and_the_spelling_of_their_dates_make_no_difference():
    models = []
    for form, order in [("%Y-%m-%d", list), ("%d.%m.%Y", reversed), ("%m/%d/%Y", lambda rows: sorted(rows, key=str))]:
        rows = [[day.strftime(form), i % 9 + i / 7] for i, day in enumerate(DAYS)]
        write_table("a.csv", [["day", "level"], *order(rows)])
        train(DATA, "regressor")
        models.append(weight_bytes())
        assert predict("a.csv", "--outputs", "day,prediction")[-1]["day"] == DAYS[-1].strftime(form)
    assert models[0] == models[1] == models[2]


def test_dates_that_fit_both_orders_need_the_key():
    write_table("a.csv", [["day", "level"], *([f"{1 + i % 12}/{1 + i // 12}/2024", i] for i in range(100))])
    assert "data.date_order" in refusal(DATA, "regressor")
    train({**DATA, "date_order": "day_first"}, "regressor")
    assert [int(row["level"]) for row in predict("a.csv", "--outputs", "level")] == list(range(100))


@pytest.mark.parametrize("stacked", [False, True])
def test_every_series_is_cut_at_the_same_time_and_no_window_crosses_two(stacked):
    rows = {shop: [[day, shop, base + i] for i, day in enumerate(DAYS)] for shop, base in (("a", 0), ("b", 1000))}
    header = ["day", "shop", "level"]
    files = [write_table(f"{shop}.tsv", [header, *own], delimiter="\t") for shop, own in rows.items()]
    write_table("a.csv", [header, *sorted(rows["a"] + rows["b"])])
    data = {**DATA, "series": "shop"} if stacked else {**DATA, "train": files}
    result = train(data, "regressor")
    assert [result["splits"][name]["rows"] for name in ("train", "validation", "test")] == [314, 40, 40]
    assert fields()["level"]["fill"] == [500 + 79.5]
    assert result["baseline"]["name"] == "last value"
    assert result["baseline"]["metrics"]["rmse"] == pytest.approx(1, abs=1e-3)
    assert "data.series" in refusal(DATA, "regressor")


def test_a_gap_takes_the_last_value():
    write_table("a.csv", [["day", "level"], *([day, "" if i in (50, 51) else i] for i, day in enumerate(DAYS))])
    train({**DATA, "missing": "impute", "transforms": []}, "regressor", **SHOWS_INPUT)
    assert numbers(predict("a.csv", "--outputs", "seen")[51:53], "seen").tolist() == [[49, 49, 49], [49, 49, 52]]


def test_the_default_follows_a_trend_past_all_that_it_has_seen_at_several_horizons():
    draw = random.Random(0)
    write_table("a.csv", [["day", "level"], *([day, 3 * i + draw.gauss(0, 0.1)] for i, day in enumerate(DAYS))])
    result = train({**DATA, "horizon": [1, 5]}, "regressor", train={"steps": 300})
    assert result["baseline"]["metrics"]["rmse/level_5"] == pytest.approx(15, abs=0.2)
    last = predict("a.csv")[-1]
    assert [float(last[f"prediction_level_{days}"]) for days in (1, 5)] == pytest.approx([600, 612], abs=1)


def test_a_rare_jump_does_not_move_the_usual_forecast():
    jumps = np.random.default_rng(0).random(600) < 0.05
    write_table("a.csv", [["level"], *([level] for level in np.cumsum(1 + 100 * jumps))])
    train({**DATA, "validation": 0}, "regressor", net={"layers": ["flatten"]}, train={"steps": 500})
    rows = predict("a.csv", "--outputs", "level,prediction")[2:]
    assert np.median(numbers(rows, "prediction") - numbers(rows, "level")) == pytest.approx(1, abs=0.5)


@pytest.mark.parametrize(("days_apart", "features"), [(1, 2), (7, 3)])
def test_the_month_is_a_feature_once_it_has_come_round_a_few_times(days_apart, features):
    write_table("a.csv", [["day", "level"], *([DAYS[0] + timedelta(i * days_apart), i] for i in range(200))])
    config = write_config(DATA, "regressor")
    assert knurl_json("config", "check", config)["layers"][0]["inputs"] == 3 * (features + 1)
