"""The page, in Chromium."""

from pathlib import Path

import numpy as np
import pytest
from models import bars, encoded, insects, train, write_table
from processes import wait_until
from program import GAMES, knurl, metrics_of
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.select import Select
from served import training

MARKUP = "<img src=x onerror=alert(1)>"


def find(page, selector):
    return wait_until(lambda: page.find_elements("css selector", selector))[0]


def press(page, text):
    wait_until(lambda: [one for one in page.find_elements("xpath", f"//button[.='{text}']") if one.is_displayed()])[
        0
    ].click()


def sees(page, text):
    wait_until(lambda: text in find(page, "body").text)


def count(page, selector):
    return page.execute_script("return document.querySelectorAll(arguments[0]).length", selector)


def test_it_sees_a_curve_grow_pauses_and_changes_the_learning_rate(page, board, config):
    def curve():
        return page.execute_script("return document.querySelector('[aria-label=loss] polyline')?.points.length ?? 0")

    page.get(board.url)
    sees(page, "No runs yet")
    with training(config, "train.summary_every_steps=5000", "eval.every_steps=0", "agent.learn_every_steps=1"):
        first = wait_until(curve)
        wait_until(lambda: curve() > first)
        press(page, "Pause")
        sees(page, "paused, step")
        paused = board.get("run", id="live")["step"]

        field = find(page, "[name='optimizer.learning_rate']")
        field.send_keys("-1", Keys.ENTER)
        sees(page, "found -1; expected")
        field.send_keys("2.5e-4", Keys.ENTER)
        sees(page, f"Step {paused:,}: optimizer.learning_rate set to 0.00025")
        find(page, "[aria-label=loss] .mark")
        press(page, "Go on")
        wait_until(lambda: board.get("run", id="live")["curves"]["learning_rate"][-1][0] > paused)
    assert {line["learning_rate"] for line in metrics_of("runs/live") if line["step"] >= paused} == {0.00025}


def test_a_sweep_has_bands_and_two_runs_show_how_they_differ_by_keyboard(page, board, config):
    knurl("sweep", config, "matrix={agent.gamma: [0.5, 0.75], seed: [0, 1, 2]}", "--out", f"runs/{MARKUP}")
    page.get(board.url)
    sees(page, "agent.gamma=0.75 (n = 3)")
    assert find(page, "h1").text == MARKUP
    assert (count(page, "polygon"), count(page, "tbody tr"), count(page, "img")) == (2, 6, 0)

    ActionChains(page).send_keys("/", "75-seed=1", Keys.TAB, Keys.ENTER).perform()
    sees(page, "Settings that differ from")
    wait_until(lambda: count(page, "details"))
    Select(find(page, "select")).select_by_index(2)
    wait_until(lambda: count(page, "main tr") == 2)
    assert find(page, "main tr + tr").text == "agent.gamma 0.75 0.5"


def test_ticked_runs_have_a_chart_for_each_environment_and_metric_and_a_link_keeps_them(page, board, config):
    runs = {"a": ["agent.gamma=0.5"], "b": ["agent.gamma=0.75", "agent.n_step=2"], "c": ["env.id=Acrobot-v1"], "d": []}
    for name, words in runs.items():
        knurl("train", config, "train.summary_every_steps=100", *words, "--out", f"runs/{name}")

    def titles():
        return page.execute_script("return [...document.querySelectorAll('h2')].map(one => one.textContent)")

    def legend():
        return find(page, "[aria-label='CartPole-v1: epsilon'] .readout").text.splitlines()

    page.get(board.url)
    for name in "abc":
        find(page, f"[aria-label='Compare {name}']").click()
    wait_until(lambda: titles() == ["Acrobot-v1: eval/mean_return", "CartPole-v1: eval/mean_return"])
    find(page, "summary").click()
    find(page, "input[value=epsilon]").click()
    wait_until(lambda: len(titles()) == 4)
    wait_until(legend)
    assert [line.split(":")[0] for line in legend()] == ["agent.gamma=0.5", "agent.gamma=0.75"]

    last = float(legend()[0].split()[1])
    find(page, "[name=smooth]").send_keys(Keys.END)
    wait_until(lambda: float(legend()[0].split()[1]) > last)
    for name in ("log", "time"):
        find(page, f"[name={name}]").click()
    wait_until(lambda: legend()[0].endswith(" s"))
    sees(page, "no log scale: a value is 0 or less")
    seen, link = legend(), page.current_url
    page.get("about:blank")
    page.get(link)
    wait_until(lambda: legend() == seen)

    find(page, "#filter").send_keys("c")
    wait_until(lambda: titles() == ["Acrobot-v1: epsilon", "Acrobot-v1: eval/mean_return"])


def test_an_episode_plays_beside_its_q_values(page, board, config):
    knurl("train", config, "env.id=TicTacToe-v0", "--out", "runs/board")
    knurl("train", config, f"env={{gym: '{GAMES}:Game'}}", "train.steps=10", "--out", "runs/blind")
    page.get(board.url + "#run=board")
    press(page, "Play an episode")
    wait_until(lambda: find(page, ".stage img").get_property("naturalWidth") == 300)
    sees(page, "Q(8)")
    sees(page, "masked")
    shares = [int(word[:-1]) for word in find(page, "[aria-label^=Actions]").text.split() if word.endswith("%")]
    assert (len(shares), sum(shares)) == (9, pytest.approx(100, abs=2))
    page.get(board.url + "#run=blind")
    sees(page, "step 10 of 10")
    press(page, "Play an episode")
    sees(page, "cannot render")
    sees(page, "Q(0)")


def test_a_table_shows_rows_and_the_confusion_matrix_with_labels_as_text(page, board):
    rows = [[*row[:3], row[3].replace("bee", MARKUP)] for row in insects()]
    train({"train": write_table("a.csv", rows), "target": "kind", "transforms": ["standardize"]}, out="runs/table")
    page.get(board.url)
    press(page, "Show a training batch")
    assert MARKUP in find(page, ".matrix").text
    assert count(page, "img") == 0
    shown = [cell.text for cell in find(page, "[aria-label='A batch'] tr + tr").find_elements("tag name", "td")]
    assert [float(shown[0]), float(shown[1]), *shown[2:4]] in [
        [float(row[0]), float(row[1]), *row[2:]] for row in rows[1:]
    ]


@pytest.mark.parametrize(
    ("task", "pictures", "boxes"), [("classifier", 1, 0), ("autoencoder", 2, 0), ("detector", 1, 2)]
)
def test_pictures_come_with_reconstructions_or_boxes(page, board, task, pictures, boxes):
    images, labels = bars(80)
    np.save("x.npy", images)
    np.save("y.npy", labels)
    data = {"train": "x.npy", **({"labels": "y.npy"} if task == "classifier" else {})}
    if task == "detector":
        Path("pictures").mkdir()
        for number, image in enumerate(images):
            Path(f"pictures/{number}.png").write_bytes(encoded(image))
        rows = [[f"{number}.png", label, 1, 2, 5, 6] for number, label in enumerate(labels)]
        write_table("pictures/boxes.csv", [["file", "label", "x_min", "y_min", "x_max", "y_max"], *rows])
        data = {"train": "pictures"}
    train({**data, "validation": 0.25}, task, "runs/pictures", net={"layers": [{"dense": {"units": 4}}]})
    page.get(board.url)
    press(page, "Show a validation batch")
    wait_until(lambda: find(page, "figure img").get_property("naturalWidth") == 8)
    assert (count(page, "figure img"), count(page, ".box")) == (16 * pictures, 16 * boxes)
