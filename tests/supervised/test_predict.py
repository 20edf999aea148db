"""`knurl predict`, for supervised models and agents."""

from pathlib import Path

import numpy as np
import pytest
from models import insects, numbers, predict, train, weights, write_table
from program import ROOT, knurl, knurl_json


@pytest.fixture
def trained(in_empty_folder):
    train({"train": write_table("all.csv", insects()), "target": "kind", "transforms": "standardize"})


@pytest.mark.usefixtures("trained")
def test_columns_are_found_by_name_and_outputs_are_chosen():
    answers = predict("all.csv")
    assert list(answers[0]) == ["prediction", "p_ant", "p_bee", "p_cricket"]
    write_table("new.csv", [["id", "HOME", "Mass", "length"], *([7, *row[2::-1]] for row in insects()[1:])])
    assert predict("new.csv") == answers
    assert list(predict("new.csv", "--outputs", "p_bee,prediction")[0]) == ["p_bee", "prediction"]
    logits = np.exp(numbers(predict("new.csv", "--outputs", "dense_0", "--outputs", "head"), "head"))
    assert logits / logits.sum(1, keepdims=True) == pytest.approx(numbers(answers, "p_"), abs=1e-6)
    assert knurl_json("predict", "run", "new.csv")["predictions"][0][0] == answers[0]["prediction"]
    assert "did you mean 'head'?" in knurl("predict", "run", "new.csv", "--outputs", "haed", status=2).stderr
    piped = knurl("predict", "run", "/dev/stdin", "data.format=csv", input=Path("new.csv").read_text()).stdout
    assert piped == knurl("predict", "run", "new.csv").stdout


@pytest.mark.usefixtures("trained")
def test_a_column_of_the_input_is_copied_as_text_over_several_batches():
    ids = ["=1+1", "", "007", *(str(10**17 + i) for i in range(117))]
    write_table("new.csv", [[name, *row] for name, row in zip(["Stock ID", *ids], insects(), strict=True)])
    found = predict("new.csv", "--outputs", "prediction,Stock ID,head")
    assert [row["Stock ID"] for row in found] == ["'=1+1", *ids[1:]]
    assert [row["prediction"] for row in found] == [row["prediction"] for row in predict("all.csv")]
    refused = knurl("predict", "run", "new.csv", "--outputs", "Stok ID", status=2)
    assert (refused.stdout, "did you mean 'Stock ID'?" in refused.stderr) == ("", True)


@pytest.mark.usefixtures("trained")
def test_a_failure_leaves_the_output_file_and_the_input_as_they_were():
    assert knurl_json("predict", "run", "all.csv", "--out", "out.csv")["rows"] == 120
    before = Path("out.csv").read_text()
    write_table("new.csv", [*insects(), ["1", "heavy", "wood", ""]])
    assert "new.csv:122: column 'mass'" in knurl("predict", "run", "new.csv", "--out", "out.csv", status=2).stderr
    write_table("new.csv", [row[1:] for row in insects()])
    assert "it has no column 'length'" in knurl("predict", "run", "new.csv", "--out", "out.csv", status=2).stderr
    assert "is the input" in knurl("predict", "run", "out.csv", "--out", "out.csv", status=2).stderr
    assert [file.read_text() for file in Path().glob("out.*")] == [before]


def test_a_label_stays_text_in_a_spreadsheet():
    labels = ["=1+1", "-1", "@x", "-a", 'a,"b"', "+1e3"]
    write_table("all.csv", [["x", "label"], *zip("abcdef", labels, strict=True)])
    train({"train": "all.csv", "validation": 0}, train={"steps": 200})
    assert [row["prediction"] for row in predict("all.csv")] == ["'=1+1", "-1", "'@x", "'-a", 'a,"b"', "+1e3"]
    assert [row["prediction"] for row in predict("all.csv", "--raw")] == labels


def test_an_agent_takes_observations_by_position_through_its_wrappers(config):
    knurl("train", config, "--out", "run", "net.layers=[]", "env.wrappers=[normalize_observations]")
    observations = np.random.default_rng(0).normal(0, 0.05, (70, 4)).astype("f4")
    np.save("x.npy", observations)
    write_table("x.csv", [["d", "c", "b", "a"], *observations])
    answers, saved = predict("x.npy"), weights(checkpoint="best")
    assert predict("x.csv") == answers
    normal = (observations - saved["wrappers.0.mean"]) / np.sqrt(saved["wrappers.0.variance"] + 1e-8)
    values = normal @ saved["head.weight"].T + saved["head.bias"]
    assert list(answers[0]) == ["prediction", "q_0", "q_1"]
    assert numbers(answers, "q_") == pytest.approx(values, abs=1e-4)
    assert numbers(answers, "prediction").ravel().tolist() == values.argmax(1).tolist()
    for row, cause in [
        ([1, 2, 3], "x.csv:2: found 3 numbers; expected a row"),
        ([1, 2, 3, "nan"], "x.csv:2: found nan"),
    ]:
        write_table("x.csv", ["abcd"[: len(row)], row])
        assert cause in knurl("predict", "run", "x.csv", status=2).stderr


def test_an_agent_with_a_stack_takes_an_episodes_steps_or_whole_stacks(config):
    layers = "net.layers=[lstm: {units: 4}]"
    knurl("train", config, "--out", "run", layers, "env.wrappers=[stack_frames: {frames: 2}]", "train.steps=150")
    steps = np.random.default_rng(0).normal(size=(3, 4))
    np.save("steps.npy", steps)
    np.save("stacks.npy", steps[[[0, 0], [0, 1], [1, 2]]])
    assert predict("steps.npy") == predict("stacks.npy")


def test_an_agent_answers_with_the_environments_own_action():
    knurl("train", ROOT / "configs/pendulum.yaml", "--out", "run", "train.steps=10", "train.stop_at=null")
    [answer] = predict(write_table("x.csv", [["x", "y", "speed"], [1, 0, 0]]))
    assert {"q_-2", "q_0", "q_2"} <= set(answer)
    assert float(answer[f"q_{answer['prediction']}"]) == numbers([answer], "q_").max()
