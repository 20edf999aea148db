"""One copy of a bundled plugin, through the C ABI and with none of Knurl's host."""

import ctypes as c
from itertools import takewhile

import numpy as np
from program import BUILD

U32, U64, POINTER = c.c_uint32, c.c_uint64, c.c_void_p
BUFFERS = ("observations", "masks", "actions", "rewards", "terminated", "truncated", "info")


def struct(**fields):
    return type("Struct", (c.Structure,), {"_fields_": list(fields.items())})


def function(arguments):
    return c.CFUNCTYPE(c.c_int32, *arguments)


Option = struct(name=c.c_char_p, text=c.c_char_p, number=c.c_double)
FLOATS = c.POINTER(c.c_float)
Space = struct(size=U32, kind=U32, type=U32, rank=U32, shape=c.POINTER(U32), low=FLOATS, high=FLOATS, count=c.c_int32)
SPACE = c.POINTER(Space)
Spec = struct(
    size=U32,
    flags=U32,
    observation=SPACE,
    action=SPACE,
    state_bytes=U64,
    max_episode_steps=U32,
    max_copies=U32,
    info_names=c.POINTER(c.c_char_p),
)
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


def option(name, value):
    if isinstance(value, tuple):
        value = " ".join(map(str, value))
    return Option(name.encode(), str(value).encode(), np.nan if isinstance(value, str) else value)


class Plugin:
    def __init__(self, name, index=0, **options):
        library = c.CDLL(str(BUILD / f"lib/knurl/envs/{name}.so"))
        library.knurl_env_v1.restype = c.POINTER(Env)
        self.env = library.knurl_env_v1(index).contents
        self.message = c.pointer(Message())
        self.instance, spec = POINTER(), c.POINTER(Spec)()
        given = (Option * len(options))(*(option(name, value) for name, value in options.items()))
        assert self.env.create(given, len(options), c.byref(self.instance), c.byref(spec), self.message) == 0
        self.spec = spec.contents

        self.state = np.zeros(self.spec.state_bytes // 8)  # In classic control, it begins with Gymnasium's.
        self.buffers = {name: np.zeros(128, np.float32) for name in BUFFERS}
        self.observation = self.buffers["observations"][: self.spec.observation.contents.shape[0]]
        self.mask = self.buffers["masks"].view(np.uint8)[: self.spec.action.contents.count]
        addresses = [buffer.ctypes.data for buffer in self.buffers.values()]
        self.batch = c.pointer(Batch(c.sizeof(Batch), 1, self.state.ctypes.data, self.state.nbytes, *addresses))
        assert not self.env.init_copy or self.env.init_copy(self.instance, self.state.ctypes.data, self.message) == 0

    def reset(self, seed):
        assert self.env.reset(self.instance, self.batch, c.byref(U32(0)), c.byref(U64(seed)), 1, self.message) == 0
        return self.observation.copy()

    def step(self, action):
        self.buffers["actions"].view(np.int32 if isinstance(action, int) else np.float32)[: np.size(action)] = action
        assert self.env.step(self.instance, self.batch, self.message) == 0
        return self.observation, self.buffers["rewards"][0], self.buffers["terminated"].tobytes()[0] == 1

    def info(self):
        names = takewhile(bool, self.spec.info_names)
        return {name.decode(): number for name, number in zip(names, self.buffers["info"], strict=False)}
