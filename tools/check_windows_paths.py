"""Fails if the wheels in a pylock.toml hold a path too long for Windows, or longer than Set up engine expects."""

from __future__ import annotations

import re
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import fsspec

from road_selector.runtime.install_plan import LONGEST_PACKAGE_PATH, longest_path

ENGINE_HOME = rf"C:\Users\{'n' * 20}\AppData\Local\RoadSelector\abcd"  # the default, for a user with a long name
WINDOWS_PATH_LIMIT = 259


def installed_paths(wheel_url: str) -> list[str]:
    """Below site-packages. Only the wheel's table of contents is downloaded."""
    with fsspec.open(wheel_url, block_size=2**16, client_kwargs={"trust_env": True}) as remote:
        names = zipfile.ZipFile(remote).namelist()
    return [re.sub(r"([^/]+)\.py$", r"__pycache__/\1.cpython-315.pyc", name) for name in names]  # pip compiles them


def main(lock_file: str) -> None:
    wheel_urls = re.findall(r'url = "([^"]+\.whl)"', Path(lock_file).read_text("utf-8"))
    with ThreadPoolExecutor(8) as pool:
        longest = max((path for paths in pool.map(installed_paths, wheel_urls) for path in paths), key=len)
    print(f"The longest path in {len(wheel_urls)} Windows wheels has {len(longest)} characters: {longest}")
    if len(longest) > LONGEST_PACKAGE_PATH:
        sys.exit(f"Raise LONGEST_PACKAGE_PATH in install_plan.py from {LONGEST_PACKAGE_PATH}, or avoid that release.")

    whole_length = longest_path(ENGINE_HOME)
    print(f"In {ENGINE_HOME}, paths reach {whole_length} of the {WINDOWS_PATH_LIMIT} characters that Windows allows.")
    if whole_length > WINDOWS_PATH_LIMIT:
        sys.exit("Shorten the engine's folder, or avoid that release in requirements.txt.")


if __name__ == "__main__":
    main(sys.argv[1])
