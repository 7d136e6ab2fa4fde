"""The built book's Python, in Chromium, gives each answer the verdict that PyTorch does."""

import pytest

from annotated_transformer.exercises import EXERCISES
from tests.book.answering import MASKING, RIGHT, check
from tests.book.browsing import DISK, HTML, serve, visit
from tests.page.cases import every_case, real_verdict

pytestmark = pytest.mark.site

NOTE_THE_WORKER = """window.Worker = class extends Worker {
    constructor(...details) { super(...details); window.python = this; }
}"""
# Straight to the page's own worker: there are too many answers to type. It returns at once.
ASK = """(cells) => {
    const replies = [];
    window.replies = new Promise((resolve, reject) => {
        python.onmessage = ({ data }) => {
            if (data.crash) reject(data.crash);
            if (data.reply && replies.push(data.reply) === cells.length) resolve(replies);
        };
    });
    for (const cell of cells) python.postMessage({ job: "verdict", imports: "", cells: [cell] });
}"""


@pytest.mark.parametrize("from_disk", [True, False])
def test_each_answer_gets_the_verdict_that_pytorch_gives(browser, from_disk):
    # Both places load the same bytes. Each has every solution, and they share out the rest.
    cases = [
        case
        for i, case in enumerate(every_case())
        if case.id.endswith(": solution") or i % 2 == from_disk
    ]
    with (
        serve(HTML) as site,
        visit(browser, DISK if from_disk else site, MASKING) as (page, faults),
    ):
        page.evaluate(f"() => {{ {NOTE_THE_WORKER} }}")
        assert check(page, "causal_mask", RIGHT)[0] == "passed"
        page.evaluate(ASK, [{"name": case.name, "code": case.source} for case in cases])
        expected = [real_verdict(case) for case in cases]  # meanwhile
        replies = page.evaluate("replies")
        assert faults == []

    differing = [
        f"{case.id}\n  PyTorch: {real.message}\n  page: {reply}"
        for case, real, reply in zip(cases, expected, replies, strict=True)
        if not agree(real, reply)
    ]
    assert not differing, "\n".join(differing)
    assert sum(reply["status"] == "passed" for reply in replies) > len(EXERCISES)


def agree(real, reply):
    """The same status and the same diagnoses. The random inputs that are shown may differ."""
    return (reply["status"], tuple(reply.get("diagnoses", ()))) == (real.status, real.diagnoses)
