from support import ROOT

from logitlab.commands.mutate import mutate
from logitlab.course.folder import Course


def test_every_mutant_of_ps1_that_behaves_differently_loses_points():
    verdict = mutate(Course.find(ROOT), "ps1")
    assert verdict.total >= 150
    assert (verdict.survivors, verdict.stale, verdict.without_example) == ([], [], [])
    assert len(verdict.unseen) <= 0.05 * verdict.total
