"""What Set up engine installs on each kind of computer."""

from dataclasses import replace

import pytest

from road_selector.jobs import Refusal
from road_selector.runtime.install_plan import Card, Computer, TorchBuild, check_disk_space, plan_for

WINDOWS = Computer("win32", "x86_64", engine_home=r"C:\Users\anna\AppData\Local\RoadSelector\1a2b")
LINUX, MAC = Computer("linux", "x86_64", (2, 36)), Computer("darwin", "aarch64", (14, 5))
PYPI_CPU, PYPI_CUDA = TorchBuild("", has_cuda=False), TorchBuild("", has_cuda=True)
INDEX_CPU, INDEX_CUDA = TorchBuild("cpu", has_cuda=False), TorchBuild("cu132", has_cuda=True)
LONG_DIRECTORY = "C:\\" + "n" * 110


@pytest.mark.parametrize(
    ("computer", "python", "builds"),
    [
        (WINDOWS, "windows-x86_64-none", [PYPI_CPU]),
        (replace(WINDOWS, processor="aarch64"), "windows-x86_64-none", [PYPI_CPU]),
        (replace(WINDOWS, engine_home=LONG_DIRECTORY, has_long_paths=True), "windows-x86_64-none", [PYPI_CPU]),
        (MAC, "macos-aarch64-none", [PYPI_CPU]),
        (LINUX, "linux-x86_64-gnu", [INDEX_CPU, PYPI_CUDA]),
        (replace(LINUX, processor="aarch64"), "linux-aarch64-gnu", [INDEX_CPU, PYPI_CUDA]),
    ],
)
def test_without_a_card(computer, python, builds):
    plan = plan_for(computer, "Auto")
    assert (plan.python, plan.builds, plan.note) == (f"cpython-3.15-{python}", builds, "")
    with pytest.raises(Refusal, match="No NVIDIA GPU"):
        plan_for(computer, "CUDA")


@pytest.mark.parametrize(("computer", "cuda", "cpu"), [(WINDOWS, INDEX_CUDA, PYPI_CPU), (LINUX, PYPI_CUDA, INDEX_CPU)])
@pytest.mark.parametrize("card", [Card("RTX 2060", 7.5, 580), Card("RTX 5080", 12.0, 591)])
def test_supported_gpu_gets_cuda_build(computer, cuda, cpu, card):
    computer = replace(computer, card=card)
    assert plan_for(computer, "Auto").builds == [cuda, cpu]
    assert plan_for(computer, "CUDA").builds == [cuda]
    assert plan_for(computer, "CPU").builds[0] == cpu


@pytest.mark.parametrize(
    ("facts", "cause"),
    [
        ({"card": Card("GTX 1080", 6.1, 581)}, "GTX 1080 is too old"),
        ({"card": Card("Titan V", 7.0, 580)}, "Titan V is too old"),
        ({"card": Card("GTX 1660", 0, 456)}, "update it to 580"),
        ({"card": Card("RTX 5080", 12.0, 572)}, "update it to 580"),
    ],
)
def test_a_card_that_cannot_be_used(facts, cause):
    plan = plan_for(replace(LINUX, **facts), "Auto")
    assert plan.builds == [INDEX_CPU, PYPI_CUDA]
    assert cause in plan.note
    with pytest.raises(Refusal, match=cause):
        plan_for(replace(LINUX, **facts), "CUDA")


@pytest.mark.parametrize(
    ("computer", "remedy"),
    [
        (replace(WINDOWS, engine_home=LONG_DIRECTORY), "Choose a short folder"),
        (replace(WINDOWS, has_runtime=False), "Visual C\\+\\+ Redistributable"),
        (replace(WINDOWS, processor="x86"), "64-bit"),
        (replace(MAC, processor="x86_64"), "Macs with an Intel processor"),
        (replace(MAC, version=(13, 7)), "Update macOS"),
        (replace(LINUX, version=(2, 17)), "glibc 2.28"),
        (replace(LINUX, version=()), "glibc 2.28"),
    ],
)
def test_each_refusal_names_its_own_remedy(computer, remedy):
    with pytest.raises(Refusal, match=remedy) as refusal:
        plan_for(computer, "Auto")
    assert "network" not in str(refusal.value) and "disk" not in str(refusal.value)


@pytest.mark.parametrize(("build", "required_gb"), [(INDEX_CPU, 3), (PYPI_CUDA, 14)])
def test_disk_space_is_checked_for_each_build(build, required_gb):
    check_disk_space(replace(LINUX, free_bytes=required_gb * 1e9), build)
    with pytest.raises(Refusal, match=rf"needs {required_gb} GB.* has {required_gb - 1}\.0 GB free"):
        check_disk_space(replace(LINUX, free_bytes=(required_gb - 1) * 1e9), build)
