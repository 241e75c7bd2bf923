"""Jobs and results on a pipe: a line of JSON, then the raw bytes of its arrays. No pickle."""

from __future__ import annotations

import dataclasses
import json
from typing import IO, Any

import numpy as np

from . import jobs

_TYPES: dict[str, Any] = {name: kind for name, kind in vars(jobs).items() if dataclasses.is_dataclass(kind)}


def send(stream: IO[bytes], kind: str, body: Any) -> None:
    """Write one message. QGIS sends "job" and "preload". The engine answers a job with any number of
    "progress", "info" and "warn", then one "result", "refusal" or "crash".
    """
    buffers: list[bytes | memoryview] = []

    def flatten(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            buffers.append(np.ascontiguousarray(value).reshape(-1).view(np.uint8).data)
            return {"$array": value.dtype.str, "shape": value.shape, "size": value.nbytes}
        if isinstance(value, bytes):
            buffers.append(value)
            return {"$bytes": len(value)}
        if isinstance(value, np.generic):
            return value.item()
        return {"$type": type(value).__name__, **vars(value)}

    stream.write(json.dumps([kind, body], default=flatten).encode() + b"\n")
    stream.writelines(buffers)
    stream.flush()


def receive(stream: IO[bytes]) -> tuple[str, Any]:
    """Read one message. Raises EOFError once the other side has gone."""

    def read(size: int) -> bytes:
        data = stream.read(size)
        if len(data) < size:
            raise EOFError
        return data

    def rebuild(value: dict[str, Any]) -> Any:
        if "$array" in value:
            return np.frombuffer(read(value["size"]), value["$array"]).reshape(value["shape"])
        if "$bytes" in value:
            return read(value["$bytes"])
        return _TYPES[value.pop("$type")](**value) if "$type" in value else value

    line = stream.readline()
    if not line.endswith(b"\n"):
        raise EOFError
    kind, body = json.loads(line, object_hook=rebuild)
    return kind, body
