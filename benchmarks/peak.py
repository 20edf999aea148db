"""Prints the multiply-adds a second of one core, in the best of many large float32 products by PyTorch."""

import timeit

import torch

SIDE = 1536

torch.set_num_threads(1)
left, right, out = torch.rand(3, SIDE, SIDE)
print(SIDE**3 / min(timeit.repeat(lambda: torch.mm(left, right, out=out), number=1, repeat=30)))
