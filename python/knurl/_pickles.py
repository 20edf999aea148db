"""Reads pickles as data. Every class or function that one names becomes a `Record`, so nothing of it can run."""

import io
import math
import pickle
import pickletools
from typing import Self

import numpy as np

from knurl._types import Array, Info, Value

STORAGES = {"torch.FloatStorage": "<f4", "torch.DoubleStorage": "<f8", "torch.LongStorage": "<i8"}


class Record:
    """What a pickle did to make one object."""

    name = "pickle.call"
    arguments: tuple[Value, ...]
    state: Value
    items: dict[Value, Value]

    def __new__(cls, *arguments: Value, **_: Value) -> Self:
        record = super().__new__(cls)
        record.arguments, record.state, record.items = arguments, None, {}
        return record

    def __call__(self, *arguments: Value) -> "Record":
        return Record(self, *arguments)

    def __setstate__(self, state: Value) -> None:
        self.state = state

    def __setitem__(self, key: Value, value: Value) -> None:
        self.items[key] = value

    def append(self, value: Value) -> None:
        self.items[len(self.items)] = value


class Reader(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> type[Record]:
        return type("Record", (Record,), {"name": f"{module}.{name}"})

    def persistent_load(self, identifier: Value) -> Value:
        return identifier


def read_pickle(content: bytes) -> Value:
    try:
        # The unpickler would make room for any index or length that it is given.
        for code, argument, _ in pickletools.genops(content):
            if code.name.endswith(("PUT", "FRAME")) and int(argument or 0) > len(content):
                raise ValueError(f"{code.name} {argument} is past its end")
        return Reader(io.BytesIO(content)).load()
    except Exception as error:  # The module's docs put no bound on what a damaged pickle raises.
        raise ValueError(f"it holds a damaged pickle: {error!r:.100}") from error


def name_of(value: Value) -> str:
    """Of the class or function that made it, or that it stands for. Empty for plain data."""
    is_record = isinstance(value, Record) or (isinstance(value, type) and issubclass(value, Record))
    return str(value.name) if is_record else ""


def dtype_of(record: Record) -> np.dtype[Value]:
    dtype = np.dtype(str(record.arguments[0])).newbyteorder(record.state[1])
    if dtype.kind not in "biuf":
        raise ValueError(f"it holds an array of {dtype}; expected numbers")
    return dtype


def array_of(data: bytes, dtype: Record, shape: tuple[int, ...], order: Value = "C") -> Array:
    return np.frombuffer(bytes(memoryview(data)), dtype_of(dtype)).reshape(shape, order=order)


def value_of(value: Value) -> Value:
    """NumPy's objects and ordered dicts as themselves, and anything else as it is."""
    if not isinstance(value, Record):
        return value
    if value.name == "collections.OrderedDict":
        return value.items
    match value.name.rpartition(".")[2] if value.name.startswith("numpy.") else "":
        case "dtype":
            return dtype_of(value)
        case "scalar":
            return array_of(value.arguments[1], value.arguments[0], ()).item()
        case "_frombuffer":
            return array_of(*value.arguments[:4])
        case "_reconstruct":
            _, shape, dtype, is_fortran, data = value.state
            return array_of(data, dtype, shape, "F" if is_fortran else "C")
    return value


def numbers_of(value: Value) -> Value:
    """An array of anything but numbers stays a record, as it may be a field that nothing needs."""
    try:
        return value_of(value)
    except ValueError:
        return value


def fields_of(value: Value) -> Info:
    """An object's attributes, or a dict's items."""
    fields = value_of(value)
    fields = fields.state if isinstance(fields, Record) else fields
    if not isinstance(fields, dict):
        raise ValueError(f"expected an object with fields; found {name_of(value) or type(value).__name__}")
    return {name: numbers_of(part) for name, part in fields.items()}


def read_tensors(members: dict[str, bytes]) -> dict[str, Array]:
    """Of the zip file that `torch.save` makes of a dict of tensors."""
    files = {name.partition("/")[2]: content for name, content in members.items()}

    def tensor_of(record: Record) -> Array:
        (_, storage, key, *_), offset, shape, strides = record.arguments[:4]
        numbers = np.frombuffer(files[f"data/{key}"], STORAGES[name_of(storage)])
        if math.prod(shape) > numbers.size:
            raise ValueError("a tensor is larger than its storage")
        # NumPy refuses strides that reach outside the buffer.
        steps = [stride * numbers.itemsize for stride in strides]
        return np.ndarray(shape, numbers.dtype, numbers, offset * numbers.itemsize, steps).astype(np.float32)

    return {name: tensor_of(record) for name, record in fields_of(read_pickle(files["data.pkl"])).items()}
