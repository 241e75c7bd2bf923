"""Which device a job takes, and what it says when the card cannot be used."""

import pytest
import torch
from simulated_card import CARD, SimulatedCard, WrongDevice, is_card
from toys import roads_of

from road_selector import engine
from road_selector.jobs import (
    CheckEngine,
    Column,
    CompareModels,
    Feedback,
    Refusal,
    SelectRoads,
    Settings,
    TrainSelector,
)
from road_selector.models import devices

NO_KERNEL = "CUDA error: no kernel image is available for execution on the device\nCUDA kernel errors might be reported"
OLD_DRIVER = "The NVIDIA driver on your system is too old (found version 11040)."


class Log(Feedback):
    def __init__(self):
        self.notes, self.warnings = [], []
        self.info, self.warn = self.notes.append, self.warnings.append


class BrokenCard(SimulatedCard):
    def __init__(self, error):
        super().__init__()
        self.error = error

    def __torch_function__(self, function, types, args=(), kwargs=None):
        if is_card((kwargs or {}).get("device")):
            raise RuntimeError(self.error)
        return function(*args, **(kwargs or {}))


@pytest.mark.parametrize(
    ("error", "cause"),
    [(NO_KERNEL, "does not support this GPU"), ("Found no NVIDIA driver on your system.", "no NVIDIA GPU was found")],
)
def test_computer_without_usable_gpu_gets_no_warning(error, cause):
    log = Log()
    with BrokenCard(error):
        assert devices.choose_device("Auto", log).type == "cpu"
        with pytest.raises(Refusal, match=cause):
            devices.choose_device("CUDA", log)
    assert cause in log.notes[0] and not log.warnings


def test_an_engine_without_cuda_says_so_calmly(monkeypatch):
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: False)
    log = Log()
    assert devices.choose_device("Auto", log).type == "cpu"
    assert (log.notes, log.warnings) == (["The CPU is used, because the engine was installed without CUDA."], [])
    with pytest.raises(Refusal, match=r"without CUDA.*Set up engine"):
        devices.choose_device("CUDA", log)


@pytest.mark.parametrize(
    ("error", "said"),
    [
        (OLD_DRIVER, "too old .* Update the driver"),
        ("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`", "full or busy. Close"),
        ("CUDA unknown error\nmore", r'\("CUDA unknown error"\). Restart QGIS'),
    ],
)
def test_a_card_that_cannot_run_a_kernel_is_explained(error, said):
    log = Log()
    with BrokenCard(error):
        assert devices.choose_device("CPU", log).type == devices.choose_device("Auto", log).type == "cpu"
        with pytest.raises(Refusal, match=said) as refusal:
            devices.choose_device("CUDA", log)
    (warning,) = log.warnings
    assert warning.removeprefix("The CPU is used, because ") in str(refusal.value)


@pytest.fixture(params=["select", "train", "compare", "check"])
def job_on(request, land):
    lines, classes, kept = land
    roads = roads_of(lines, classes)

    def training(device):
        return TrainSelector(roads, Column.of("kept", kept), Settings(epochs=1), device=device)

    return {
        "select": lambda device: SelectRoads(roads, device=device),
        "train": training,
        "compare": lambda device: CompareModels(training(device), ["MLP"], ["Res"]),
        "check": CheckEngine,
    }[request.param]


def test_every_job_goes_on_without_a_broken_card_unless_it_was_asked_for(job_on):
    log = Log()
    with BrokenCard(OLD_DRIVER):
        engine.run(job_on("Auto"), log)
        with pytest.raises(Refusal, match="driver is too old"):
            engine.run(job_on("CUDA"))
    assert sum("driver is too old" in warning for warning in log.warnings) == 1


def test_auto_takes_a_card_that_works():
    with SimulatedCard():
        assert engine.run(CheckEngine("Auto")).figures["DEVICE_FOUND"] == "CUDA (simulated)"


@pytest.mark.parametrize(
    "mistake",
    [
        lambda x: x + torch.ones(2),
        lambda x: torch.cat([x, torch.ones(2)]),
        lambda x: torch.nn.Linear(2, 2)(x[None]),
        lambda x: (2 * x).numpy(),
    ],
)
def test_the_simulated_card_catches_mistakes(mistake):
    with SimulatedCard(), pytest.raises(WrongDevice):
        mistake(torch.ones(2, device=CARD))
