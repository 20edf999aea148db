"""The same pictures in every binary format give the same model, and a damaged file is named."""

import gzip
import io
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from models import bars, encoded, fields, numbers, predict, refusal, train, weight_bytes, write_table
from PIL import Image, ImageOps, PngImagePlugin
from program import knurl

PICTURES, LABELS = bars()
SHOWS_INPUT = {"net": {"layers": ["flatten"]}, "train": {"steps": 1}}


def varint(number):
    return bytes([number & 127 | 128]) + varint(number >> 7) if number > 127 else bytes([number])


def message(number, body):
    return varint(number << 3 | 2) + varint(len(body)) + body


def example(packed=True, **values):
    def feature(value):
        if isinstance(value, bytes):
            return message(1, message(1, value))
        if isinstance(value, int):
            return message(3, message(1, varint(value)) if packed else b"\x08" + varint(value))
        floats = [struct.pack("<f", number) for number in value]
        return message(2, message(1, b"".join(floats)) if packed else b"".join(b"\x0d" + one for one in floats))

    entries = (message(1, message(1, key.encode()) + message(2, feature(value))) for key, value in values.items())
    return message(1, b"".join(entries))


def checked(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0x82F63B78 if crc & 1 else 0)
    crc ^= 0xFFFFFFFF
    return data + struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)


def records(bodies):
    return b"".join(checked(struct.pack("<Q", len(body))) + checked(body) for body in bodies)


def tfrecord(encode, packed=True):
    return records(example(packed, image=encode(one), label=int(y)) for one, y in zip(PICTURES, LABELS, strict=True))


def idx(array):
    return struct.pack(f">4B{array.ndim}I", 0, 0, 8, array.ndim, *array.shape) + array.tobytes()


def save(name, contents):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    np.save(name, contents) if isinstance(contents, np.ndarray) else Path(name).write_bytes(contents)
    return name


def test_every_format_gives_the_same_model():
    save("a-labels-idx1-ubyte", idx(LABELS))
    listed = [[save(f"pictures/{i}.png", encoded(picture)), LABELS[i]] for i, picture in enumerate(PICTURES)]
    shaped = {"shape": [8, 8, 1]}
    forms = [
        {"train": save("x.npy", PICTURES), "labels": save("y.npy", LABELS)},
        {"train": save("f.npy", np.asfortranarray(PICTURES)), "labels": save("text.npy", LABELS.astype(str))},
        {"train": save("flat.npy", PICTURES.reshape(-1, 64).astype(">i2")), "labels": "y.npy", **shaped},
        {"train": save("half.npy", PICTURES[..., None].astype("f2")), "labels": save("b.npy", LABELS[:, None] > 0)},
        {"train": save("a-images-idx3-ubyte.gz", gzip.compress(idx(PICTURES)))},
        {"train": "a-*"},
        {"train": write_table("listed.csv", [["file", "label"], *listed])},
        {"train": save("png.tfrecord", tfrecord(encoded))},
        {"train": save("raw.tfrecords.gz", gzip.compress(tfrecord(np.ndarray.tobytes))), **shaped},
        {"train": save("raw32.tfrecord", tfrecord(lambda one: one.astype("f4").tobytes())), **shaped},
        {"train": save("floats.tfrecord-00000-of-00001", tfrecord(np.ravel)), **shaped},
        {"train": save("unpacked", tfrecord(np.ravel, packed=False)), "format": "tfrecord", **shaped},
    ]
    models = []
    for form in forms:
        train({**form, "transforms": ["standardize"]})
        models.append(weight_bytes())
        assert models[-1] == models[0], form


@pytest.mark.parametrize(("kind", "labels"), [("cifar10", [3]), ("cifar100", [19, 3])])
def test_cifar_planes_become_channels(kind, labels):
    planes = np.random.default_rng(0).integers(0, 256, (3, 32, 32), dtype=np.uint8)
    save("part.bin", bytes(labels) + planes.tobytes() + bytes(len(labels) + 3072))
    assert train({"train": "part.bin", "format": kind, "validation": 0}, **SHOWS_INPUT)["labels"] == ["0", "3"]
    seen = numbers(predict("part.bin", "--outputs", "flatten_0"), "flatten")
    assert seen[0].tolist() == planes.transpose(1, 2, 0).ravel().tolist()


def test_a_folder_of_mixed_pictures_is_read_as_pillow_reads_it():
    draw = np.random.default_rng(0)
    color, large = (draw.integers(0, 256, (side, side, 3), dtype=np.uint8) for side in (8, 16))
    save("pets/cat/1.JPG", encoded(color, "jpeg"))
    save("pets/cat/old/2.png", encoded(large))
    save("pets/dog/3.png", encoded(PICTURES[0]))
    save("pets/dog/4.png", encoded(np.zeros((8, 8, 4), np.uint8)))
    save("pets/dog/notes.txt", b"")
    save("pets/dog/._3.png", b"")
    assert "a resize in data.transforms" in refusal({"train": "pets", "validation": 0})
    data = {"train": "pets", "validation": 0, "transforms": [{"resize": {"height": 8, "width": 8}}]}
    assert train(data, **SHOWS_INPUT)["labels"] == ["cat", "dog"]
    assert "passed over 1 file" in knurl("config", "check", "model.yaml").stderr

    rows = predict("pets", "--outputs", "file,flatten_0")
    assert [row["file"] for row in rows] == ["cat/1.JPG", "cat/old/2.png", "dog/3.png", "dog/4.png"]
    for row, seen in zip(rows[:3], numbers(rows, "flatten"), strict=False):
        expected = Image.open(f"pets/{row['file']}").convert("RGB").resize((8, 8), Image.Resampling.BOX)
        assert seen == pytest.approx(np.ravel(expected), abs=1)
    assert set(numbers(rows, "flatten")[3]) == {255}
    assert len(predict("pets/dog/*.png")) == 2


def untidy_pictures():
    """The same noise, saved in each way that changes how it must be decoded."""
    color = Image.fromarray(np.random.default_rng(0).integers(0, 256, (8, 8, 4), dtype=np.uint8))
    plain = color.convert("RGB")
    gamma = PngImagePlugin.PngInfo()
    gamma.add(b"gAMA", struct.pack(">I", 100_000))
    forms = [(plain, "png", {"pnginfo": gamma}), (plain.convert("CMYK"), "jpeg", {}), (plain.quantize(9), "png", {})]
    forms += [(color.convert(mode), "png", {}) for mode in ("RGBA", "LA", "1")]
    forms.append((plain, "jpeg", {"progressive": True}))
    for turn in range(1, 9):
        exif = Image.Exif()
        exif[0x0112] = turn
        forms += [(plain, kind, {"exif": exif}) for kind in ("jpeg", "png")]
    for i, (picture, kind, options) in enumerate(forms):
        out = io.BytesIO()
        picture.save(out, kind, **options)
        yield f"{i}.{kind}", out.getvalue()
    yield "padded.jpg", encoded(np.array(plain), "jpeg")[:-2] + b"spare bytes" * 4 + b"\xff\xd9"


@pytest.mark.parametrize("mode", ["RGB", "L"])
def test_pictures_have_pillows_pixels_turned_as_exif_says(mode):
    for label in "ab":
        save(f"old/{label}/1.png", encoded(np.array(Image.new(mode, (8, 8)))))
    train({"train": "old", "validation": 0}, **SHOWS_INPUT)
    files = [save(f"new/{name}", contents) for name, contents in untidy_pictures()]
    rows = predict("new", "--outputs", "file,flatten_0")
    assert len(rows) == len(files)
    for row, seen in zip(rows, numbers(rows, "flatten"), strict=True):
        shown = ImageOps.exif_transpose(Image.open(f"new/{row['file']}")).convert("RGBA")
        expected = Image.alpha_composite(Image.new("RGBA", shown.size, "white"), shown).convert(mode)
        assert seen.tolist() == np.ravel(expected).tolist(), row["file"]


def test_a_picture_of_another_format_is_counted_or_refused_and_never_a_category():
    for i in range(8):
        save(f"pets/{i % 2}/{i}.jpg", encoded(PICTURES[i], "bmp" if i == 0 else "jpeg"))
    assert train({"train": "pets", "validation": 0})["metrics"]["rows"] == 7
    assert "passed over 1 file" in knurl("config", "check", "model.yaml").stderr
    for ending, cause in [(".bmp", "reads only PNG and JPEG"), ("", "write each as a path that ends in .png")]:
        write_table("a.csv", [["id", "label"], *([f"pet{i}{ending}", i % 2] for i in range(8))])
        assert cause in refusal({"train": "a.csv", "validation": 0})


def test_transforms_apply_in_order_and_standardize_each_channel():
    pictures = np.random.default_rng(0).normal([0, 50, 100], [1, 10, 30], (20, 4, 4, 3))
    steps = [{"scale": {"by": 2, "offset": 5}}, {"cast": {"to": "uint8"}}, "standardize"]
    data = {"train": save("x.npy", pictures), "labels": save("y.npy", LABELS[:20]), "validation": 0}
    train({**data, "transforms": steps}, **SHOWS_INPUT)
    cast = np.trunc(np.clip(pictures * 2 + 5, 0, 255))
    expected = (cast - cast.mean((0, 1, 2))) / cast.std((0, 1, 2))
    seen = numbers(predict("x.npy", "--outputs", "flatten_0"), "flatten")
    assert seen.ravel() == pytest.approx(expected.ravel(), abs=1e-5)


def test_a_matrix_is_a_table_whose_columns_have_numbers_or_given_names():
    save("x.npy", np.array([[1.0, 10, 0], [3, 30, 1]]))
    train({"train": "x.npy", "target": 2, "validation": 0})
    assert fields()["1"]["fill"] == [20]
    train({"train": "x.npy", "columns": ["a", "b", "label"], "validation": 0})
    assert predict(save("new.npy", np.array([[3, 30]]))) == predict(write_table("new.csv", [["b", "a"], [30, 3]]))


def test_a_feature_that_a_record_lacks_is_missing():
    save("x.tfrecord", records([example(label=b"a"), example(size=[2], label=b"b"), example(size=[4], label=b"a")]))
    data = {"train": "x.tfrecord", "validation": 0}
    assert "x.tfrecord: record 1: column 'size': the value is missing" in refusal(data)
    train({**data, "missing": "impute"})
    assert fields()["size"]["fill"] == [3]


def test_raw_bytes_may_look_like_text_and_a_label_may_be_as_long():
    rows = [(b"\0\0\0\1", b"bird"), (b"abcd", b"fish"), (b"\0\0\0\2", b"fish")]
    save("x.tfrecord", records(example(x=x, label=label) for x, label in rows))
    assert train({"train": "x.tfrecord", "shape": [4], "validation": 0})["labels"] == ["bird", "fish"]


@pytest.mark.parametrize("splits", [("train", "val"), ("Train", "Test")])
def test_a_folder_of_splits_is_not_taken_for_one_of_classes(splits):
    for split in splits:
        save(f"pets/{split}/cat/1.png", encoded(PICTURES[0]))
    assert "its subfolders would be the classes" in refusal({"train": "pets"})


def test_a_record_whose_length_begins_as_gzip_does_is_not_gzip():
    bodies = (example(label=0, x=1, unused=bytes(size)) for size in range(0x8B1F - 80, 0x8B1F))
    save("x.tfrecord", records([next(body for body in bodies if len(body) == 0x8B1F), example(label=1, x=2)]))
    assert train({"train": "x.tfrecord", "features": "x", "validation": 0})["metrics"]["rows"] == 2


def npy_header(text):
    return b"\x93NUMPY\x01\x00" + struct.pack("<H", len(text)) + text


GOOD = records([example(image=encoded(PICTURES[0]), label=0)])
HUGE_PNG = encoded(np.zeros((9000, 9000), bool))


@pytest.mark.parametrize(
    ("name", "contents", "cause"),
    [
        ("x.tfrecord", GOOD + GOOD[:-3], "x.tfrecord: it is cut off in record 2"),
        ("x.tfrecord", GOOD + GOOD[:40] + b"?" + GOOD[41:], "x.tfrecord: record 2: it has a wrong checksum"),
        ("x.tfrecord", b"length,kind\n1,2", "record 1: its length has a wrong checksum"),
        ("x.tfrecord", checked(struct.pack("<Q", 1 << 60)), "record 1: it claims 1152921504606846976 bytes"),
        ("x.tfrecord", GOOD + records([b"\xff\xff"]), "record 2: it is no tf.train.Example"),
        ("x.tfrecord", GOOD + records([example(image=encoded(PICTURES[0]), label=2)]), "record 2: column 'label'"),
        ("x.tfrecord", GOOD + records([example(image=encoded(PICTURES[0])[:70], label=1)]), "the PNG is damaged"),
        ("x.tfrecord", records([example(image=encoded(PICTURES[0], "jpeg")[:-20], label=1)]), "the JPEG is damaged"),
        ("x.tfrecord", records([example(image=HUGE_PNG, label=1)]), "found the shape [9000, 9000, 1]"),
        ("x.tfrecord", records([example(image=bytes(64), label=1)]), "expected a data.shape"),
        ("x-images.idx", idx(PICTURES)[:-1], "x-images.idx: it is cut off in row 60 of 60"),
        ("x-images.idx", idx(PICTURES) + b"?", "it goes on after the 60 rows"),
        ("x-images.idx", idx(PICTURES[:9]), "x-labels.idx: it has 60 rows, and"),
        ("x-images.idx", b"\0\0\x08\x03" + b"\xff" * 12, "found the shape [4294967295, 4294967295]"),
        ("x.npy", npy_header(b"{'descr': '|O', 'shape': (1,)}"), "x.npy: its type is"),
        ("x.npy", npy_header(b"{'descr': '<f4', 'shape': (1, 99999, 99999)}"), "found the shape [99999, 99999]"),
        ("x.npy", npy_header(b"{'descr': '<f4', 'shape': (-1,)}"), "no valid shape"),
        ("x.npy", b"\x93NUMPY\x02\x00\xff\xff\xff\xff", "its header claims 4294967295 bytes"),
        ("data_batch_1.bin", bytes(3073 + 100), "it is cut off in record 2"),
        ("data_batch_1.bin", b"\x0a" * 3073, "record 1: found the label 10; expected 0 to 9"),
        ("x.jsonl", b'{"x": 1, "label": 0}\n\n{"x": 1, "lab', "x.jsonl:3: expected one whole JSON object"),
        ("x.jsonl", b'{"x": [1, 2], "label": 0}\n{"x": [1, 2, 3], "label": 1}', "x.jsonl:2: column 'x': found the"),
        ("x.jsonl", b'{"x": 1, "label": 1234567890123456789}', "x.jsonl:1: column 'label': found a number too large"),
        ("x.npz", b"PK", "it is an NPZ archive"),
        ("x_tfrecord-00000", zlib.compress(GOOD), "it is compressed with ZLIB"),
        ("x.tfrecord", records([example(label=0) + message(2, message(1, b""))]), "it is a tf.train.SequenceExample"),
        ("x.parquet", b"PAR1", "its name does not tell its format"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_with_its_place(name, contents, cause):
    save("x-labels.idx", idx(LABELS))
    assert cause in refusal({"train": save(name, contents), "classes": 2, "validation": 0})
