from pathlib import Path

import numpy as np
import pytest
from exported import agrees, run_c, run_onnx, session_of
from models import insects, numbers, predict, refusal, train, write_table
from PIL import Image
from program import contents_of, knurl, knurl_json

NEW = [["length", "mass", "home"], [9, 990, "wood"], [15, 1200, "Dry soil"], [12, 1000, "the moon"], ["NA", 1100, ""]]


def columns_of(rows):
    def array(values):
        try:
            return np.array([np.nan if value == "NA" else float(value) for value in values], "f4")
        except ValueError:
            return np.array(values, object)

    return {name: array(values) for name, *values in zip(*rows, strict=True)}


def both(rows):
    columns = columns_of(rows)
    return run_onnx(columns), run_c(list(zip(*columns.values(), strict=True)))


@pytest.mark.parametrize(
    "sections",
    [
        {},
        {"loss": "sigmoid_cross_entropy"},
        {
            "net": {
                "layers": [
                    {"embedding": {"input": "home", "units": 2, "name": "e"}},
                    {"dense": {"input": ["mass", "e"], "units": 4}},
                ]
            }
        },
    ],
)
@pytest.mark.parametrize("classes", [2, 3])
def test_a_classifier_takes_raw_cells_and_gives_the_label(sections, classes):
    rows = [row for row in insects() if classes == 3 or row[-1] != "bee"]
    transforms = [{"cast": {"to": "int32", "features": "length"}}, {"scale": {"by": 2, "offset": 1}}, "standardize"]
    train(
        {"train": write_table("a.csv", rows), "target": "kind", "missing": "impute", "transforms": transforms},
        **sections,
    )
    new = NEW + [[row[0], *row[1:3]] for row in rows[1:20]]
    expected = predict(write_table("new.csv", new))
    for found in both(new):
        assert agrees(found["values"], numbers(expected, "p_"))
        assert list(found["prediction"]) == [row["prediction"] for row in expected]


@pytest.mark.parametrize("target", [["mass"], ["mass", "length"]])
def test_a_regressor_answers_in_the_targets_units(target):
    rows = insects()
    train({"train": write_table("a.csv", rows), "target": target, "transforms": ["standardize"]}, "regressor")
    expected = numbers(predict("a.csv"), "prediction")
    assert (numbers(predict("a.csv", "--outputs", "values"), "") == expected).all()
    in_onnx, in_c = both(
        [[cell for name, cell in zip(rows[0], row, strict=True) if name not in target] for row in rows]
    )
    assert agrees(in_onnx["prediction"], expected)
    assert agrees(in_c["prediction" if len(target) == 1 else "values"], expected)


def test_numbered_labels_stay_numbers_and_several_are_flags():
    rows = [["x", "a", "b"], *([x, 7 if x > 4 else -3, x % 2] for x in range(10))]
    train({"train": write_table("a.csv", rows), "target": "a", "ignore": "b", "validation": 0})
    for found in both([row[:1] for row in rows]):
        assert list(found["prediction"]) == [int(row["prediction"]) for row in predict("a.csv")]

    rows = [rows[0], *([x, int(x > 4), x % 2] for x in range(10))]
    train({"train": write_table("a.csv", rows), "target": ["a", "b"], "validation": 0})
    in_onnx, in_c = both([row[:1] for row in rows])
    expected = numbers(predict("a.csv"), "p_")
    assert agrees(in_onnx["values"], expected)
    assert agrees(in_c["values"], expected)
    assert (in_onnx["prediction"] == (expected > 0.5)).all()


@pytest.mark.parametrize(
    "transforms", [[{"scale": {"by": 0.001}}, "standardize"], [{"scale": {"by": 0.9, "offset": -1807}}]]
)
def test_large_numbers_lose_nothing_in_scaling_and_categories_keep_their_spelling(transforms):
    rows = [["year", "size", "y"], *([2007 + i % 3, ["big", "1.0", "2.50", "small"][i % 4], i % 5] for i in range(24))]
    data = {"train": write_table("a.csv", rows), "target": "y", "categories": ["size"], "transforms": transforms}
    train(data, "regressor")
    for found in both([row[:2] for row in rows]):
        assert agrees(found["prediction"], numbers(predict("a.csv"), "prediction"))


@pytest.mark.parametrize(
    ("exports", "cause"),
    [
        ([{"out": "a.h"}], "set format to c"),
        (["c", "c"], "same file"),
        ([{"out": "a.csv/in/a.onnx"}], "Not a directory"),
        ([{"format": "safetensors", "out": "refused/checkpoints/best/model.safetensors"}], "part of the run"),
    ],
)
def test_exports_are_checked_before_training(exports, cause):
    assert cause in refusal({"train": write_table("a.csv", insects()), "target": "kind"}, exports=exports)


def test_an_autoencoder_gives_the_datas_own_units():
    rows = [row[:3] for row in insects()]
    train({"train": write_table("a.csv", rows), "transforms": ["standardize"]}, "autoencoder")
    for found in both(rows):
        assert agrees(found["values"], numbers(predict("a.csv"), "prediction"))


def test_a_window():
    rows = [row[:3] for row in insects()]
    layers = [{"flatten": {"input": ["home", "mass"]}}, {"dense": {"units": 4, "activation": "tanh"}}]
    data = {"train": write_table("a.csv", rows), "target": "mass", "window": 3, "transforms": ["standardize"]}
    train({**data, "features": rows[0]}, "regressor", net={"layers": layers})
    expected = numbers(predict("a.csv")[2:], "prediction")
    columns = columns_of(rows)
    windows = {name: np.stack([array[:-2], array[1:-1], array[2:]], 1) for name, array in columns.items()}
    assert agrees(run_onnx(windows)["prediction"], expected)
    assert agrees(run_c(list(zip(*columns.values(), strict=True)))["prediction"][2:], expected)


@pytest.mark.parametrize("box_format", ["corners", "xywh", "fractions"])
@pytest.mark.parametrize("resizes", [False, True])
def test_a_detector_gives_boxes_in_the_pictures_pixels(box_format, resizes):
    pictures = np.random.default_rng(0).integers(0, 256, (6, 13, 17, 3), "u1")
    rows = [["file", "label", "a", "b", "c", "d"]]
    for i, picture in enumerate(pictures):
        Image.fromarray(picture).save(f"{i}.png")
        rows.append([f"{i}.png", "ab"[i % 2], *np.array([1, 2, 5 + i, 9]) / (20 if box_format == "fractions" else 1)])
    transforms = [*([{"resize": {"height": 5, "width": 20}}] if resizes else []), "standardize"]
    data = {"train": write_table("a.csv", rows), "box": rows[0][2:], "box_format": box_format, "validation": 0}
    train({**data, "transforms": transforms}, "detector")
    expected = predict("a.csv", "--outputs", "box")
    for found in [
        run_onnx({"file": pictures.astype("f4")}),
        *([] if resizes else [run_c([[one] for one in pictures])]),
    ]:
        assert agrees(found["box"], numbers(expected, ""))
        assert agrees(found["values"], numbers(predict("a.csv"), "p_"))
    if resizes:
        assert "the resize transform" in knurl("export", "run", "--out", "a.h", status=2).stderr


def test_a_users_names_and_labels_stay_text():
    names = ["int", "a b", "a-b", "*/ 9é", "values", "温度", "errno", "knurl/1", "label"]
    labels = ['say "hi" \\', "*/ ??/ @ $ %s", "é1\n2"]
    rows = [names, *([*range(i, i + 7), labels[i % 3], labels[i % 3]] for i in range(12))]
    train({"train": write_table("a.csv", rows), "target": "label", "validation": 0}, train={"steps": 100})
    expected = [row["prediction"] for row in predict("a.csv", "--raw")]
    assert set(expected) == set(labels)
    columns = columns_of([row[:-1] for row in rows])
    assert run_c(list(zip(*columns.values(), strict=True)))["prediction"] == expected
    inputs = [one.name for one in session_of().get_inputs()]
    assert inputs == [{"values": "input_values", "knurl/1": "input_knurl/1"}.get(name, name) for name in names[:-1]]
    assert list(run_onnx(dict(zip(inputs, columns.values(), strict=True)))["prediction"]) == expected


@pytest.mark.parametrize(
    ("words", "name"), [(["9 lives!.h"], "model_9_lives"), (["a.h", "--prefix", "_my__Net*/"], "my_Net")]
)
def test_any_text_will_do_as_a_prefix(words, name):
    train({"train": write_table("a.csv", insects()), "target": "kind"})
    knurl("export", "run", "--out", *words)
    assert f" *{name}_predict(" in Path(words[0]).read_text()


def test_what_a_format_cannot_hold_is_refused_by_name_and_leaves_no_file():
    data = {"train": write_table("a.csv", insects()), "target": "mass", "window": 3}
    net = {"layers": [{"gru": {"units": 2, "name": "memory"}}]}
    assert "exports.1: a C header cannot hold the gru layer 'memory'" in refusal(
        data, "regressor", net=net, exports=["onnx", "c"]
    )
    knurl("config", "check", "model.yaml", status=2)
    train(data, "regressor", net=net)
    Path("old.h").write_text("mine")
    before = contents_of(".")
    for out, cause in [("new.h", "the gru layer 'memory'"), ("old.h", "old.h exists")]:
        assert cause in knurl("export", "run", "--out", out, status=2).stderr
    for out, cause in [("run/checkpoints/best/model.safetensors", "part of a run"), ("no/a.onnx", "No such file")]:
        assert cause in knurl("export", "run", "--out", out, status=2).stderr
    assert "--format" in knurl("export", "run", "--out", "a.bin", status=2).stderr
    assert contents_of(".") == before


def test_a_config_lists_exports_to_write_at_the_end():
    exports = ["onnx", "safetensors", {"format": "c", "out": "made/here.h", "prefix": "bug"}]
    train({"train": write_table("a.csv", insects()), "target": "kind"}, exports=exports)
    for out, *words in [
        ("run/exports/model.onnx",),
        ("run/exports/model.safetensors",),
        ("made/here.h", "--prefix", "bug"),
    ]:
        again = Path(out).name
        assert knurl_json("export", "run", "--out", again, *words)["checkpoint"] == "best"
        assert Path(again).read_bytes() == Path(out).read_bytes()
