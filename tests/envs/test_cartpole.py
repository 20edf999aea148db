"""The bundled CartPole beside Gymnasium's, through the C ABI and with none of Knurl's host."""

import ctypes as c

import gymnasium
import numpy as np
import pytest
from program import BUILD

U32, U64, POINTER = c.c_uint32, c.c_uint64, c.c_void_p
BUFFERS = ("observations", "masks", "actions", "rewards", "terminated", "truncated", "info")


def struct(**fields):
    return type("Struct", (c.Structure,), {"_fields_": list(fields.items())})


def function(arguments):
    return c.CFUNCTYPE(c.c_int32, *arguments)


Option = struct(name=c.c_char_p, text=c.c_char_p, number=c.c_double)
Spec = struct(size=U32, flags=U32, observation=POINTER, action=POINTER, state_bytes=U64, max_episode_steps=U32)
Batch = struct(size=U32, copies=U32, states=POINTER, state_stride=U64, **dict.fromkeys(BUFFERS, POINTER))
Message = struct(text=POINTER, capacity=U64)
Env = struct(
    size=U32,
    id=c.c_char_p,
    description=c.c_char_p,
    option_names=POINTER,
    create=function([POINTER, U32, POINTER, POINTER, POINTER]),
    destroy=POINTER,
    reset=function([POINTER, POINTER, POINTER, POINTER, U32, POINTER]),
    step=function([POINTER] * 3),
    init_copy=function([POINTER] * 3),
)


class Plugin:
    def __init__(self, index, **options):
        library = c.CDLL(str(BUILD / "lib/knurl/envs/cartpole.so"))
        library.knurl_env_v1.restype = c.POINTER(Env)
        self.env = library.knurl_env_v1(index).contents
        self.message = c.pointer(Message())
        self.instance, spec = POINTER(), c.POINTER(Spec)()
        given = (Option * len(options))(*(Option(name.encode(), b"", value) for name, value in options.items()))
        assert self.env.create(given, len(options), c.byref(self.instance), c.byref(spec), self.message) == 0
        self.spec = spec.contents

        self.state = np.zeros(self.spec.state_bytes // 8)  # It begins with the four numbers of Gymnasium's.
        self.buffers = {name: np.zeros(4, np.int32 if name == "actions" else np.float32) for name in BUFFERS}
        addresses = [buffer.ctypes.data for buffer in self.buffers.values()]
        self.batch = c.pointer(Batch(c.sizeof(Batch), 1, self.state.ctypes.data, self.state.nbytes, *addresses))
        assert self.env.init_copy(self.instance, self.state.ctypes.data, self.message) == 0

    def reset(self, seed):
        assert self.env.reset(self.instance, self.batch, c.byref(U32(0)), c.byref(U64(seed)), 1, self.message) == 0
        return self.buffers["observations"].copy()

    def step(self, action):
        self.buffers["actions"][0] = action
        assert self.env.step(self.instance, self.batch, self.message) == 0
        return self.buffers["observations"], self.buffers["rewards"][0], self.buffers["terminated"].tobytes()[0] == 1


@pytest.mark.parametrize("index", [0, 1])
def test_time_limits_are_gymnasiums(index):
    ours = Plugin(index)
    assert ours.spec.max_episode_steps == gymnasium.registry[ours.env.id.decode()].max_episode_steps


@pytest.mark.parametrize("options", [{}, {"gravity": 3.7, "masscart": 2, "masspole": 0.3, "length": 1, "tau": 0.01}])
def test_every_step_is_gymnasiums(options):
    ours, theirs = Plugin(1, **options), gymnasium.make("CartPole-v1").unwrapped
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


def test_first_states_are_spread_as_gymnasiums():
    ours, theirs = Plugin(1), gymnasium.make("CartPole-v1")
    found = np.array([ours.reset(seed) for seed in range(4000)])
    expected = np.array([theirs.reset(seed=seed)[0] for seed in range(4000)])
    np.testing.assert_allclose(np.sort(found, axis=0), np.sort(expected, axis=0), atol=0.005)
    np.testing.assert_allclose(np.corrcoef(found.T), np.eye(4), atol=0.06)
