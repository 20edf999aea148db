"""The peer for `population`: `small` with Double DQN for many seeds, all under one jit. Prints JSON."""

import argparse
import json
import time
from typing import Any, TypeAlias

import jax
import jax.numpy as jnp
import optax

# Arrays, in any nesting of lists and tuples.
Tree: TypeAlias = Any
CAPACITY, WARMUP, BATCH, SYNC = 50_000, 1000, 64, 250
OPTIMIZER = optax.chain(optax.clip_by_global_norm(10), optax.adam(1e-3))


def q_values(layers: Tree, x: Tree) -> Tree:
    for weight, bias in layers[:-1]:
        x = jax.nn.relu(x @ weight + bias)
    return x @ layers[-1][0] + layers[-1][1]


def push(cart: Tree, action: Tree) -> Tree:
    _, speed, angle, spin = cart
    shove = ((20 * action - 10) + 0.05 * spin**2 * jnp.sin(angle)) / 1.1
    turn = (9.8 * jnp.sin(angle) - jnp.cos(angle) * shove) / (0.5 * (4 / 3 - 0.1 * jnp.cos(angle) ** 2 / 1.1))
    return cart + 0.02 * jnp.stack([speed, shove - 0.05 * turn * jnp.cos(angle) / 1.1, spin, turn])


def loss_of(net: Tree, target: Tree, rows: Tree) -> Tree:
    seen, after, action, goes_on = rows[:, :4], rows[:, 4:8], rows[:, 8].astype(int), rows[:, 9]
    each = jnp.arange(BATCH)
    wanted = 1 + 0.99 * goes_on * q_values(target, after)[each, q_values(net, after).argmax(1)]
    return optax.huber_loss(q_values(net, seen)[each, action], jax.lax.stop_gradient(wanted)).mean()


def train(key: Tree, steps: int) -> Tree:
    def step(carried: Tree, number: Tree) -> Tree:
        net, target, moments, replay, cart, length, last = carried
        chance, choice, start, draw = jax.random.split(jax.random.fold_in(key, number), 4)
        explores = jax.random.uniform(chance) < jnp.maximum(0.05, 1 - 0.95 * number / 10_000)
        action = jnp.where(explores, jax.random.randint(choice, (), 0, 2), q_values(net, cart).argmax())
        after = push(cart, action)
        stands = (jnp.abs(after[0]) <= 2.4) & (jnp.abs(after[2]) <= 0.2095)
        replay = replay.at[number % CAPACITY].set(jnp.concatenate([cart, after, jnp.array([action, stands])]))
        ends = ~stands | (length == 499)
        cart = jnp.where(ends, jax.random.uniform(start, (4,), minval=-0.05, maxval=0.05), after)

        def learn() -> Tree:
            rows = replay[jax.random.randint(draw, (BATCH,), 0, jnp.minimum(number + 1, CAPACITY))]
            changes, later = OPTIMIZER.update(jax.grad(loss_of)(net, target, rows), moments)
            return optax.apply_updates(net, changes), later

        learned = jax.lax.cond(number >= WARMUP, learn, lambda: (net, moments))
        target = jax.lax.cond(number % SYNC == 0, lambda: net, lambda: target)
        counts = jnp.where(ends, 0, length + 1), jnp.where(ends, length + 1, last)
        return (learned[0], target, learned[1], replay, cart, *counts), None

    shapes = zip(jax.random.split(key, 3), (4, 64, 64), (64, 64, 2), strict=True)
    net = [(jax.random.uniform(own, (n, m), minval=-1) / n**0.5, jnp.zeros(m)) for own, n, m in shapes]
    first = (net, net, OPTIMIZER.init(net), jnp.zeros((CAPACITY, 10)), jnp.zeros(4), 0, 0)
    return jax.lax.scan(step, first, jnp.arange(steps))[0][-1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("members", type=int)
    parser.add_argument("steps", type=int)
    arguments = parser.parse_args()
    keys = jax.random.split(jax.random.key(0), arguments.members)
    compiled = jax.jit(jax.vmap(lambda key: train(key, arguments.steps))).lower(keys).compile()
    began = time.perf_counter()
    last_return = float(compiled(keys).mean())
    seconds = time.perf_counter() - began
    print(json.dumps({"seconds": seconds, "last_return": last_return, "device": jax.devices()[0].device_kind}))


if __name__ == "__main__":
    main()
