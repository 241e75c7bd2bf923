"""Packs the plugin for QGIS's plugin manager. Usage: make_zip.py ZIP"""

from __future__ import annotations

import configparser
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CONTENTS = [
    *("*.py", "metadata.txt", "requirements.txt", "LICENSE", "README.md", "CHANGELOG.md", "CONTRIBUTING.md"),
    *(
        f"{package}/**/*"
        for package in ("algorithms", "panel", "processing_provider", "layers", "runtime", "engine", "models", "roads")
    ),
    *("resources/**/*", "docs/**/*"),
]
LEFT_OUT = ("__pycache__", "/.", ".gpkg-")


def make_zip(target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(target, "w") as archive:
        for file in sorted(file for pattern in CONTENTS for file in ROOT.glob(pattern) if file.is_file()):
            entry = zipfile.ZipInfo(f"road_selector/{file.relative_to(ROOT).as_posix()}")
            entry.external_attr = 0o100644 << 16
            if not any(part in entry.filename for part in LEFT_OUT):
                archive.writestr(entry, file.read_bytes(), zipfile.ZIP_DEFLATED)


if __name__ == "__main__":
    make_zip(Path(sys.argv[1]))
    print(f"Wrote {sys.argv[1]} ({Path(sys.argv[1]).stat().st_size / 1e6:.1f} MB)")
    metadata = configparser.ConfigParser()
    metadata.read(ROOT / "metadata.txt", "utf-8")
    if empty := [key for key, value in metadata["general"].items() if not value]:
        print(f"Before publishing, fill in {', '.join(empty)} in metadata.txt (see CONTRIBUTING.md).")
