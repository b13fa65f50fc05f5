import csv
import re
from html.parser import HTMLParser

import pytest

import refold_client
from browser import browse
from studies import small_cohort, write_study

MARKUP = "<script>document.title='ran'</script><img src=x> $a_$"
FORMULA = "=HYPERLINK(1)"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.sources, self.text = [], [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.sources += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    frame = small_cohort(columns=2000).rename(columns={"x0": MARKUP, "x1": FORMULA})
    frame.loc[0, "case"], frame.loc[1, ["case", "event"]] = FORMULA, ["<b>1</b>", None]
    study = write_study(folder, frame, model="repeats = 2\nbootstraps = 50\ninner_folds = 3")
    return refold_client.run(study, store=folder / "store", quiet=True)


def test_the_page_opens_with_the_answer_and_keeps_users_text_as_text(job):
    page = Page(browse(job.report.as_uri()))
    opening = page.text[page.text.index("Refold report") :][:1000]
    assert "59 cases were used; 1 more had no outcome" in opening
    assert re.search(r"AUC 0\.\d\d \(95% interval", opening)
    assert MARKUP in page.text
    assert "<b>1</b>" in page.text
    assert not {"script", "img", "b", "link"} & set(page.tags)
    assert page.tags.count("svg") >= 3
    assert page.tags.count("tr") < 200
    assert "random seed 0" in page.text


def test_every_link_leads_into_the_jobs_folder(job):
    files = [link for link in Page(job.report.read_text()).sources if not link.startswith("#")]
    assert {link.rpartition(".")[2] for link in files} == {"svg", "png", "csv"}
    assert all((job.path / link).is_file() for link in files)


def test_the_page_prints_on_a_few_sheets(job, tmp_path):
    browse(job.report.as_uri(), f"--print-to-pdf={tmp_path}/report.pdf")
    assert 1 <= len(re.findall(rb"/Type /Page\b", (tmp_path / "report.pdf").read_bytes())) <= 8


def test_no_cell_is_a_formula_in_a_spreadsheet(job):
    for file in job.path.glob("[afp]*/**/*.csv"):
        with file.open(newline="") as text:
            assert not any(cell.startswith("=") for row in csv.reader(text) for cell in row)
    assert job.table("predictions").id[0] == FORMULA
    assert FORMULA in job.table("values")
