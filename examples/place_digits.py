"""Makes a detector's data: each MNIST digit at a random place on a larger canvas, and a table of tight boxes.

python examples/place_digits.py ~/.cache/knurl/mnist/t10k-images-idx3-ubyte.gz runs/digit_boxes
"""

import argparse
import csv
import gzip
import random
from pathlib import Path

from PIL import Image

SIDE = 28
CANVAS = 64


def place_digits(images: Path, folder: Path, seed: int = 0) -> None:
    pixels = gzip.decompress(images.read_bytes())[16:]
    labels = gzip.decompress(images.with_name(images.name.replace("images-idx3", "labels-idx1")).read_bytes())[8:]
    draw = random.Random(seed)
    folder.mkdir(parents=True)
    with (folder / "boxes.csv").open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["file", "label", "xmin", "ymin", "xmax", "ymax"])
        for index, label in enumerate(labels):
            digit = Image.frombytes("L", (SIDE, SIDE), pixels[index * SIDE * SIDE : (index + 1) * SIDE * SIDE])
            digit = digit.crop(digit.getbbox())
            x, y = draw.randint(0, CANVAS - digit.width), draw.randint(0, CANVAS - digit.height)
            canvas = Image.new("L", (CANVAS, CANVAS))
            canvas.paste(digit, (x, y))
            canvas.save(folder / f"{index}.png")
            table.writerow([f"{index}.png", label, x, y, x + digit.width, y + digit.height])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("images", type=Path, help="MNIST's gzipped images, with their labels beside them")
    parser.add_argument("folder", type=Path, help="A new folder")
    arguments = parser.parse_args()
    place_digits(arguments.images, arguments.folder)
