"""The built book's Python, in Chromium, gives each answer the verdict that PyTorch does."""

from contextlib import ExitStack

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


def test_each_answer_gets_the_verdict_that_pytorch_gives(browser):
    # Both places load the same bytes. Each has every solution, and they share out the rest.
    solutions = [case for case in every_case() if case.id.endswith(": solution")]
    others = [case for case in every_case() if case not in solutions]
    assert len(solutions) == len(EXERCISES) < len(others)
    with ExitStack() as stack:
        asked = []
        for i, site in enumerate([DISK, stack.enter_context(serve(HTML))]):
            page, faults = stack.enter_context(visit(browser, site, MASKING))
            page.evaluate(f"() => {{ {NOTE_THE_WORKER} }}")
            assert check(page, "causal_mask", RIGHT)[0] == "passed"
            cases = solutions + others[i::2]
            page.evaluate(ASK, [{"name": case.name, "code": case.source} for case in cases])
            asked.append((page, faults, cases))
        real = {case: real_verdict(case) for case in every_case()}  # while both pages work
        assert all(real[case].passed for case in solutions)

        differing = []
        for page, faults, cases in asked:
            for case, reply in zip(cases, page.evaluate("replies"), strict=True):
                if not agree(real[case], reply):
                    differing.append(f"{case.id}\n  PyTorch: {real[case]}\n  page: {reply}")
            assert faults == []
    assert not differing, "\n".join(differing)


def agree(real, reply):
    """The same status and the same diagnoses. The random inputs that are shown may differ."""
    return (reply["status"], tuple(reply.get("diagnoses", ()))) == (real.status, real.diagnoses)
