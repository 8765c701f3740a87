"""The report of pinna suppress in a browser."""

import numpy as np
import pytest
import soundfile as sf

from browser import console_errors, select
from legibility import assert_legible
from mixtures import RATE, mixture
from program import pinna


def test_the_report(driver, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    case = mixture("keyboard", 2)
    case.save(tmp_path)
    name = "<img src=x onerror=alert(1)>.wav"
    (tmp_path / "noisy.wav").rename(name)
    pinna("suppress", "--report=report.html", name, "out.wav")
    driver.get((tmp_path / "report.html").as_uri())
    titles = [title.text for title in select(driver, "figure h3")]
    assert titles == ["Before", "After", "Which sound alike", "When, and how prominent"]
    before, after, embedding, _ = select(driver, "figure")
    assert select(before, "image")[0].get_attribute("href") != select(after, "image")[0].get_attribute("href")
    assert len(select(embedding, "circle")) >= len(case.starts)
    assert name in select(driver, "header")[0].text and not select(driver, "img") and console_errors(driver) == []
    assert_legible(driver)


BRIGHTNESS = """const image = new Image();
    image.src = document.querySelector('image').href.baseVal;
    return image.decode().then(() => {
        const canvas = new OffscreenCanvas(image.width, image.height).getContext('2d');
        canvas.drawImage(image, 0, 0);
        const green = canvas.getImageData(0, 0, image.width, image.height).data.filter((_, index) => index % 4 == 1);
        return green.reduce((sum, value) => sum + value) / green.length })"""


@pytest.mark.parametrize("way", ["--no-stream", "--stream"])
def test_dead_and_repeated_channels_change_nothing(driver, tmp_path, way):
    def shown(sound):
        sf.write(tmp_path / "in.wav", sound, RATE, "FLOAT")
        pinna("suppress", way, "--report", tmp_path / "report.html", tmp_path / "in.wav", tmp_path / "out.wav")
        driver.get((tmp_path / "report.html").as_uri())
        return select(driver, ".fact b")[1].text, len(select(driver, "circle")), driver.execute_script(BRIGHTNESS)

    noisy = mixture("keyboard", 2).noisy
    mono = shown(noisy)
    assert int(mono[0]) > 0 and shown(np.c_[0 * noisy, noisy, noisy / 2]) == mono
    assert shown(0 * noisy)[2] < mono[2]
