"""Results as the text and bytes that the store keeps. Nothing is pickled."""

import io
import json
import zipfile
from dataclasses import fields
from functools import cache
from math import prod
from typing import Any, TypeVar

import numpy as np
from pydantic import TypeAdapter

from monitor.results.counts import WindowCounts

T = TypeVar("T")

_NAMES = ("profile", "unseen", "daily_inputs", "joint_key", "paired")
_NESTED = ("features", "interim")
_ARRAYS = [field.name for field in fields(WindowCounts) if field.name not in (*_NAMES, *_NESTED)]


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def to_json(kind: type[T], value: T) -> str:
    return _adapter(kind).dump_json(value).decode()  # type: ignore[arg-type]


def from_json(kind: type[T], text: str) -> T:
    value: T = _adapter(kind).validate_json(text)  # type: ignore[arg-type]
    return value


def pack_counts(counts: WindowCounts) -> bytes:
    """A compressed .npz of two arrays: a JSON index, and every number end to end.

    Each interim horizon's counts are packed in the same way, and added under their days.
    """
    present = [name for name in _ARRAYS if getattr(counts, name) is not None]
    arrays = [*(getattr(counts, name) for name in present), *counts.features.values()]
    index = {
        "arrays": present,
        "features": list(counts.features),
        "shapes": [array.shape for array in arrays],
        "whole": [array.dtype.kind == "i" for array in arrays],
        **{name: getattr(counts, name) for name in _NAMES},
    }
    numbers = np.concatenate([array.ravel() for array in arrays], dtype="<f8")
    members = {
        "index": np.frombuffer(json.dumps(index).encode(), np.uint8),
        # Every number's first byte, then every second byte, and so on: most such runs are zeros.
        "numbers": np.asfortranarray(numbers.view(np.uint8).reshape(len(numbers), -1)),
        **{str(n): np.frombuffer(pack_counts(own), np.uint8) for n, own in counts.interim.items()},
    }
    packed = io.BytesIO()
    # `np.savez_compressed` has no choice of level, and takes several times as long.
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, member in members.items():
            with archive.open(f"{name}.npy", "w") as file:
                np.save(file, member, allow_pickle=False)
    return packed.getvalue()


def unpack_counts(packed: bytes) -> WindowCounts:
    with np.load(io.BytesIO(packed), allow_pickle=False) as archive:
        index = json.loads(archive["index"].tobytes())
        numbers = np.frombuffer(archive["numbers"].tobytes(), "<f8")
        interim = {int(n): unpack_counts(archive[n].tobytes()) for n in archive if n.isdecimal()}
    parts = np.split(numbers, np.cumsum([prod(shape) for shape in index["shapes"]])[:-1])
    arrays = [
        part.reshape(shape).astype(np.int32 if whole else float)
        for part, shape, whole in zip(parts, index["shapes"], index["whole"], strict=True)
    ]
    named = len(index["arrays"])
    stored: dict[str, Any] = dict(zip(index["arrays"], arrays[:named], strict=True))
    return WindowCounts(
        **{name: stored[name] for name in _ARRAYS if name in stored},
        features=dict(zip(index["features"], arrays[named:], strict=True)),
        interim=interim,
        **{name: index[name] for name in _NAMES if name in index},
    )
