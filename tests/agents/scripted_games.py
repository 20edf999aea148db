"""PettingZoo games whose every number a test can predict."""

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv, ParallelEnv


class Script(AECEnv):
    """Each turn is its mover, the rewards by player, and who then leaves. A player sees its number and the turn's."""

    def __init__(self, turns, is_cut=False):
        self.metadata = {}
        self.turns, self.is_cut = turns, is_cut
        self.possible_agents = [f"player_{number}" for number in range(3)]

    def observation_space(self, _):
        return spaces.Box(0, 99, (2,))

    def action_space(self, _):
        return spaces.Discrete(2)

    def observe(self, agent):
        return np.array([self.possible_agents.index(agent), self.turn], np.float32)

    def reset(self, **_):
        self.turn, self.agents = 0, []
        self.rewards, self._cumulative_rewards, self.terminations, self.truncations, self.infos = {}, {}, {}, {}, {}
        self.select()

    def select(self):
        self.agent_selection = agent = self.possible_agents[self.turns[self.turn][0]]
        if agent not in self.agents:
            self.agents.append(agent)
            self.rewards[agent] = self._cumulative_rewards[agent] = 0
            self.terminations[agent], self.truncations[agent], self.infos[agent] = False, False, {}

    def step(self, action):
        if action is None:
            return self._was_dead_step(action)
        _, rewards, leaving = self.turns[self.turn]
        self._cumulative_rewards[self.agent_selection] = 0
        self.rewards = {agent: rewards[self.possible_agents.index(agent)] for agent in self.agents}
        self._accumulate_rewards()
        self.turn += 1
        self.terminations |= {self.possible_agents[number]: True for number in leaving}
        if self.turn < len(self.turns):
            self.select()
        else:
            (self.truncations if self.is_cut else self.terminations).update(dict.fromkeys(self.agents, True))
        return self._deads_step_first()


class Matrix(ParallelEnv):
    """One move each, at once. `payoffs[own][other]` is each one's reward."""

    def __init__(self, payoffs, names=("player_0", "player_1"), widths=(1, 1)):
        self.metadata = {}
        self.payoffs, self.possible_agents, self.widths = payoffs, list(names), dict(zip(names, widths, strict=True))

    def observation_space(self, agent):
        return spaces.Box(0, 1, (self.widths[agent],))

    def action_space(self, _):
        return spaces.Discrete(len(self.payoffs))

    def each(self, value_of):
        return {agent: value_of(agent) for agent in self.possible_agents}

    def reset(self, **_):
        self.agents = list(self.possible_agents)
        return self.each(lambda agent: np.ones(self.widths[agent], np.float32)), self.each(lambda _: {})

    def step(self, actions):
        observations, infos = self.reset()
        self.agents = []
        other = dict(zip(self.possible_agents, reversed(self.possible_agents), strict=True))
        rewards = self.each(lambda agent: self.payoffs[actions[agent]][actions[other[agent]]])
        return observations, rewards, self.each(lambda _: True), self.each(lambda _: False), infos
