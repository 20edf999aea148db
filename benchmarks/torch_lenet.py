"""The peer for `lenet`: plain PyTorch, with the data as one tensor. Prints JSON; `seconds` is training alone."""

import argparse
import gzip
import json
import time
from pathlib import Path

import torch
from torch import nn

BATCH = 64


def read(folder: Path, split: str) -> tuple[torch.Tensor, torch.Tensor]:
    def body(name: str, header: int) -> torch.Tensor:
        data = bytearray(gzip.decompress((folder / name).read_bytes())[header:])
        return torch.frombuffer(data, dtype=torch.uint8).to(torch.get_default_device())

    images = body(f"{split}-images-idx3-ubyte.gz", 16).reshape(-1, 1, 28, 28) / 255
    return images, body(f"{split}-labels-idx1-ubyte.gz", 8).long()


def make_lenet() -> nn.Module:
    first = [nn.Conv2d(1, 32, 5, padding=2), nn.ReLU(), nn.MaxPool2d(2)]
    second = [nn.Conv2d(32, 64, 5, padding=2), nn.ReLU(), nn.MaxPool2d(2)]
    dense = [nn.Flatten(), nn.Linear(3136, 1024), nn.ReLU(), nn.Dropout(0.5), nn.Linear(1024, 10)]
    return nn.Sequential(*first, *second, *dense)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="Fashion-MNIST's four files")
    parser.add_argument("seed", type=int)
    parser.add_argument("--steps", type=int, default=938)
    parser.add_argument("--device", default="cpu")
    arguments = parser.parse_args()

    torch.set_default_device(arguments.device)
    torch.manual_seed(arguments.seed)
    images, labels = read(arguments.folder, "train")
    net = make_lenet()
    adam = torch.optim.Adam(net.parameters(), 1e-3)
    began = time.perf_counter()
    for rows in torch.randint(len(images), (arguments.steps, BATCH)):
        adam.zero_grad()
        nn.functional.cross_entropy(net(images[rows]), labels[rows]).backward()
        adam.step()
    next(net.parameters()).sum().item()  # Waits for a GPU.
    seconds = time.perf_counter() - began

    images, labels = read(arguments.folder, "t10k")
    with torch.no_grad():
        guesses = torch.cat([net.eval()(part).argmax(1) for part in images.split(500)])
    accuracy = (guesses == labels).float().mean().item()
    print(json.dumps({"seconds": seconds, "accuracy": accuracy, "threads": torch.get_num_threads()}))


if __name__ == "__main__":
    main()
