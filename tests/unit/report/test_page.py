from typing import get_args

import pytest

from refold_tasks.report.bibliography import WORKS, cite
from refold_tasks.report.blocks import Table, Topic
from refold_tasks.report.checklist_items import CLEAR, TRIPOD_AI
from refold_tasks.report.checklists import checklists
from refold_tasks.report.numbers import shown, with_interval
from refold_tasks.report.opening import Flow, Opening
from refold_tasks.report.references import References
from refold_tasks.report.terms import Terms
from refold_tasks.report.views import MOST_CELLS, MOST_ROWS, table_view


def test_zero_has_no_sign():
    assert shown(-0.0) == "0"
    assert "-" not in with_interval(-0.001, -0.004, 0.1)


@pytest.mark.parametrize(("columns", "held"), [(1, MOST_ROWS), (100, MOST_CELLS // 100)])
def test_a_huge_table_is_bounded_and_counts_the_rest(columns, held):
    view = table_view(Table("", {str(at): range(held + 7) for at in range(columns)}))
    assert (len(view["rows"]), len(view["further"]), view["beyond"]) == (25, held - 25, 7)


def test_a_long_cell_says_where_the_whole_is():
    view = table_view(Table("", {"message": ["x" * 400, "x" * 401]}, "problems.csv"))
    assert view["rows"][0] == ["x" * 400]
    assert view["rows"][1][0].endswith("x… (cut short; all of it is in problems.csv)")


def test_works_are_numbered_as_they_are_first_cited_and_the_rest_stays_text():
    references = References()
    text = references.linked(f"<b>{cite('tripod_ai')} \ue000none\ue001")
    assert text == '&lt;b&gt;\xa0[<a href="#reference-1">1</a>] \ue000none\ue001'
    assert references.plain(f"Both{cite('clear', 'tripod_ai')}.") == "Both\xa0[1, 2]."
    assert references.works() == [WORKS["tripod_ai"], WORKS["clear"]]


def test_terms_are_whole_words_and_are_new_once():
    terms = Terms({"wall": "A.", "wall area": "B.", "mmal": "C."})
    used = terms.used_in(["Two wall areas", "of a mammal"])
    assert [tuple(term) for term in used] == [("wall area", "B.", "wall areas", True)]
    assert [term.is_new for term in terms.used_in(["wall, wall area"])] == [True, False]


def test_the_checklists_have_every_item_and_use_every_topic():
    assert [item.number for item in CLEAR] == [str(number) for number in range(1, 59)]
    assert {int(item.number.rstrip("abcdefg")) for item in TRIPOD_AI} == set(range(1, 28))
    used = {topic for item in (*CLEAR, *TRIPOD_AI) for topic in item.topics}
    assert used == {*get_args(Topic), "flow", "outcome", "software", "not_radiomics"}


def test_clear_is_for_radiomics_and_a_shared_fact_is_said_once():
    def filled(**facts):
        sections = [{"name": name, "facts": facts} for name in ("t1", "t2")]
        opening = Opening("", "", [], Flow(9, {}, "cases"))
        found = checklists(opening, sections, "", References())
        return {anchor: blocks[1]["table"]["rows"] for anchor, _, blocks in found}

    assert filled() == {}
    assert list(filled(performance="AUC 0.7.")) == ["tripod"]
    rows = filled(discretisation="32 bins.")["clear"]
    assert rows[22][2:] == ["t1 and t2: 32 bins.", ""]
    assert filled(discretisation="32 bins.", predictors="Textures.")["clear"][16][2] == ""
    assert rows[23][2:] == ["", "All of it, if it applies."]
