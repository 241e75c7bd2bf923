"""Where compiled kernels are kept."""

import os

from road_selector.engine.worker import code_stamp


def test_updated_code_gets_a_cache_of_its_own(tmp_path):
    kernel = tmp_path / "roads" / "core" / "paths.py"
    kernel.parent.mkdir(parents=True)
    kernel.touch()
    os.utime(kernel, (1e9, 1e9))
    before = code_stamp(tmp_path)
    kernel.with_suffix(".nbi").touch()
    assert code_stamp(tmp_path) == before
    kernel.touch()
    assert code_stamp(tmp_path) != before
