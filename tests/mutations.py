"""Seeded damage to files, for tests that a reader takes or refuses whatever it is given."""

import copy
import json
import random

ODD = [None, True, -1, 0, 0.5, 2**63, 1e300, "", "../x", "\0", [], [[]], {}, {"": None}]


def places(value):
    for key in range(len(value)) if isinstance(value, list) else value if isinstance(value, dict) else ():
        yield value, key
        yield from places(value[key])


def changed_json(text, count):
    """Each is still JSON, so it gets past the parser, with one value replaced or removed."""
    draw, whole = random.Random(0), json.loads(text)
    for _ in range(count):
        changed = copy.deepcopy(whole)
        parent, key = draw.choice(list(places(changed)))
        parent[key] = draw.choice(ODD)
        if draw.random() < 0.15:
            del parent[key]
        yield json.dumps(changed).encode()


def changed_bytes(whole, count):
    draw = random.Random(0)
    for _ in range(count):
        changed = bytearray(whole)
        for _ in range(draw.randint(1, 3)):
            place = int(len(whole) * draw.random() ** 2)  # Headers come first.
            changed[place : place + draw.choice([0, 1, 1, 1, 8])] = draw.choice([b"", draw.randbytes(1), b"9", b"\xff"])
        yield bytes(changed)
