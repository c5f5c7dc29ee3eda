import re
import subprocess
from datetime import timedelta

import pytest

import monitor
from monitor.reports.building import build_report
from monitor.reports.page import render_report
from tests.support.browser import DESKTOP, PHONE, chromium, open_tab
from tests.support.project import Project
from tests.support.servers import program
from tests.support.stays import make_stays

TABLET = {"width": 820, "height": 1000}
SPILLING = """() => [...document.querySelectorAll('.card')].filter(card =>
    card.scrollWidth > card.clientWidth + 1).map(card => card.innerText.slice(0, 60))"""
# Each word that is drawn, with its boxes: one for each line that it is on.
WORDS = """const words = [], range = document.createRange();
    const texts = document.createTreeWalker(document.querySelector('main'), NodeFilter.SHOW_TEXT);
    for (let node; node = texts.nextNode();) {
        if (node.parentElement.closest('code, .unseen, title')) continue;
        for (const word of node.data.matchAll(/[\\p{L}\\d.%−]{1,30}(?![\\p{L}\\d])/gu)) {
            if (node.data.includes('WWW')) continue;
            range.setStart(node, word.index);
            range.setEnd(node, word.index + word[0].length);
            const boxes = [...range.getClientRects()].filter(box => box.width);
            if (boxes.length) words.push({text: word[0], boxes, node});
        }
    }"""
BROKEN = f"() => {{ {WORDS} return words.filter(w => w.boxes.length > 1).map(w => w.text) }}"
COLLIDING = f"""() => {{ {WORDS}
    const found = [], place = word => word.node.parentElement.closest('th, td, text, i');
    const labels = words.filter(place).sort((a, b) => a.boxes[0].top - b.boxes[0].top);
    labels.forEach((a, at) => {{
        const p = a.boxes[0];
        for (let b; (b = labels[++at]) && b.boxes[0].top < p.top + p.height / 2;) {{
            const q = b.boxes[0], apart = Math.max(q.left - p.right, p.left - q.right);
            if (place(a) != place(b) && apart < 2) found.push(a.text + b.text);
        }}
    }});
    return found;
}}"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def files(demo, demo_config, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    names = [f"St Bartholomew's Teaching Hospital Foundation Trust, campus {n}" for n in range(49)]
    crowded = Project(folder).load(make_stays(4, 2500, sites=[*names, "W" * 200]))
    crowded.configure(subgroups=["sex"]).run()
    end = demo[1].as_of.date()
    pages = {
        "demo": render_report(*demo),
        "shareable": render_report(*demo, shareable=True),
        "review": monitor.review(demo_config, start=end - timedelta(weeks=20), end=end).attrs[
            "html"
        ],
        "50 sites": build_report(crowded.store, crowded.config.models[0]),
    }
    for name, html in pages.items():
        (folder / f"{name}.html").write_text(html, encoding="utf-8")
    return {name: (folder / f"{name}.html").as_uri() for name in pages}


@pytest.mark.parametrize("name", ["demo", "50 sites", "shareable", "review"])
def test_it_fits_every_screen_in_a_wide_font_and_asks_for_nothing_else(browser, files, name):
    with open_tab(browser) as tab:
        tab.page.goto(files[name])
        tab.page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
        tab.page.add_style_tag(content="body { font-family: 'DejaVu Sans' }")
        assert not re.search(r"[−+-]0(\.0+)?(?![\d.])", tab.page.inner_text("main"))
        for viewport in (DESKTOP, TABLET, PHONE):
            tab.page.set_viewport_size(viewport)
            assert tab.sideways_scroll() == 0
            faults = [tab.page.evaluate(check) for check in (SPILLING, BROKEN, COLLIDING)]
            assert faults == [[], [], []], viewport
        assert tab.errors == []
        assert tab.requests == [files[name]]


def test_the_first_screen_needs_no_scrolling_and_no_javascript(browser, files):
    with open_tab(browser, java_script_enabled=False) as tab:
        tab.page.goto(files["demo"])
        for selector in (".verdict", ".requirements", ".tile >> nth=4", "#alerts h3 >> nth=0"):
            box = tab.page.locator(selector).bounding_box()
            assert box["y"] + box["height"] < DESKTOP["height"]
        folded = tab.page.locator("#alerts details").first
        assert not folded.locator("li").first.is_visible()
        folded.locator("summary").click()
        assert folded.locator("li").first.is_visible()


@pytest.mark.parametrize("paper", ["A4", "Letter"])
def test_the_first_printed_page_has_the_summary_and_what_to_do(browser, files, tmp_path, paper):
    with open_tab(browser) as tab:
        tab.page.goto(files["demo"])
        verdict = tab.page.locator(".verdict h2").inner_text()
        folded = tab.page.locator("#groups details summary").all_inner_texts()
        last_heading = tab.page.locator("#method h3").inner_text()
        last_step = tab.page.locator("#advice li").last.text_content()
        evidence = tab.page.locator("#alerts .evidence li").first.text_content()
        tab.page.pdf(path=tmp_path / "report.pdf", format=paper)
    command = [program("pdftotext"), tmp_path / "report.pdf", "-"]
    pages = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split("\f")
    assert verdict in " ".join(pages[0].split())
    assert last_step[-30:] in " ".join(pages[0].split())
    assert evidence[:50] in " ".join(pages[1].split())
    assert last_heading in "".join(pages[-3:])
    printed = " ".join(" ".join(pages).split())
    assert all(title in printed for title in folded)
    assert printed.count("Gap in recall") >= 2  # the second table is folded on a screen
    assert len(pages) <= 16
