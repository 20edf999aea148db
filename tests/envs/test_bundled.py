"""The bundled environments beside Gymnasium's."""

import gymnasium
import numpy as np
import pytest
from abi import Plugin
from program import knurl_json

TWINS = [
    ("cartpole", 0),
    ("cartpole", 1),
    ("mountain_car", 0),
    ("mountain_car_continuous", 0),
    ("acrobot", 0),
    ("pendulum", 0),
]


@pytest.mark.filterwarnings("ignore:.*out of date")
@pytest.mark.parametrize(("name", "index"), TWINS)
def test_time_limits_and_spaces_are_gymnasiums(name, index):
    ours = Plugin(name, index)
    theirs = gymnasium.make(ours.env.id.decode())
    assert ours.spec.max_episode_steps == theirs.spec.max_episode_steps
    for pointer, space in [(ours.spec.observation, theirs.observation_space), (ours.spec.action, theirs.action_space)]:
        if isinstance(space, gymnasium.spaces.Discrete):
            assert pointer.contents.count == space.n
        else:
            size = pointer.contents.shape[0]
            assert (pointer.contents.low[:size], pointer.contents.high[:size]) == (list(space.low), list(space.high))


@pytest.mark.parametrize(("name", "index"), TWINS[1:])
def test_first_states_are_spread_as_gymnasiums(name, index):
    ours = Plugin(name, index)
    theirs = gymnasium.make(ours.env.id.decode()).unwrapped
    found, expected = [], []
    for seed in range(4000):
        ours.reset(seed)
        theirs.reset(seed=seed)
        expected.append(np.array(theirs.state))
        found.append(ours.state[: len(theirs.state)].copy())
    gaps = np.abs(np.sort(found, axis=0) - np.sort(expected, axis=0))
    assert (gaps <= 0.05 * np.ptp(expected, axis=0)).all()
    varying = np.array(found)[:, np.ptp(expected, axis=0) > 0]
    np.testing.assert_allclose(np.atleast_2d(np.corrcoef(varying.T)), np.eye(varying.shape[1]), atol=0.06)


@pytest.mark.parametrize("options", [{}, {"gravity": 3.7, "masscart": 2, "masspole": 0.3, "length": 1, "tau": 0.01}])
def test_every_cartpole_step_is_gymnasiums(options):
    ours, theirs = Plugin("cartpole", 1, **options), gymnasium.make("CartPole-v1").unwrapped
    vars(theirs).update(options)
    theirs.total_mass, theirs.polemass_length = theirs.masspole + theirs.masscart, theirs.masspole * theirs.length
    random = np.random.default_rng(0)
    endings = set()
    for episode in range(200):
        ours.reset(episode)
        theirs.reset(seed=episode)
        ours.state[:2] = random.uniform(-2.3, 2.3, 2)
        terminated = False
        while not terminated:
            theirs.state = ours.state[:4].copy()
            action = int(random.integers(2))
            observation, reward, terminated = ours.step(action)
            expected, *outcome, _, _ = theirs.step(action)
            np.testing.assert_allclose(ours.state[:4], theirs.state, rtol=0, atol=1e-13)
            np.testing.assert_allclose(observation, expected, rtol=2e-7)
            assert [reward, terminated] == outcome
        endings.add("off the track" if abs(observation[0]) > 2.4 else "fallen")
    assert len(endings) == 2


def step_side_by_side(ours, theirs, low, high, choose, tolerance=1e-9):
    """From states all over the box of `low` and `high`. Returns each state reached, and whether it was last."""
    random = np.random.default_rng(0)
    reached = []
    for episode in range(100):
        ours.reset(episode)
        theirs.reset(seed=episode)
        state = ours.state[: len(low)]
        state[:] = random.uniform(low, high)
        for _ in range(50):
            theirs.state = state.copy()
            action = choose(random)
            observation, reward, terminated = ours.step(action)
            expected, their_reward, their_end, _, _ = theirs.step(action)
            np.testing.assert_allclose(state, theirs.state, rtol=tolerance, atol=tolerance)
            np.testing.assert_allclose(observation, expected, rtol=2e-7, atol=1e-7)
            assert (reward, terminated) == (pytest.approx(their_reward, rel=2e-7), their_end)
            reached.append([*state, terminated])
            if terminated:
                break
    return np.array(reached)


@pytest.mark.parametrize(
    "options", [{}, {"force": 0.003, "gravity": 0.002, "max_speed": 0.05, "goal_position": 0.4, "goal_velocity": 0.01}]
)
def test_every_mountain_car_step_is_gymnasiums(options):
    ours, theirs = Plugin("mountain_car", **options), gymnasium.make("MountainCar-v0").unwrapped
    vars(theirs).update(options)
    reached = step_side_by_side(ours, theirs, [-1.2, -0.07], [0.6, 0.07], lambda random: int(random.integers(3)))
    assert (reached[:, 0].min(), np.abs(reached[:, 1]).max(), reached[:, 2].max()) == (-1.2, theirs.max_speed, 1)


@pytest.mark.parametrize(
    "options", [{}, {"power": 0.003, "max_speed": 0.05, "goal_position": 0.3, "goal_velocity": 0.01}]
)
def test_every_continuous_mountain_car_step_is_gymnasiums(options):
    ours, theirs = Plugin("mountain_car_continuous", **options), gymnasium.make("MountainCarContinuous-v0").unwrapped
    vars(theirs).update(options)
    # Gymnasium rounds this one's state to float32. A third of the actions are out of bounds.
    reached = step_side_by_side(
        ours, theirs, [-1.2, -0.07], [0.6, 0.07], lambda random: random.integers(-48, 49, 1) / 32, tolerance=6e-8
    )
    assert (reached[:, 0].min(), np.abs(reached[:, 1]).max(), reached[:, 2].max()) == (-1.2, theirs.max_speed, 1)


CHANGED_ARM = {
    "link_length_1": 1.3,
    "link_mass_1": 0.8,
    "link_mass_2": 1.5,
    "link_com_pos_1": 0.6,
    "link_com_pos_2": 0.4,
}


@pytest.mark.parametrize(
    "options", [{}, {**CHANGED_ARM, "link_moi": 0.7, "max_vel_1": 5, "max_vel_2": 9, "dt": 0.1, "torque": 2}]
)
def test_every_acrobot_step_is_gymnasiums(options):
    ours, theirs = Plugin("acrobot", **options), gymnasium.make("Acrobot-v1").unwrapped
    vars(theirs).update({name if name == "dt" else name.upper(): value for name, value in options.items()})
    theirs.AVAIL_TORQUE = np.array([-1.0, 0, 1]) * options.get("torque", 1)
    top = np.array([np.pi, np.pi, theirs.MAX_VEL_1, theirs.MAX_VEL_2])
    reached = step_side_by_side(ours, theirs, -top, top, lambda random: int(random.integers(3)))
    assert list(np.abs(reached[:, 2:]).max(axis=0)) == [*top[2:], 1]


@pytest.mark.parametrize("options", [{}, {"g": 3.7, "m": 2, "l": 0.5, "dt": 0.1, "max_speed": 5, "max_torque": 1}])
def test_every_pendulum_step_is_gymnasiums(options):
    ours, theirs = Plugin("pendulum", **options), gymnasium.make("Pendulum-v1").unwrapped
    vars(theirs).update(options)
    # As doubles that float32 holds exactly, or Gymnasium would do part of its sums in float32.
    reached = step_side_by_side(ours, theirs, [-9, -8], [9, 8], lambda random: random.integers(-96, 97, 1) / 32)
    assert np.abs(reached[:, 1]).max() == theirs.max_speed


def has_line(board):
    return any(line.all() for line in [*board, *board.T, board.diagonal(), board[::-1].diagonal()])


@pytest.mark.parametrize(("opponent_starts", "win_share"), [(0, 0.585), (1, 0.288)])
def test_tic_tac_toe_keeps_the_rules_and_the_known_odds_of_random_play(opponent_starts, win_share):
    game, random, wins = Plugin("tic_tac_toe", opponent_starts=opponent_starts), np.random.default_rng(0), 0
    for seed in range(3000):
        mine, theirs = game.reset(seed).reshape(2, 3, 3)
        terminated = False
        while not terminated:
            assert theirs.sum() - mine.sum() == opponent_starts
            assert list(game.mask) == list(1 - (mine + theirs).ravel())
            observation, reward, terminated = game.step(int(random.choice(np.flatnonzero(game.mask))))
            mine, theirs = observation.reshape(2, 3, 3)
            assert reward == has_line(mine) - has_line(theirs)
            assert terminated == (reward != 0 or (mine + theirs).all())
        wins += reward == 1
    assert wins / 3000 == pytest.approx(win_share, abs=0.03)


def test_each_listed_environment_passes_the_check_and_can_be_timed():
    # MuJoCo's, where they are built, have tests of their own.
    ids = [env["id"] for env in knurl_json("env", "list")["envs"] if "xml_file" not in env["options"]]
    assert ids == [
        "Acrobot-v1",
        "BitFlip-v0",
        "CartPole-v0",
        "CartPole-v1",
        "ConnectFour-v0",
        "MountainCar-v0",
        "MountainCarContinuous-v0",
        "Pendulum-v1",
        "TicTacToe-v0",
    ]
    for name in ids:
        statuses = {check["name"]: check["status"] for check in knurl_json("env", "check", name)["checks"]}
        assert {check for check, status in statuses.items() if status != "passed"} <= {"masks"}
        timing = knurl_json("env", "bench", name, "--copies", "3", "--seconds", "0.01")
        assert timing["steps_per_second"] == pytest.approx(timing["steps"] / timing["seconds"])
        assert (timing["copies"], timing["transport"]) == (3, "in process")
