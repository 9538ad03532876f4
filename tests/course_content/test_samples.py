"""Every sample answer gets the score and the diagnosis that its entry states."""

import functools
import re
import tomllib
from collections import Counter

import pytest
from support import ASSIGNMENTS, ROOT, scores, total

from logitlab.authoring.samples import Catalogue, Sample

ENTRIES = [
    pytest.param(name, cell, index, id=f"{name}-{cell}-{entry['style']}")
    for name in ASSIGNMENTS
    for cell, entries in tomllib.loads((ROOT / "checks" / name / "samples.toml").read_text())[
        "answers"
    ].items()
    for index, entry in enumerate(entries)
]


@functools.cache
def catalogue(bench):
    return Catalogue(bench.course.root, bench.assignment)


def verdict(bench, answer):
    outcome = bench.answer({answer.cell: answer.source})
    earned = scores(outcome)
    lost = {
        s.grade_id for s in bench.template.scored if s.is_test and earned[s.grade_id] < s.points
    }
    return lost, {f.mistake for f in outcome.notebooks[0].remarks.findings}, outcome


@pytest.mark.parametrize(("name", "cell", "index"), ENTRIES)
def test_sample(kit, name, cell, index):
    answer = catalogue(kit(name)).answers[cell][index]
    lost, mistakes, outcome = verdict(kit(name), answer)
    assert (lost, mistakes) == (set(answer.loses), {answer.mistake} - {None})
    assert total(outcome) == Sample("", [answer]).deserves(kit(name).assignment)
    graded = outcome.notebooks[0]
    if answer.mistake is None:
        outputs = [o for c in graded.notebook["cells"] for o in c.get("outputs", [])]
        assert [o["traceback"] for o in outputs if o["output_type"] == "error"] == []
        assert not re.search("The fit .*failed", "".join(o.get("text", "") for o in outputs))
    for finding in graded.remarks.findings:
        assert "expected:" in finding.example


@pytest.mark.parametrize("name", ASSIGNMENTS)
def test_a_blank_answer_costs_only_its_own_points(kit, name):
    samples = catalogue(kit(name))
    for cell in samples.answers:
        blank = samples.unanswered(cell)
        assert verdict(kit(name), blank)[:2] == (set(blank.loses), {"not answered"})


@pytest.mark.parametrize("name", ASSIGNMENTS)
def test_each_answer_has_three_right_styles(kit, name):
    for answers in catalogue(kit(name)).answers.values():
        assert sum(answer.mistake is None for answer in answers) >= 3


def test_each_ps1_mistake_is_written_in_two_ways(kit):
    everything = [a for answers in catalogue(kit("ps1")).answers.values() for a in answers]
    common = {"nothing returned", "typed-in value", "fixed size", "misspelt name"}
    common |= {"changes its argument"}
    ways = Counter(
        a.mistake if a.mistake in common else (a.cell, a.mistake) for a in everything if a.mistake
    )
    assert min(ways.values()) >= 2


@pytest.mark.parametrize("name", ASSIGNMENTS)
def test_a_mixed_class_gets_what_it_deserves(kit, name):
    bench = kit(name)
    samples = list(catalogue(bench).make_class(20, seed=5))
    assert len({content for s in samples for content in s.files.values()}) == 20
    for sample in samples:
        earned = total(bench.grade(sample.files))
        assert earned == sample.deserves(bench.assignment), [a.style for a in sample.answers]
