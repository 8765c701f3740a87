"""Whether a report can be read on a phone, on paper and in the dark."""

from browser import resize

FAULTS = """const faults = [], overlap = (a, b) =>
        a.left < b.right - 1 && b.left < a.right - 1 && a.top < b.bottom - 3 && b.top < a.bottom - 3;
    if (document.documentElement.scrollWidth > innerWidth) faults.push('the page scrolls sideways');
    for (const figure of document.querySelectorAll('figure')) {
        const labels = [...figure.querySelectorAll('text')]
            .map(text => [text.textContent, text.getBoundingClientRect()])
            .filter(([text, box]) => text && box.width);
        labels.forEach(([text, box], index) => {
            if (Math.max(box.width, box.height) < 11) faults.push(`${text} is tiny`);
            if (box.left < 0 || box.right > innerWidth) faults.push(`${text} is off the page`);
            for (const [other, otherBox] of labels.slice(0, index))
                if (overlap(box, otherBox)) faults.push(`${text} runs into ${other}`);
        });
    }
    for (const table of document.querySelectorAll('.table'))
        if (table.scrollWidth > table.clientWidth) faults.push(`the table ${table.innerText.slice(0, 20)} is cut off`);
    for (const text of [...document.querySelectorAll('td:not(.long), th')].map(cell => cell.firstChild).filter(Boolean))
        for (const word of text.data.matchAll(/[\\p{L}\\d.°%]+/gu)) {
            const range = new Range();
            range.setStart(text, word.index);
            range.setEnd(text, word.index + word[0].length);
            if (new Set([...range.getClientRects()].map(box => box.top)).size > 1) faults.push(`${word[0]} is broken`);
        }
    return faults"""

FAINT = """const luminance = colour => colour.match(/[\\d.]+/g).slice(0, 3)
        .reduce((sum, part, index) => sum + [0.21, 0.72, 0.07][index] * (part / 255) ** 2.2, 0.05);
    const paper = luminance(getComputedStyle(document.body).backgroundColor);
    return [...document.querySelectorAll('.series[stroke], text')].map(mark => getComputedStyle(mark))
        .map(style => style.stroke == 'none' ? style.fill : style.stroke)
        .filter(colour => Math.max(luminance(colour) / paper, paper / luminance(colour)) < 3)"""


def assert_legible(driver):
    for width in 1100, 700, 360:
        resize(driver, width, 800)
        assert driver.execute_script(FAULTS) == [], width
    if driver.name != "firefox":
        resize(driver, 700, 800)
        for media, scheme in ("print", "dark"), ("screen", "dark"), ("", ""):
            features = [{"name": "prefers-color-scheme", "value": scheme}]
            driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": media, "features": features})
            assert driver.execute_script(FAULTS) + driver.execute_script(FAINT) == [], (media, scheme)
