"""The benchmarks' arms are kept apart, and their rates are worked out rightly."""

import os
import time

from benchmarks import training_speed
from benchmarks.isolation import in_turns


def visits():
    for count in range(100):
        yield count, os.getpid(), time.time_ns()


def test_arms_alternate_and_each_keeps_a_process_of_its_own():
    results = in_turns({"a": visits, "b": visits}, turns=3)
    order = sorted((when, name, count) for name in results for count, _, when in results[name])
    assert [f"{name}{count}" for _, name, count in order] == ["a0", "b0", "a1", "b1", "a2", "b2"]
    (a,), (b,) = ({process for _, process, _ in results[name]} for name in "ab")
    assert len({a, b, os.getpid()}) == 3


def test_a_rate_leaves_out_the_first_25_steps_and_weighs_turns_by_their_time(monkeypatch):
    def measured(arms, turns):
        return {"arm": ([(1, 100.0)] * 5 + [(30, 1.0), (30, 3.0)] * 50)[:turns]}

    monkeypatch.setattr(training_speed, "in_turns", measured)
    assert training_speed.race(None, {"arm": ()}) == {"arm": 15.0}
