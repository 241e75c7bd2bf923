"""Field values as people type them, read one way."""

from __future__ import annotations

import math
import re
import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...jobs import Column, Refusal

CLASS_SEPARATOR = " | "
_NO_DATA = 1e30  # GIS programs mark a missing number with one near the limit of its type, such as -3.4e38
_FLAGS = {**dict.fromkeys(["1", "true", "t", "yes", "y"], 1.0), **dict.fromkeys(["0", "false", "f", "no", "n"], 0.0)}


def canonical(value: Any) -> str:
    """One spelling for 1, 1.0 and " 1", for either letter case, and for a list in any order. Empty is ""."""
    if isinstance(value, (list, tuple)):
        return ";".join(sorted({canonical(item) for item in value} - {""}))
    text = " ".join(unicodedata.normalize("NFKC", "" if value is None else str(value)).casefold().split())
    if text.startswith("[") and text.endswith("]"):  # OSMnx saves a list as its Python text
        return canonical([item.strip(" '\"") for item in text[1:-1].split(",")])
    if ";" in text:  # OpenStreetMap's own lists
        return canonical(text.split(";"))
    if re.fullmatch(r"[-+]?\d+(\.\d*)?", text):
        text = text.removeprefix("+")
        return text.rstrip("0").rstrip(".") if "." in text else text
    return {"nan": "", "true": "1", "false": "0"}.get(text, text)


def categories(columns: Sequence[Column], row_count: int) -> tuple[list[str], np.ndarray]:
    """The sorted names of the combinations of values that occur, and each row's place among them."""
    names, codes = [""], np.zeros(row_count, np.int64)
    for position, column in enumerate(columns):
        texts, text_codes = np.unique([canonical(value).replace("|", "/") for value in column.values], False, True)
        pairs, codes = np.unique(codes * len(texts) + text_codes[column.codes], return_inverse=True)
        joint = CLASS_SEPARATOR if position else ""
        names = [names[pair // len(texts)] + joint + str(texts[pair % len(texts)]) for pair in pairs.tolist()]
    return names, codes


def count_texts(column: Column) -> dict[str, float]:
    """Return the number of rows of `column` that have each canonical text."""
    texts = Column.of(column.name, map(canonical, column.values))
    counts = np.bincount(texts.codes, np.bincount(column.codes, minlength=len(column.values)))
    return dict(zip(texts.values, counts.tolist()))


def flags(column: Column) -> np.ndarray:
    """1, 0 or NaN for each row."""
    texts = [canonical(value) for value in column.values]
    for value, text in zip(column.values, texts):
        if text and text not in _FLAGS:
            raise Refusal(
                f'The field "{column.name}" holds the value "{value}". '
                "Use only 1 and 0 (or true and false, or yes and no), and leave unknown roads empty."
            )
    return np.array([_FLAGS.get(text, math.nan) for text in texts])[column.codes]


def numbers(column: Column) -> np.ndarray:
    """A number for each row; NaN where it is empty or has a no-data value."""

    def number(value: Any) -> float:
        try:
            return float(value if isinstance(value, (int, float)) else canonical(value) or "nan")
        except ValueError:
            raise Refusal(
                f'The field "{column.name}" holds "{value}", which is not a number. Correct it or choose another field.'
            ) from None

    values = np.asarray(
        column.values if isinstance(column.values, np.ndarray) else list(map(number, column.values)), float
    )
    return np.where(np.abs(values) < _NO_DATA, values, math.nan)[column.codes]


def levels(column: Column) -> np.ndarray:
    """A code for each row's level. Empty, 0 and "no" are all the ground, code 0."""
    texts = [canonical(value) for value in column.values]
    return np.unique(["", *("" if _FLAGS.get(text) == 0 else text for text in texts)], False, True)[1][1:][column.codes]
