"""What a result knows of the run that made it, and the lines of text in which its metadata say so."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ..jobs import Refusal
from ..run_settings import StoredRun, hash_model
from ..runtime.translation import tr
from .file_references import encode_path, find_paths

LAYER_SETTINGS = ("PLACES", "BOUNDARY", "PREVIOUS")
RULE_SETTINGS = ("ALWAYS_KEEP", "NEVER_KEEP")
IN_PROJECT = "layer:"  # starts the value for a layer that is no file. Its id follows, and never its address.

# These two lines are looked for in released results, so they are never translated or reworded.
_FIRST, _LAST = "Made by Road Selector with these settings:", "(End of the settings)"
_BLOCK = re.compile(f"{re.escape(_FIRST)}(.*?)(?:^{re.escape(_LAST)}|\\Z)", re.DOTALL | re.MULTILINE)
_WRITTEN_NOTES = {
    "row_count": int,
    "model_sha256": str,
    "model_place_weight": str,
    "digests": dict,
    "found_fields": dict,
}
_NOTES = {**_WRITTEN_NOTES, "folder": str}  # version 1.1.0 wrote the directory, and absolute paths
_STRING_LITERAL = re.compile(r"'((?:[^'\\]|''|\\.)*)'")


@dataclass(frozen=True)
class RunRecord(StoredRun):
    """Paths are absolute here, and references without directory names in `text`."""

    digests: dict[str, str] = field(default_factory=dict)  # of the layers and locks that the run read or wrote
    folder: str = ""  # the result's directory when the paths in the settings were valid

    def text(self) -> str:
        def encode(path: str, _: str) -> str:
            return encode_path(path, self.folder) if _is_absolute(path) else path

        notes = {name: getattr(self, name) for name in _WRITTEN_NOTES if getattr(self, name)}
        lines = [f"{name} = {_as_json(value)}" for name, value in {**self._map_paths(encode), **notes}.items()]
        return "\n".join([_FIRST, *lines, _LAST])

    @classmethod
    def found_in(cls, description: str) -> RunRecord | None:
        """Anyone may have written the description."""
        if not (block := _BLOCK.search(description)):
            return None
        values: dict[str, Any] = {}
        for line in filter(str.strip, block[1].split("\n")):
            name, _, value = map(str.strip, line.partition("="))
            try:
                values[name] = json.loads(value)
                if not isinstance(values[name], _NOTES.get(name, object)):
                    raise ValueError
            except (ValueError, RecursionError):
                raise Refusal(tr("a line of its metadata cannot be read ({})").format(line[:80])) from None
        notes = {name: values.pop(name) for name in _NOTES if name in values}
        return cls(values, **notes)

    def lying_in(self, folder: Path | None) -> RunRecord:
        """For a result in that folder. Files that were moved or copied along with it are taken from their new place."""

        def resolve(path: str, setting: str) -> str:
            if _is_absolute(path):
                return _moved(path, self.folder, folder) if folder and self.folder else path
            candidates = [str(candidate) for candidate in find_paths(path, folder)]
            if setting == "MODEL":
                candidates.sort(key=lambda candidate: hash_model(candidate) != self.model_sha256)
            return next(iter(candidates), path)

        return replace(self, settings=self._map_paths(resolve), folder=str(folder or ""))

    def _map_paths(self, convert: Callable[[str, str], str]) -> dict[str, Any]:
        """The settings, with `convert(path, setting)` applied to each file that they name, in expressions too."""

        def convert_source(source: str, setting: str) -> str:
            path, bar, options = source.partition("|")
            return convert(path, setting) + bar + options

        def convert_literal(literal: re.Match[str]) -> str:
            source = literal[1].replace("''", "'").replace("\\\\", "\\")
            is_file = source.startswith("{") or os.path.isfile(source.partition("|")[0])
            if not is_file or (converted := convert_source(source, "")) == source:
                return literal[0]
            return "'" + converted.replace("\\", "\\\\").replace("'", "''") + "'"

        settings = dict(self.settings)
        for name, value in self.settings.items():
            if isinstance(value, str) and name in ("MODEL", *LAYER_SETTINGS):
                settings[name] = convert_source(value, name)
            elif isinstance(value, str) and name in RULE_SETTINGS:
                settings[name] = _STRING_LITERAL.sub(convert_literal, value)
        return settings


def has_record(description: str) -> bool:
    return _FIRST in description


def with_record(description: str, record: RunRecord | None) -> str:
    """The user's own words stay."""
    return "\n\n".join(filter(None, [_BLOCK.sub("", description).strip(), record.text() if record else ""]))


def _as_json(value: Any) -> str:
    """QGIS shows a description as HTML, so nothing in it may open a tag."""
    return re.sub(r"<(?=[A-Za-z/!?])", r"\\u003c", json.dumps(value, ensure_ascii=False))


def _is_absolute(path: str) -> bool:
    """On any system, since the record may come from another."""
    return bool(re.match(r"([A-Za-z]:)?[/\\]", path))


def _moved(path: str, old_folder: str, new_folder: Path) -> str:
    try:  # the folder may have come from another system
        relative = os.path.relpath(path.replace("\\", "/"), old_folder.replace("\\", "/"))
    except ValueError:  # on another drive
        return path
    moved = os.path.normpath(new_folder / relative)
    return moved if os.path.exists(moved) else path
