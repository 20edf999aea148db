"""The protocol's calls, in their order."""

import math
import traceback
from contextlib import ExitStack

import numpy as np
from gymnasium import spaces

from knurl_gym import shared
from knurl_gym.copies import Copies
from knurl_gym.games import Game
from knurl_gym.goals import has_goals, judge
from knurl_gym.loader import Source, objection_to
from knurl_gym.masks import has_mask_in_observation, mask_method, mask_width
from knurl_gym.protocol import (
    MOST_BYTES,
    MOST_COPIES,
    VERSION,
    Env,
    Message,
    RefusalError,
    decode,
    error_reply,
    field,
    raw,
    whole,
)
from knurl_gym.spaces import Layout, Rows, without


class Session:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.number = 0
        self.timeout_seconds = 0.0
        self.is_closed = False
        self.has_offered = False
        self.envs: list[Env] = []
        self.info_names: list[str] = []
        self.mask_width = 0
        self.layouts: tuple[Layout, Layout] | None = None
        self.copies: Copies | None = None

    def answer(self, data: bytes) -> Message:
        """Whatever the request holds, it gets a reply."""
        try:
            request = decode(data)
            whole(request, "version", VERSION, VERSION)
            self.number = whole(request, "number", self.number + 1, self.number + 1)
            return {"version": VERSION, "number": self.number, **self.serve(request)}
        except RefusalError as refusal:
            setting = f"env.{self.source.key}" if refusal.setting == "env.gym" else refusal.setting
            return error_reply(str(refusal), setting=setting)
        except BaseException as error:  # sys.exit() too.
            return error_reply(traceback.format_exception_only(error)[-1].strip(), traceback=traceback.format_exc())

    def serve(self, request: Message) -> Message:
        call = field(request, "call", str)
        if field(request, "shared", bool, False) and not self.has_offered:
            raise RefusalError("bad request: 'shared' is true, and no memory was offered")
        if call == "close":
            return self.close()
        if call == "open" and not self.envs:
            return self.open(request)
        if call == "start" and self.layouts and not self.copies:
            return self.start(request, self.layouts[0])
        if call == "reset" and self.copies:
            return reset(request, self.copies)
        if call == "step" and self.layouts and self.copies:
            return step(request, self.copies, self.layouts[1])
        if call == "render" and self.copies:
            return render(self.envs[0])
        if call == "judge" and self.copies and has_goals(self.envs[0]):
            return judge(request, self.envs[0])
        raise RefusalError(f"bad request: the call {call!r:.60} is unknown, or out of order")

    def open(self, request: Message) -> Message:
        if field(request, "options", dict, {}):
            raise RefusalError("this server takes none from a client; give them to `knurl env serve`", "env.options")
        self.info_names = [str(name) for name in field(request, "log_info", list, [])]
        if isinstance(seconds := request.get("timeout_seconds"), int | float):
            self.timeout_seconds = seconds
        env = self.source.make()
        self.envs.append(env)
        seen = without(env.observation_space, [] if isinstance(env, Game) else self.source.leave_out)
        self.layouts = Layout(seen, "observation"), Layout(env.action_space, "action")
        self.mask_width = mask_width(env.action_space) if may_mask(env) else 0
        return {
            "id": self.source.name,
            "observation_space": self.layouts[0].description,
            "action_space": self.layouts[1].description,
            "masks": self.mask_width > 0,
            "objection": objection_to(env),
            "max_episode_steps": self.source.max_episode_steps,
            "info_names": self.info_names,
            "renders": env.render_mode == "rgb_array",
            "goals": has_goals(env),
            "players": [{"name": one.name, "team": one.team} for one in env.players] if isinstance(env, Game) else None,
        }

    def start(self, request: Message, layout: Layout) -> Message:
        count = whole(request, "copies", 1, MOST_COPIES)
        size = count * layout.row.itemsize
        if size > MOST_BYTES:
            raise RefusalError(f"their observations take more than {MOST_BYTES} bytes; add workers", "env.copies")
        while len(self.envs) < count:
            env = self.source.make()
            if any(env.unwrapped is other.unwrapped for other in self.envs[-1:]):
                raise RefusalError("it returned the same environment twice; make a new one in each call", "env.gym")
            self.envs.append(env)
        segment = shared.create(size) if field(request, "share", bool, False) else None
        self.has_offered = segment is not None
        rows = Rows(layout, segment.rows if segment else np.zeros(size, np.uint8).data)
        spare = Rows(layout, np.zeros(size, np.uint8).data)
        self.copies = Copies(self.envs, (rows, spare), self.info_names, self.mask_width, self.source.is_checked)
        return {"shared": segment.offer if segment else None}

    def close(self) -> Message:
        self.is_closed = True
        with ExitStack() as closing:  # One that raises does not stop the rest.
            for env in self.envs:
                closing.callback(env.close)
            # Python does not free what the watching thread can still reach, and some simulators report that as a leak.
            self.envs, self.copies = [], None
        return {}


def may_mask(env: Env) -> bool:
    """A Discrete's are cheap, so they are always there. Those of several elements can take much of a replay."""
    if isinstance(env.action_space, spaces.Discrete) or mask_method(env) or has_mask_in_observation(env):
        return True
    first = env.reset(seed=0) if mask_width(env.action_space) else None
    return isinstance(first, tuple) and isinstance(first[-1], dict) and first[-1].get("action_mask") is not None


def reset(request: Message, copies: Copies) -> Message:
    count = len(field(request, "copies", bytes)) // 4
    chosen = np.frombuffer(raw(request, "copies", 4 * count), "<u4").tolist()
    seeds = np.frombuffer(raw(request, "seeds", 8 * count), "<u8").tolist()
    if not chosen or chosen != sorted(set(chosen)) or chosen[-1] >= len(copies.envs):
        raise RefusalError(f"bad request: 'copies' must rise, and be below {len(copies.envs)}")
    return copies.reset(chosen, seeds, copies.rows) | observations(request, copies.rows, count)


def step(request: Message, copies: Copies, layout: Layout) -> Message:
    actions = layout.actions_in(raw(request, "actions", len(copies.envs) * layout.row.itemsize))
    reply = copies.step(actions) | observations(request, copies.rows, len(actions))
    if request.get("next_seeds") is not None and (1 in reply["terminated"] or 1 in reply["truncated"]):
        seeds = memoryview(raw(request, "next_seeds", 8 * len(actions))).cast("Q")
        ended = [copy for copy in range(len(actions)) if reply["terminated"][copy] or reply["truncated"][copy]]
        first = copies.reset(ended, [seeds[copy] for copy in ended], copies.spare_rows)
        reply["first"] = first | observations({}, copies.spare_rows, len(ended))
    return reply


def render(env: Env) -> Message:
    picture = np.asarray(env.render())
    if picture.ndim != 3 or picture.shape[2] not in (3, 4) or picture.dtype.kind not in "uif":
        raise RefusalError(f"render gave {picture.dtype} of shape {picture.shape}; expected (height, width, 3)")
    if picture.dtype.kind == "f" and picture.max() <= 1:
        picture = picture * 255
    return {
        "height": picture.shape[0],
        "width": picture.shape[1],
        "pixels": picture[..., :3].astype(np.uint8).tobytes(),
        "steps_per_second": min(math.ceil(env.metadata.get("render_fps") or 0), 1000),
    }


def observations(request: Message, rows: Rows, count: int) -> Message:
    return {} if field(request, "shared", bool, False) else {"observations": rows.buffer[: count * rows.row_bytes]}
