import os
import signal
from contextlib import ExitStack

import pytest
from support import RIGHT, filled_in, free_port, serving, wait_until

from logitlab.course.grade import grade
from logitlab.course.source import load_assignment
from logitlab.errors import LogitlabError
from logitlab.grading import cluster
from logitlab.sandbox import policy


def test_a_cluster_gives_the_local_scores_even_when_a_worker_dies(room, tmp_path, monkeypatch):
    assignment = load_assignment(room.course, "a1")
    peek = f"open({str(room.root / 'nbgrader_config.py')!r})\n"
    for number in range(24):
        slow = f"def double(x):\n    __import__('time').sleep(0.05)\n    return {number % 3} * x"
        mean = (
            f"def mean(values):\n    {peek}    return values.mean()"
            if number == 7
            else RIGHT["mean"]
        )
        room.submit(f"s{number:02}", filled_in(assignment, {"double": slow, "mean": mean}))
    grade(room.course, "a1")
    local = room.auto_scores()
    assert (local["s07"]["mean-hidden"], local["s08"]["mean-hidden"]) == (0, 6)

    address = f"tcp://127.0.0.1:{free_port()}"
    (elsewhere := tmp_path / "elsewhere").mkdir()
    monkeypatch.setenv("TMPDIR", str(elsewhere))
    quiet = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    logs = [tmp_path / f"{name}.log" for name in ("scheduler", "one", "two")]
    with ExitStack() as stack:
        stack.enter_context(
            serving(elsewhere, "dask", "scheduler", "--host", address, *quiet, log=logs[0])
        )
        worker = [
            "dask",
            "worker",
            address,
            "--host",
            "127.0.0.1",
            "--nthreads",
            "1",
            "--no-nanny",
            *quiet,
        ]
        workers = [stack.enter_context(serving(elsewhere, *worker, log=log)) for log in logs[1:]]
        wait_until(lambda: all("Registered to" in log.read_text() for log in logs[1:]))

        def kill_one(done, total):
            if done == 6:
                os.kill(workers[0].pid, signal.SIGKILL)

        for progress in (lambda done, total: None, kill_one):
            (room.root / "gradebook.db").unlink()
            grade(room.course, "a1", cluster=address, progress=progress)
            assert room.auto_scores() == local
        assert workers[0].poll() == -signal.SIGKILL

        monkeypatch.setattr(cluster, "version", lambda name: "0.0")
        with pytest.raises(LogitlabError, match=r"it has numpy \S+, not 0\.0"):
            grade(room.course, "a1", cluster=address, force=True)


def test_a_worker_with_no_sandbox_objects(monkeypatch):
    monkeypatch.setattr(policy, "missing", lambda: "no Landlock")
    assert "no sandbox" in cluster.objection(cluster.environment(), needs_sandbox=True)


def test_a_remote_cluster_needs_tls(room, monkeypatch):
    monkeypatch.setattr("distributed.Client", lambda *_, **__: pytest.fail("it tried to connect"))
    with pytest.raises(LogitlabError, match="unencrypted"):
        cluster.ClusterPool(load_assignment(room.course, "a1"), "tcp://scheduler.invalid:8786")
