"""PettingZoo's and OpenSpiel's games, each as one environment whose rows hold every player's part."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from knurl_gym.masks import mask_width, write_mask
from knurl_gym.protocol import RefusalError
from knurl_gym.spaces import without

Value = Any
Info = dict[str, Any]


class Status(IntEnum):
    WAITS = 0
    ACTS = 1
    TERMINATED = 2
    TRUNCATED = 3


@dataclass(frozen=True)
class Player:
    name: str
    team: str
    observation_space: spaces.Space[Any]
    action_space: spaces.Space[Any]


def blank_of(space: spaces.Space[Any]) -> Value:
    """What a player is shown while it waits."""
    if isinstance(space, spaces.Tuple):
        return tuple(map(blank_of, space.spaces))
    if isinstance(space, spaces.Dict):
        return {key: blank_of(part) for key, part in space.spaces.items()}
    if isinstance(space, spaces.Box):
        return np.clip(np.zeros(space.shape, space.dtype), space.low, space.high)
    return np.zeros(space.shape or (), np.int64) + getattr(space, "start", 0)


class Game(gymnasium.Env[Any, Any]):
    """A subclass plays the game, and tells `show` of each player who is to act or whose episode has ended."""

    def __init__(self, players: list[Player], leave_out: list[str]) -> None:
        self.players = players
        seen = [without(player.observation_space, leave_out) for player in players]
        count = len(players)
        extras = spaces.Box(-np.inf, np.inf, (count,), np.float32), spaces.MultiDiscrete([len(Status)] * count)
        self.observation_space = spaces.Tuple([*seen, *extras])
        self.action_space = spaces.Tuple([player.action_space for player in players])
        self.blanks = [blank_of(space) for space in seen]
        self.mask_starts = np.cumsum([0, *(mask_width(player.action_space) for player in players)]).tolist()
        self.clear()

    def begin(self, seed: int | None) -> None:
        raise NotImplementedError

    def advance(self, actions: tuple[Value, ...]) -> None:
        raise NotImplementedError

    def clear(self) -> None:
        self.seen = list(self.blanks)
        self.rewards = np.zeros(len(self.players), np.float32)
        self.statuses = np.zeros(len(self.players), np.int32)
        self.mask = np.ones(self.mask_starts[-1], np.bool_)
        self.info: Info = {}

    def show(self, player: int, status: Status, observation: Value, info: Info) -> None:
        self.seen[player], self.statuses[player] = observation, status
        self.info |= info
        mask = info.get("action_mask")
        if mask is None and isinstance(observation, Mapping):
            mask = observation.get("action_mask")
        if mask is not None and status is Status.ACTS:
            write_mask(self.mask[self.mask_starts[player] : self.mask_starts[player + 1]], mask)

    def rows(self) -> tuple[Value, Info]:
        return (*self.seen, self.rewards, self.statuses), self.info | {"action_mask": self.mask}

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Value, Info]:
        super().reset(seed=seed, options=options)
        self.clear()
        self.begin(seed)
        return self.rows()

    def step(self, action: tuple[Value, ...]) -> tuple[Value, float, bool, bool, Info]:
        self.clear()
        self.advance(action)
        observation, info = self.rows()
        return observation, float(self.rewards[0]), Status.ACTS not in self.statuses.tolist(), False, info


class PettingZooGame(Game):
    def __init__(self, env: Value, leave_out: list[str]) -> None:
        if not getattr(env, "possible_agents", None):
            raise RefusalError("the game has no possible_agents; list every player that may appear", "env.pettingzoo")
        self.env = env
        self.places = {agent: place for place, agent in enumerate(env.possible_agents)}
        self.render_mode, self.metadata = getattr(env, "render_mode", None), getattr(env, "metadata", {})
        # PettingZoo names each agent for its kind and its number.
        teams = [re.sub(r"[_ -]?\d+$", "", str(agent)) or "players" for agent in self.places]
        players = [
            Player(str(agent), team, env.observation_space(agent), env.action_space(agent))
            for agent, team in zip(self.places, teams, strict=True)
        ]
        super().__init__(players, leave_out)

    def place_of(self, agent: Value) -> int:
        if agent not in self.places:
            raise RefusalError(f"the agent {agent!r:.60} is not among the game's possible_agents")
        return self.places[agent]

    def render(self) -> Value:
        return self.env.render()

    def close(self) -> None:
        self.env.close()


def status_of(terminated: bool, truncated: bool) -> Status:
    return Status.TERMINATED if terminated else Status.TRUNCATED if truncated else Status.ACTS


class TurnBasedGame(PettingZooGame):
    def begin(self, seed: int | None) -> None:
        self.env.reset(seed=seed)
        self.find_mover()

    def advance(self, actions: tuple[Value, ...]) -> None:
        self.env.step(actions[self.place_of(self.env.agent_selection)])
        self.find_mover()

    def find_mover(self) -> None:
        """Each agent whose episode has ended has one more turn, in which it is told so."""
        while self.env.agents:
            player = self.place_of(self.env.agent_selection)
            if self.statuses[player] != Status.WAITS:
                raise RefusalError(f"{self.players[player].name} has ended, and step(None) does not remove it")
            observation, self.rewards[player], terminated, truncated, info = self.env.last()
            self.show(player, status_of(terminated, truncated), observation, info)
            if not (terminated or truncated):
                return
            self.env.step(None)


class ParallelGame(PettingZooGame):
    def begin(self, seed: int | None) -> None:
        observations, infos = self.env.reset(seed=seed)
        self.show_all(observations, infos, {}, {})

    def advance(self, actions: tuple[Value, ...]) -> None:
        chosen = {agent: actions[self.places[agent]] for agent in self.movers}
        observations, rewards, terminations, truncations, infos = self.env.step(chosen)
        for agent, reward in rewards.items():
            self.rewards[self.place_of(agent)] = reward
        self.show_all(observations, infos, terminations, truncations)

    def show_all(self, observations: Info, infos: Info, terminations: Info, truncations: Info) -> None:
        self.movers = []
        live = set(self.env.agents)
        for agent in dict.fromkeys([*self.env.agents, *terminations, *truncations]):
            player = self.place_of(agent)
            status = status_of(terminations.get(agent, False), truncations.get(agent, False))
            if status is Status.ACTS and agent not in live:
                continue
            if agent not in observations and status is not Status.TERMINATED:
                raise RefusalError(f"there is no observation for {agent!r:.60}")
            self.show(player, status, observations.get(agent, self.blanks[player]), infos.get(agent, {}))
            if status is Status.ACTS:
                self.movers.append(agent)


class OpenSpielGame(Game):
    """Its tensors seldom say whose they are, and the players share a policy, so each gains its player's number."""

    def __init__(self, game: Value, leave_out: list[str]) -> None:
        kind = game.get_type()
        is_hidden = kind.information != kind.Information.PERFECT_INFORMATION
        self.recalls = kind.provides_information_state_tensor and (is_hidden or not kind.provides_observation_tensor)
        if not (self.recalls or kind.provides_observation_tensor) or kind.dynamics == kind.Dynamics.MEAN_FIELD:
            raise RefusalError(f"{kind.short_name} gives its players no tensors to learn from", "env.open_spiel")
        self.game = game
        count = game.num_players()
        shape = game.information_state_tensor_shape() if self.recalls else game.observation_tensor_shape()
        sizes: list[int] = shape if len(shape) == 3 else [int(np.prod(shape))]
        first, self.plane = sizes[0], sizes[1:]
        self.marks = np.repeat(np.eye(count, dtype=np.float32), int(np.prod(self.plane)), axis=1)
        seen = spaces.Box(-np.inf, np.inf, (first + count, *self.plane), np.float32)
        actions: spaces.Space[Any] = spaces.Discrete(game.num_distinct_actions())
        super().__init__([Player(f"player_{i}", "player", seen, actions) for i in range(count)], leave_out)

    def begin(self, seed: int | None) -> None:
        self.state = self.game.new_initial_state()
        self.returns = np.zeros(len(self.players))
        self.settle()

    def advance(self, actions: tuple[Value, ...]) -> None:
        if self.state.is_simultaneous_node():
            self.state.apply_actions([int(one) if i in self.movers else -1 for i, one in enumerate(actions)])
        else:
            self.state.apply_action(int(actions[self.state.current_player()]))
        self.settle()
        before, self.returns = self.returns, np.array(self.state.returns())
        self.rewards[:] = self.returns - before

    def settle(self) -> None:
        state = self.state
        while state.is_chance_node():
            outcomes, chances = zip(*state.chance_outcomes(), strict=True)
            state.apply_action(outcomes[self.np_random.choice(len(outcomes), p=np.divide(chances, sum(chances)))])
        self.movers = []
        for player in range(len(self.players)):
            legal = [] if state.is_terminal() else state.legal_actions(player)
            if not legal and not state.is_terminal():
                continue
            tensor = state.information_state_tensor(player) if self.recalls else state.observation_tensor(player)
            seen = np.concatenate([tensor, self.marks[player]], dtype=np.float32).reshape(-1, *self.plane)
            mask = np.zeros(self.game.num_distinct_actions(), np.bool_)
            mask[legal] = True
            self.show(player, Status.ACTS if legal else Status.TERMINATED, seen, {"action_mask": mask})
            self.movers.append(player)


def from_pettingzoo(env: Value, name: str, leave_out: list[str]) -> Game:
    import pettingzoo

    if not isinstance(env, pettingzoo.AECEnv | pettingzoo.ParallelEnv):
        raise RefusalError(f"{name} returned {type(env).__name__}; expected an AECEnv or a ParallelEnv", "env.gym")
    return (TurnBasedGame if isinstance(env, pettingzoo.AECEnv) else ParallelGame)(env, leave_out)


def from_open_spiel(name: str, options: Info, leave_out: list[str]) -> Game:
    import difflib

    import pyspiel

    kinds = {kind.short_name: kind for kind in pyspiel.registered_games()}
    stem = name.partition("(")[0]
    if stem not in kinds:
        near = "".join(f"; did you mean '{one}'?" for one in difflib.get_close_matches(stem, kinds, 1))
        raise RefusalError(f"OpenSpiel has no game '{stem}'{near}", "env.open_spiel")
    known = kinds[stem].parameter_specification
    for option in options.keys() - known.keys():
        raise RefusalError(f"{stem} has no such option; it has: {', '.join(known) or 'none'}", f"env.options.{option}")
    given = {key: float(value) if type(known[key]) is float else value for key, value in options.items()}
    try:
        named = {key: value for key, value in pyspiel.game_parameters_from_string(name).items() if key != "name"}
        return OpenSpielGame(pyspiel.load_game(stem, named | given), leave_out)
    except pyspiel.SpielError as error:
        raise RefusalError(str(error), "env.open_spiel") from error
