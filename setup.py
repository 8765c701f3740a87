"""For pip: the Python package, with a libpinna of its own, which make builds."""

import os
import re
import subprocess
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext


class BuildLibrary(build_ext):  # type: ignore[misc]
    def get_ext_filename(self, name: str) -> str:
        return os.path.join(*name.split(".")) + ".so.0"

    def build_extension(self, extension: Extension) -> None:
        library = f"{self.build_temp}/libpinna.so"
        subprocess.run(["make", f"-j{len(os.sched_getaffinity(0))}", f"BUILD={self.build_temp}", library], check=True)
        target = self.get_ext_fullpath(extension.name)
        self.mkpath(os.path.dirname(target))
        self.copy_file(library, target)


setup(
    name="pinna",
    version=re.findall(r"^VERSION +:= (.+)", Path("Makefile").read_text(), re.M)[0],
    description="Finds the directions of sounds, separates voices and suppresses transients",
    license="MIT",
    python_requires=">=3.9",
    install_requires=["numpy>=1.21"],
    package_dir={"": "python"},
    packages=["pinna"],
    package_data={"pinna": ["py.typed"]},
    ext_modules=[Extension("pinna.libpinna", [])],
    cmdclass={"build_ext": BuildLibrary},
)
