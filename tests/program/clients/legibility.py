"""Whether a report can be read on a phone."""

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
    for (const text of [...document.querySelectorAll('td, th')].map(cell => cell.firstChild).filter(Boolean))
        for (const word of text.data.matchAll(/[\\p{L}\\d.°%]+/gu)) {
            const range = new Range();
            range.setStart(text, word.index);
            range.setEnd(text, word.index + word[0].length);
            if (new Set([...range.getClientRects()].map(box => box.top)).size > 1) faults.push(`${word[0]} is broken`);
        }
    return faults"""


def assert_legible(driver):
    for width in 1100, 700, 390:
        resize(driver, width, 800)
        assert driver.execute_script(FAULTS) == [], width
