"""The report of pinna suppress in a browser."""

from browser import console_errors, select
from mixtures import mixture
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
    assert titles == ["Before", "After", "Diffusion map", "Shares"]
    before, after, embedding, _ = select(driver, "figure")
    assert select(before, "image")[0].get_attribute("href") != select(after, "image")[0].get_attribute("href")
    assert len(select(embedding, "circle")) >= len(case.starts)
    assert name in select(driver, "header")[0].text and not select(driver, "img") and console_errors(driver) == []
