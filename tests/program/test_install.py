"""make install and pip, the library's examples, the manual page, completion and the package's list of libraries."""

import os
import re
import shlex
import subprocess
import sys

import numpy as np
import pytest
import soundfile as sf
from devices import respeaker
from program import PINNA, ROOT, pinna
from simulated import Talker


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


def examples(page, language):
    return re.findall(rf"^```{re.escape(language)}\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)


@pytest.fixture
def talk(tmp_path):
    return respeaker(tmp_path / "talk.wav", [Talker(40)])


def compile_example(prefix, language, compiler, program):
    """Through a link, since pkg-config cannot name a folder with a blank."""
    (moved := program.with_name("prefix")).symlink_to(prefix)
    asking = ["pkg-config", "--define-prefix", "--cflags", "--libs", "pinna"]
    flags = subprocess.check_output(asking, env=os.environ | {"PKG_CONFIG_PATH": moved / "lib/pkgconfig"}, text=True)
    (source,) = examples("docs/library.md", language)
    strict = ["-Wall", "-Wextra", "-Wpedantic", "-Werror", f"-Wl,-rpath,{moved}/lib"]
    command = [*compiler.split(), "-", *strict, *shlex.split(flags), "-o", program]
    subprocess.run(command, input=source, text=True, check=True)


def test_the_c_example_finds_the_talker(prefix, talk, tmp_path):
    compile_example(prefix, "c", "cc -std=c99 -xc", tmp_path / "face")
    printed = subprocess.check_output(tmp_path / "face", input=sf.read(talk, dtype="float32")[0].tobytes())
    azimuths_deg = np.array(re.findall(rb"(-?\d+) degrees", printed), float)
    assert len(azimuths_deg) > 10 and np.abs(azimuths_deg - 40).max() <= 5


def test_the_cpp_example_cleans_a_pipe(prefix, tmp_path):
    compile_example(prefix, "cpp", "c++ -std=c++11 -xc++", tmp_path / "clean")
    hiss = np.random.default_rng(1).normal(0, 0.01, 100000).astype(np.float32)
    cleaned = np.frombuffer(subprocess.check_output(tmp_path / "clean", input=hiss.tobytes()), np.float32)
    assert len(cleaned) == len(hiss) and 0 < cleaned[50000:].std() < hiss.std() / 3


def run_python_examples(python, folder, **environment):
    sources = examples("README.md", "python") + examples("docs/library.md", "python")
    script = "".join(sources) + "print(pinna.__version__)"
    printed = subprocess.check_output([python, "-B", "-c", script], cwd=folder, env=environment, text=True).split()
    assert float(printed[0]) == pytest.approx(40, abs=3) and printed[-1] == pinna("--version").stdout.split()[1]


def test_the_python_examples_run_as_installed(prefix, talk, tmp_path):
    (package,) = prefix.glob("lib/python3.*/site-packages/pinna")
    assert (package / "py.typed").exists()
    run_python_examples(sys.executable, tmp_path, PYTHONPATH=package.parent)


def test_pip_builds_and_installs_the_package_from_a_git_url(talk, tmp_path):
    """Of the files as they stand, and without optimisation, which would take a minute."""
    git = ["git", f"--git-dir={tmp_path}/pinna.git", "-c", "user.name=Test", "-c", "user.email=test@example.org"]
    subprocess.run([*git, "init", "--quiet", "--bare"], check=True)
    for step in ["add", "."], ["commit", "--quiet", "--no-gpg-sign", "--message=All"]:
        subprocess.run([*git, f"--work-tree={ROOT}", *step], cwd=ROOT, check=True)
    pip = [sys.executable, "-m", "pip", "install", "--no-index", "--no-deps", "--no-build-isolation", "--no-cache-dir"]
    command = [*pip, "--target", tmp_path / "site", f"git+file://{tmp_path}/pinna.git"]
    subprocess.run(command, check=True, env={"PATH": os.environ["PATH"], "CFLAGS": "-O0"})
    assert (tmp_path / "site/pinna/py.typed").exists()
    run_python_examples(sys.executable, tmp_path, PYTHONPATH=tmp_path / "site")


def test_the_users_configuration_outlives_installing_and_uninstalling(tmp_path):
    make("install", tmp_path)
    config = tmp_path / "etc/pinna/pinna.conf"
    assert config.read_text() == (ROOT / "systemd/pinna.conf").read_text()
    config.write_text("mine")
    make("install", tmp_path)
    make("uninstall", tmp_path)
    assert [path for path in tmp_path.rglob("*") if not path.is_dir()] == [config] and config.read_text() == "mine"


def test_the_package_has_the_builds_libraries_and_version():
    build = "".join(re.findall(r"^build .*\n", (ROOT / "packages.txt").read_text(), re.M))
    libraries = [set(re.findall(r"lib\S+-dev", text)) for text in (build, (ROOT / "debian/control").read_text())]
    assert libraries[0] - {"libc6-dev"} == libraries[1]
    version = pinna("--version").stdout.split()[1]
    assert (ROOT / "debian/changelog").read_text().startswith(f"pinna ({version})")
    assert f"\n## {version}\n" in (ROOT / "CHANGELOG.md").read_text()
