"""Several players, self-play, and scores against a fixed opponent."""

import csv
import os
from pathlib import Path

import numpy as np
import pytest
from exported import run_c, run_onnx
from models import numbers, predict
from PIL import Image
from program import BUILD, KNURL, ROOT, knurl, knurl_json, metrics_of, run
from runs import write
from safetensors.numpy import load_file

GAMES = Path(__file__).with_name("scripted_games.py")
CHASE = {"plugin": str(BUILD / "tests/chase_game.so"), "copies": 4}
TIC_TAC_TOE = {"pettingzoo": "pettingzoo.classic.tictactoe_v3:env"}
DILEMMA = [[3, 0], [5, 1]]
ROCK_PAPER_SCISSORS = [[0, -1, 1], [1, 0, -1], [-1, 1, 0]]


def train(env, steps, *overrides, out="run", **sections):
    base = {"agent": {"type": "ppo", "rollout_steps": 32}, "eval": {"every_steps": 0, "episodes": 20}}
    config = write({"env": env, "train": {"steps": steps}, **base, **sections})
    return knurl_json("train", config, *overrides, "--out", out)["metrics"]


def matrix(payoffs, **options):
    return {"pettingzoo": f"{GAMES}:Matrix", "options": {"payoffs": payoffs, **options}, "copies": 4}


def transitions_of(turns, limit=0, n_step=1, **options):
    """Of two episodes: the player, the turns that it ran from and to, its reward and its discount."""
    env = {"pettingzoo": f"{GAMES}:Script", "options": {"turns": turns, **options}, "max_episode_steps": limit}
    train(env | {"copies": 2}, 2 * (limit or len(turns)), agent={"type": "dqn", "gamma": 0.5, "n_step": n_step})
    (file,) = Path("run/checkpoints/replay").iterdir()
    rows = {name.rpartition(".")[2]: array for name, array in load_file(file).items()}
    before, after = rows["observations"].reshape(-1, 2), rows["next_observations"].reshape(-1, 2)
    assert (before[:, 0] == after[:, 0]).all()
    rewards, discounts = rows["rewards"].ravel(), rows["discounts"].ravel()
    ends = [None if discount == 0 else turn for turn, discount in zip(after[:, 1], discounts, strict=True)]
    found = sorted(zip(*before.T, ends, rewards, discounts, strict=True), key=lambda row: row[:2])
    assert found[::2] == found[1::2]
    return found[::2]


@pytest.mark.parametrize("last_mover", [0, 1])
def test_the_result_reaches_each_players_own_last_move(last_mover):
    turns = [(1 - last_mover, [0, 0], []), (last_mover, [1, -1], [])]
    assert transitions_of(turns) == [(0, 1 - last_mover, None, 1, 0), (1, last_mover, None, -1, 0)]


MOVERS = [(0, []), (0, []), (1, []), (2, [1]), (0, []), (2, [])]
IRREGULAR = [(mover, [2**turn] * 3, leaving) for turn, (mover, leaving) in enumerate(MOVERS)]


def test_a_player_may_move_twice_leave_early_or_join_late():
    assert transitions_of(IRREGULAR) == [
        (0, 0, 1, 1, 0.5),
        (0, 1, 4, 2 + 4 + 8, 0.5),
        (0, 4, None, 16 + 32, 0),
        (1, 2, None, 4 + 8, 0),
        (2, 3, 5, 8 + 16, 0.5),
        (2, 5, None, 32, 0),
    ]


def test_a_return_of_several_steps_is_of_one_players_own():
    assert transitions_of(IRREGULAR, n_step=2)[:2] == [(0, 0, 4, 1 + 14 / 2, 0.25), (0, 1, None, 14 + 48 / 2, 0)]


def test_players_who_are_cut_short_still_have_a_future():
    assert transitions_of(IRREGULAR[:3], is_cut=True)[1:] == [(0, 1, 3, 2 + 4, 0.5), (1, 2, 3, 4, 0.5)]


def test_at_knurls_own_time_limit_one_who_waits_keeps_its_last_observation():
    assert [row[:3] for row in transitions_of(IRREGULAR, limit=3)] == [(0, 0, 1), (0, 1, 1), (1, 2, 2)]


@pytest.mark.parametrize(("payoffs", "is_rated"), [(ROCK_PAPER_SCISSORS, True), (DILEMMA, False)])
def test_only_a_zero_sum_game_is_rated_and_either_is_scored_against_a_fixed_opponent(payoffs, is_rated):
    scores = train(matrix(payoffs), 3000, "eval.episodes=400", self_play={"pool": 3})
    assert metrics_of("run")[-1]["pool"] == 3
    assert all(("rating" in line) == is_rated for line in metrics_of("run"))
    assert scores["win_rate"] + scores["draw_rate"] + scores["loss_rate"] == pytest.approx(1)
    assert scores["mean_return"] == pytest.approx(0 if is_rated else 3, abs=0.35)


def test_partners_are_scored_together():
    scores = train(matrix([[1, 0], [0, 2]]), 3000)
    assert (scores["mean_return"], "win_rate" in scores) == (2, False)
    apart = knurl_json("eval", "run", "eval.teammates=rivals", "--episodes=400")["metrics"]
    assert apart["mean_return"] == pytest.approx(1, abs=0.2)
    assert knurl_json("eval", "run", "--policy=random")["metrics"]["mean_return"] < 1.5


def test_a_team_whose_spaces_differ_is_refused_by_name_with_the_way_out():
    config = write({"env": matrix(DILEMMA, widths=[1, 3]), "train": {"steps": 50}})
    refusal = knurl("train", config, status=2).stderr
    assert all(words in refusal for words in ("player_0 has float32 [1]", "player_1 has float32 [3]", "env.teams"))
    assert "did you mean" in knurl("train", config, "env.teams.playr_1=wide", status=2).stderr
    knurl("train", config, "env.teams.player_1=wide", "--out", "run")
    assert "eval.team=wide" in knurl("export", "run", "--out", "model.onnx", status=2).stderr
    Path("rows.csv").write_text("a,b,c\n1,1,1\n")
    assert "prediction" in knurl("predict", "run", "rows.csv", "eval.team=wide").stdout


@pytest.mark.parametrize(
    ("agent", "more"),
    [
        ({"type": "ppo", "rollout_steps": 32}, ["env.leave_out=who"]),
        ({"type": "ppo", "rollout_steps": 32}, ["net.layers=[{gru: {units: 8}}]", "env.workers=2", "self_play={}"]),
        ({"type": "sac", "warmup_steps": 100}, ["net.layers=[{dense: {units: 8}}]"]),
        ({"type": "pqn", "rollout_steps": 4}, ["env.wrappers=[discretize_actions, stack_frames]"]),
    ],
)
def test_each_team_of_a_plugin_learns_its_own_policy(agent, more):
    scores = train(CHASE, 4000, "optimizer.learning_rate=0.01", "eval.teammates=partners", *more, agent=agent)
    assert scores["mean_return/hunters"] > 1.5
    assert scores["mean_return/prey"] > 2.3


@pytest.mark.parametrize(
    "env", ["ConnectFour-v0", CHASE["plugin"], f"pettingzoo:{TIC_TAC_TOE['pettingzoo']}", "open_spiel:leduc_poker"]
)
def test_a_game_passes_env_check(env):
    knurl("env", "check", env, "--steps=200")


@pytest.mark.parametrize("game", ["kuhn_poker", "matrix_rps", "goofspiel(num_cards=4)", "connect_four"])
def test_open_spiels_games_train_with_only_their_name(game):
    scores = knurl_json("train", write({"env": {"open_spiel": game}, "train": {"steps": 300}}))["metrics"]
    assert scores["win_rate"] + scores["draw_rate"] + scores["loss_rate"] == pytest.approx(1)


def test_a_shared_policy_learns_simple_spread():
    scores = knurl_json("train", ROOT / "configs/simple_spread.yaml", "train.steps=20000", "--out", "run")["metrics"]
    assert scores["mean_return"] > knurl_json("eval", "run", "--policy=random")["metrics"]["mean_return"] + 2


def test_a_rule_takes_each_seat_in_turn_and_minimax_never_loses():
    rule = f"{ROOT}/examples/tic_tac_toe_minimax.py:minimax"
    config = write({"env": TIC_TAC_TOE | {"copies": 3}, "eval": {"episodes": 40}})
    scores = knurl_json("eval", config, "--policy", rule, "--episodes-out", "games.csv")["metrics"]
    assert (scores["loss_rate"], scores["win_rate"] > 0.7) == (0, True)
    seats = [float(row["info/seat"]) for row in csv.DictReader(Path("games.csv").read_text().splitlines())]
    assert sorted(seats) == [0] * 20 + [1] * 20
    assert knurl_json("eval", config, "--policy", rule, f"eval.opponent={rule}")["metrics"]["draw_rate"] == 1


def test_connect_four_is_pettingzoos(monkeypatch):
    Path("both.py").write_text(
        "import numpy as np\n"
        "def rule(seen, mask):\n"
        "    board = seen['observation'] if isinstance(seen, dict) else seen\n"
        "    key = int(board.ravel() @ np.arange(84) ** 2 % 1009) + int(__import__('os').environ['SALT'])\n"
        "    return np.random.default_rng(key).choice(np.flatnonzero(mask))\n"
    )
    games = [{"id": "ConnectFour-v0"}, {"pettingzoo": "pettingzoo.classic.connect_four_v3:env"}]
    lengths = set()
    for salt in range(4):
        monkeypatch.setenv("SALT", str(salt))
        configs = (write({"env": env, "eval": {"episodes": 1, "opponent": "both.py:rule"}}) for env in games)
        ours, theirs = (knurl_json("eval", config, "--policy=both.py:rule")["metrics"] for config in configs)
        assert ours == theirs
        lengths.add(ours["mean_episode_steps"])
    assert len(lengths) > 1


def test_a_deeper_search_is_stronger():
    config = write({"env": {"id": "ConnectFour-v0"}, "eval": {"episodes": 400}})
    wins = [
        knurl_json("eval", config, "--policy=random", f"eval.opponent={opponent}")["metrics"]["win_rate"]
        for opponent in ("random", "search:1", "search:2")
    ]
    assert wins[0] > 0.4 > wins[1] > 0.12 > wins[2]


def test_the_scaffolded_game_is_learned_and_played_by_every_route():
    made = knurl_json("env", "new", "sticks", "--players", "2")
    for command in made["commands"]:
        output = run("sh", "-c", command, env={**os.environ, "PATH": f"{KNURL.parent}:{os.environ['PATH']}"})
        assert "warning" not in output.stdout + output.stderr
    Path("runs/sticks").rename("run")
    ratings = [line["rating"] for line in metrics_of("run") if "rating" in line]
    assert ratings[-1] > ratings[0] + 50
    # With perfect play, the first mover wins unless it faces a multiple of four.
    assert knurl_json("eval", "run", "eval.opponent=search:12", "--checkpoint=last")["metrics"]["win_rate"] > 0.4
    assert 0.35 < knurl_json("eval", "run", "eval.opponent=run")["metrics"]["win_rate"] < 0.65

    seen = np.eye(20, dtype="f4")[[4, 5, 6]]
    np.save("seen.npy", seen)
    assert list(numbers(predict("seen.npy"), "prediction").ravel()) == [0, 1, 2]
    assert list(run_onnx({"observation": seen})["prediction"]) == run_c(seen)["prediction"] == [0, 1, 2]


def test_a_person_plays_in_a_terminal_and_a_game_is_recorded():
    train({"id": "ConnectFour-v0"}, 100)
    moves = "9\nleft\n" + "\n".join(str(column) for column in range(7) for _ in range(7))
    shown = knurl("play", "run", "--human", "--seat=1", input=moves).stdout
    assert shown.startswith("Player 0 plays")
    assert all(
        words in shown for words in ("'9' is no legal move", "  0  1  2  3  4  5  6", "X", "O", "The returns are")
    )
    assert "ended before the game" in knurl("play", "run", "--human", input="", status=2).stderr
    assert "expected 0 to 1" in knurl("play", "run", "--human", "--seat=2", status=2).stderr
    steps = knurl_json("play", "run", "--out", "game.gif")["episode_steps"]
    assert Image.open("game.gif").n_frames == steps + 1 >= 8


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        (["env.id=CartPole-v1", "self_play={}"], "is for a game of several players"),
        (["env.id=CartPole-v1", "eval.opponent=search:2"], "is for a game of several players"),
        (["eval.opponent=nowhere"], "expected random, search:DEPTH, a run's folder"),
        (["eval.opponent=search:0", "eval.every_steps=0"], "expected a depth from 1"),
        (["eval.team=nobody"], "which is no team"),
        (["env.wrappers=[repeat_actions]"], "cannot be combined with a game"),
        (["env={open_spiel: tic_tac_to}"], "did you mean 'tic_tac_toe'?"),
        (["env={open_spiel: tic_tac_toe, options: {size: 4}}"], "has no such option"),
        (["env={open_spiel: tic_tac_toe}", "eval.opponent=search:2"], "needs a plugin with plain state"),
        (["env={pettingzoo: mpe2.simple_spread_v4}"], "expected module:function"),
        (["env={pettingzoo: 'mpe2.simple_spread_v4:make'}"], "env.pettingzoo"),
        (["env={pettingzoo: 'collections:OrderedDict'}"], "expected an AECEnv or a ParallelEnv"),
    ],
)
def test_a_mistake_is_refused_before_training(settings, words):
    assert words in knurl("train", write({"env": {"id": "ConnectFour-v0"}}), *settings, "--out", "run", status=2).stderr
    assert not Path("run/metrics.jsonl").exists()
