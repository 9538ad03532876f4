import os
import shutil
import signal
import threading
from contextlib import ExitStack, closing, contextmanager

import dask
import distributed  # noqa: F401  It loads the default settings.
import pytest
from support import RIGHT, filled_in, free_port, serving, wait_until

from logitlab.commands.grade import grade
from logitlab.course.source import load_assignment
from logitlab.errors import LogitlabError
from logitlab.sandbox import policy
from logitlab.workers import cluster


@contextmanager
def dask_cluster(tmp_path, size):
    """Yields the address, the scheduler's process and the workers'."""
    address = f"tcp://127.0.0.1:{free_port()}"
    (elsewhere := tmp_path / "elsewhere").mkdir()
    quiet = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    logs = [tmp_path / f"{number}.log" for number in range(size + 1)]
    scheduler = ["dask", "scheduler", "--host", address, *quiet]
    worker = ["dask", "worker", address, "--host", "127.0.0.1", "--nthreads", "1", "--no-nanny"]
    with ExitStack() as stack:
        stack.enter_context(pytest.MonkeyPatch.context()).setenv("TMPDIR", str(elsewhere))
        first = stack.enter_context(serving(elsewhere, *scheduler, log=logs[0]))
        rest = [
            stack.enter_context(serving(elsewhere, *worker, *quiet, log=n, env=os.environ))
            for n in logs[1:]
        ]
        wait_until(lambda: all("Registered to" in log.read_text() for log in logs[1:]))
        yield address, first, rest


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

    with dask_cluster(tmp_path, 2) as (address, _, workers):

        def kill_one(done, total):
            if done == 6:
                os.kill(workers[0].pid, signal.SIGKILL)

        for progress in (lambda done, total: None, kill_one):
            (room.root / "gradebook.db").unlink()
            shutil.rmtree(room.root / "autograded")
            grade(room.course, "a1", cluster=address, progress=progress)
            assert room.auto_scores() == local
        assert workers[0].poll() == -signal.SIGKILL

        for _ in range(4):  # A batch that is cut short must leave nothing waiting on it.
            with closing(cluster.ClusterPool(assignment, address)) as pool:
                jobs = [pool.submit(assignment.key) for _ in range(12)]
                assert not jobs[0].result(timeout=30).problem

        with monkeypatch.context() as patch:
            patch.setattr(cluster, "version", lambda name: "0.0")
            with pytest.raises(LogitlabError, match=r"it has numpy \S+, not 0\.0"):
                grade(room.course, "a1", cluster=address, force=True)

        monkeypatch.setattr(cluster, "_FAREWELL_SECONDS", 0.2)
        ending = threading.Thread(target=cluster.ClusterPool(assignment, address).close)
        os.kill(workers[1].pid, signal.SIGSTOP)
        ending.start()
        ending.join(30)
        assert not ending.is_alive()


def test_a_worker_with_no_sandbox_objects(monkeypatch):
    monkeypatch.setattr(policy, "missing", lambda: "no Landlock")
    assert "no sandbox" in cluster.objection(cluster.environment(), needs_sandbox=True)


def test_a_remote_cluster_needs_tls(room, monkeypatch):
    monkeypatch.setattr("distributed.Client", lambda *_, **__: pytest.fail("it tried to connect"))
    with pytest.raises(LogitlabError, match="unencrypted"):
        cluster.ClusterPool(load_assignment(room.course, "a1"), "tcp://scheduler.invalid:8786")


@pytest.mark.parametrize(("victim", "cause"), [(0, "stopped answering"), (1, "its last worker")])
def test_a_cluster_that_dies_says_so(room, tmp_path, monkeypatch, victim, cause):
    monkeypatch.setattr(cluster, "_PATIENCE_SECONDS", 1)
    for number in range(20):  # More than are sent before the first is saved.
        room.hand_in(f"s{number:02}", RIGHT)
    with dask_cluster(tmp_path, 1) as (address, scheduler, workers):

        def kill(done, total):
            if done == 2:
                [scheduler, *workers][victim].kill()

        with pytest.raises(LogitlabError, match=f"{cause}.*saved so far is kept"):
            grade(room.course, "a1", cluster=address, progress=kill)
    assert 2 <= len(room.totals()) < 20
    assert [standing.score for standing in room.grade().standings.values()] == [10] * 20


@pytest.mark.parametrize("cause", ["has been given none", "cannot be used"])
def test_tls_without_a_certificate_is_a_plain_error(room, monkeypatch, cause):
    monkeypatch.setattr("distributed.Client", lambda *_, **__: pytest.fail("it tried to connect"))
    gone = {f"distributed.comm.tls.{key}": "gone.pem" for key in ("ca-file", "client.cert")}
    assignment = load_assignment(room.course, "a1")
    with (
        dask.config.set(gone if "used" in cause else {}),
        pytest.raises(LogitlabError, match=cause),
    ):
        cluster.ClusterPool(assignment, "tls://127.0.0.1:1")
