"""Set up engine behind a proxy, without internet, and beside a card that does not work. Nothing leaves loopback."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.parse import quote

import loopback
import pytest
from qgis.core import QgsApplication, QgsProcessingException, QgsSettings
from qgis.PyQt.QtNetwork import QSslCertificate
from qgis_kit import Log, run

from road_selector.jobs import Refusal, Result
from road_selector.runtime import base_python, connection, environment, install_steps, installer
from road_selector.runtime.progress import Stage


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("index")
    loopback.make_certificates(folder)
    loopback.make_wheel(folder / "cpu" / "torch", "torch")
    loopback.make_wheel(folder / "simple" / "tiny", "tiny")
    for name in "torch", "tiny":
        loopback.make_wheel(folder / "pypi" / name, name)
    return folder


@pytest.fixture
def index(packages, tmp_path, monkeypatch):
    """The only index that pip knows. Its packages are stand-ins, so the engine's check only imports them."""
    uv_folder = Path(environment.engine_python()).parent
    for name in [name for name in os.environ if name.startswith(("PIP_", "UV_")) or name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    (tmp_path / "requirements.txt").write_text("torch>=2\ntiny\n")
    monkeypatch.setattr(environment, "REQUIREMENTS", tmp_path / "requirements.txt")
    monkeypatch.delenv("ROAD_SELECTOR_PYTHON")
    monkeypatch.setenv("ROAD_SELECTOR_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_RETRIES", "1")
    monkeypatch.setenv("PIP_NO_CACHE_DIR", "1")

    def check(python, device, feedback):
        subprocess.run([python, "-I", "-c", "import torch, tiny"], check=True)
        return Result()

    monkeypatch.setattr(installer, "check", check)
    with loopback.index_of(packages) as server:
        server.url, server.uv_folder = f"https://127.0.0.1:{server.server_port}/", uv_folder
        monkeypatch.setattr(installer, "TORCH_INDEX", server.url)
        monkeypatch.setenv("PIP_INDEX_URL", server.url + "simple")
        yield server


@pytest.fixture
def trusted(packages):
    """The company's authority is in QGIS's store, and in none of the files that the variables name."""
    manager, (authority,) = QgsApplication.authManager(), QSslCertificate.fromPath(str(packages / "authority.pem"))
    assert manager.storeCertAuthority(authority)
    manager.rebuildCaCertsCache()
    yield
    manager.removeCertAuthority(authority)
    manager.rebuildCaCertsCache()


@pytest.fixture
def proxy():
    with loopback.serving(loopback.Proxy) as server:
        settings = {"Enabled": True, "Type": "HttpProxy", "Host": "127.0.0.1", "Port": server.server_port}
        for name, value in {**settings, "User": loopback.USER, "Password": loopback.PASSWORD}.items():
            QgsSettings().setValue(f"proxy/proxy{name}", value)
        yield server
    QgsSettings().remove("proxy")


def test_behind_a_proxy_with_a_card_whose_build_cannot_be_had(index, trusted, proxy, tmp_path, monkeypatch):
    write_program(tmp_path / "nvidia-smi", "echo 'NVIDIA GeForce RTX 3060, 581.15, 8.6'")
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    commands, launch, log = [], install_steps.launch, Log()
    monkeypatch.setattr(
        install_steps, "launch", lambda command, *rest: commands.append(command) or launch(command, *rest)
    )
    python = run("setupengine", log)["PYTHON"]
    assert [path for path in dict.fromkeys(index.asked) if path.endswith("/torch/")] == [
        "/simple/torch/",
        "/cpu/torch/",
    ]
    assert len(proxy.asked) >= len(set(index.asked))
    assert any("so its CPU build is used" in line for line in log.lines)
    assert environment.engine_python() == python
    assert len(list((tmp_path / "home").glob("e*"))) == 1
    assert not any(secret in str([commands, log.lines]) for secret in (loopback.PASSWORD, quote(loopback.PASSWORD, "")))

    asked = len(index.asked)
    assert (run("setupengine", DEVICE=1)["PYTHON"], len(index.asked)) == (python, asked)
    environment.REQUIREMENTS.write_text("# A comment changes nothing.\ntiny\ntorch>=2\n")
    assert environment.engine_python() == python
    environment.REQUIREMENTS.write_text("torch>=3\ntiny\n")
    with pytest.raises(environment.SetUpNeeded, match="must be updated"):
        environment.engine_python()


def test_linux_falls_back_to_pypi_build_without_warning(index, trusted, monkeypatch):
    monkeypatch.setattr(installer, "TORCH_INDEX", index.url + "missing/")
    monkeypatch.setenv("PIP_INDEX_URL", index.url + "pypi")
    log, warnings = Log(), []
    log.pushWarning = warnings.append
    python = run("setupengine", log, DEVICE=1)["PYTHON"]
    assert environment.recipe_of(python).torch_build == ""
    assert any("about 3.3 GB" in line and "6.5 GB on disk" in line for line in log.lines)
    assert not warnings


def write_program(path, script):
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


def test_only_python_3_15_is_found(tmp_path, monkeypatch):
    engine_python = environment.engine_python()
    monkeypatch.setenv("PATH", str(tmp_path))
    write_program(tmp_path / "python3", f'exec "{sys.executable}" "$@"')
    assert base_python.find_system_python() is None
    write_program(tmp_path / "python3.15", f'exec "{engine_python}" "$@"')
    assert base_python.find_system_python() == engine_python


@pytest.mark.parametrize(("version", "is_used"), [("0.9.9", False), ("0.14.1", True), ("1.0.0", True)])
def test_outdated_uv_is_not_used(version, is_used, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    write_program(tmp_path / "uv", f"echo uv {version}")
    assert (base_python._find_current_uv() is not None) == is_used


def test_named_interpreter_that_is_too_old_is_refused(monkeypatch):
    if not (old_python := shutil.which("python3.11", path=os.defpath)):
        pytest.skip("needs the system's Python 3.11")
    monkeypatch.setenv("ROAD_SELECTOR_PYTHON", old_python)
    with pytest.raises(QgsProcessingException, match=r"needs Python 3\.15, and its interpreter .* is 3\.11"):
        run("setupengine")


def test_a_wrong_password_is_named(index, trusted, proxy):
    QgsSettings().setValue("proxy/proxyPassword", "not-the-one")
    log = Log()
    with pytest.raises(QgsProcessingException, match="refused the user name or password") as refusal:
        run("setupengine", log)
    assert "not-the-one" not in str([refusal.value, log.lines])


def test_an_untrusted_certificate_is_named(index):
    with pytest.raises(QgsProcessingException, match="certificate is not trusted"):
        run("setupengine")


def test_uv_takes_the_proxy_and_the_certificates(index, trusted, proxy, tmp_path, monkeypatch):
    monkeypatch.setattr(base_python.shutil, "which", lambda name: str(index.uv_folder / name))
    monkeypatch.setenv("UV_PYTHON_INSTALL_MIRROR", index.url + "python")
    variables = connection.proxy_variables(index.url) | connection.certificate_variables(tmp_path / "all.pem")
    with pytest.raises(Refusal, match="404"):  # which only the index itself can have said
        base_python.downloaded_python("cpython-3.15-macos-aarch64-none", tmp_path, tmp_path, variables, Stage(Log()))
    assert proxy.asked
    assert "aarch64-apple-darwin" in index.asked[0]


def test_from_a_folder_of_wheels_and_over_an_engine_of_the_first_release(index, tmp_path):
    earlier = environment.profile_home() / "engine-abcd1234" / "venv" / "bin" / "python"
    earlier.parent.mkdir(parents=True)
    earlier.touch(0o755)
    earlier.parents[1].joinpath("recipe.txt").write_text("\n# The engine's environment.\ntorch>=2\ntiny\n")
    (environment.profile_home() / "python.txt").write_text(str(earlier))
    try:
        assert environment.engine_python() == str(earlier)
        wheels = tmp_path / "my wheels"
        loopback.make_wheel(wheels, "torch")
        with pytest.raises(QgsProcessingException, match="folder of wheels lacks"):
            run("setupengine", WHEELS=wheels)
        assert environment.engine_python() == str(earlier)
        loopback.make_wheel(wheels, "tiny")
        assert run("setupengine", WHEELS=wheels)["PYTHON"] == environment.engine_python() != str(earlier)
        assert not earlier.exists() and not index.asked
    finally:
        (environment.profile_home() / "python.txt").unlink()


@pytest.mark.parametrize(
    ("output", "remedy"),
    [
        ("OSError: [Errno 28] No space left on device", "disk is full"),
        ("OSError: [WinError 206] The filename or extension is too long", "too long for Windows"),
        ("broken by 'NewConnectionError'\nNo matching distribution found for torch", "network could not be reached"),
        ("ERROR: No matching distribution found for numba", "no build of a package"),
        ("KeyError: 'x'", "log has the details"),
    ],
)
def test_the_network_and_the_disk_are_blamed_only_when_they_are_the_cause(output, remedy):
    assert remedy in install_steps.remedy_for(output)


def test_a_login_in_an_address_never_reaches_the_log():
    assert connection.without_passwords("via http://anna:p@ss@127.0.0.1:80 now") == "via http://****@127.0.0.1:80 now"
