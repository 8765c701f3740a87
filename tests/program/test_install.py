"""make install, the manual page, completion and the package's list of libraries."""

import os
import re
import subprocess

import pytest
from program import PINNA, ROOT, pinna


def make(target, stage, *settings):
    """Installs the sanitized build as it stands, so that nothing is compiled."""
    arguments = ["make", "-C", ROOT, "--old-file=all", target, f"BUILD={PINNA.parent}", f"DESTDIR={stage}", *settings]
    subprocess.run(arguments, check=True, capture_output=True, env={"PATH": os.environ["PATH"]})


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    stage = tmp_path_factory.mktemp("a stage")
    make("install", stage, "PREFIX=/opt/p")
    assert [path.name for path in stage.iterdir()] == ["opt"]
    return stage / "opt/p"


def complete(prefix, *words):
    script = 'source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _pinna "$1"; echo "${COMPREPLY[@]}"'
    command = ["bash", "-c", script, prefix / "share/bash-completion/completions/pinna", prefix / "bin/pinna", *words]
    return subprocess.check_output(command, text=True).split()


def test_the_units_start_the_installed_program(prefix):
    assert "ExecStart=/opt/p/bin/pinna serve" in (prefix / "lib/systemd/system/pinna-locate.service").read_text()


def test_pipewire_is_given_the_installed_plug_in(prefix):
    assert '"/opt/p/lib/ladspa/pinna_ladspa.so"' in (prefix / "share/pinna/pinna-microphone.conf").read_text()
    assert (prefix / "lib/ladspa/pinna_ladspa.so").is_file()


def test_completion_and_the_manual_know_every_command_and_option(prefix):
    assert complete(prefix, "imp") == ["import"]
    assert complete(prefix, "import", "--c") == ["--channel", "--config"]
    assert complete(prefix, "import", "ta") == []
    manual = (prefix / "share/man/man1/pinna.1").read_text().replace("\\-", "-").replace("\\&", "")
    sections = {text.split()[0]: text for text in manual.split("\n.SS ")[1:]}
    assert set(complete(prefix, "")) == {*sections, "--help", "--version"}
    for command, text in sections.items():
        options = set(re.findall(r"\[(--[\w-]+)", pinna(command, "--usage").stdout))
        assert set(re.findall(r"^\.B (--[\w-]+)", text, re.M)) == options - {"--config", "--help", "--usage"}


def test_the_users_configuration_outlives_installing_and_uninstalling(tmp_path):
    make("install", tmp_path)
    config = tmp_path / "etc/pinna/pinna.conf"
    assert config.read_text() == (ROOT / "systemd/pinna.conf").read_text()
    config.write_text("mine")
    make("install", tmp_path)
    make("uninstall", tmp_path)
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == [config] and config.read_text() == "mine"


def test_the_package_has_the_builds_libraries_and_version():
    build = "".join(re.findall(r"^build .*\n", (ROOT / "packages.txt").read_text(), re.M))
    libraries = [set(re.findall(r"lib\S+-dev", text)) for text in (build, (ROOT / "debian/control").read_text())]
    assert libraries[0] - {"libc6-dev"} == libraries[1]
    version = pinna("--version").stdout.split()[1]
    assert (ROOT / "debian/changelog").read_text().startswith(f"pinna ({version})")
    assert f"\n## {version}\n" in (ROOT / "CHANGELOG.md").read_text()
