"""The same workers as on this machine, started inside the workers of a Dask cluster."""

import contextlib
import platform
import queue
import uuid
from concurrent.futures import Future
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import logitlab
from logitlab.errors import LogitlabError
from logitlab.files import digest
from logitlab.grading.workers import Files, Worker
from logitlab.model.assignment import Assignment
from logitlab.model.results import Outcome
from logitlab.sandbox import policy

_LIBRARIES = ("numpy", "scipy", "matplotlib", "ipython")
_LOOPBACK = ("localhost", "127.0.0.1", "::1")

# On a Dask worker: the helper processes of each batch that are not busy.
_idle: dict[str, queue.SimpleQueue[Worker]] = {}


def environment() -> dict[str, str]:
    """Whatever must be the same on two machines for them to give the same grades."""
    package = Path(logitlab.__file__).parent
    sources = [
        p for p in sorted(package.rglob("*.py")) if "starter" not in p.relative_to(package).parts
    ]
    return {
        "Python": ".".join(platform.python_version_tuple()[:2]),
        "logitlab": f"{version('logitlab')} ({digest(*(p.read_bytes() for p in sources))[:8]})",
        **{name: version(name) for name in _LIBRARIES},
    }


def objection(wanted: dict[str, str], needs_sandbox: bool) -> str:
    """Why this machine must not grade, or ""."""
    if needs_sandbox and (reason := policy.missing()):
        return f"it has no sandbox ({reason})"
    here = environment()
    return ", ".join(f"it has {n} {here[n]}, not {v}" for n, v in wanted.items() if here[n] != v)


def _grade(batch: str, assignment: Assignment, wanted: dict[str, str], files: Files) -> Outcome:
    idle = _idle.setdefault(batch, queue.SimpleQueue())
    try:
        worker = idle.get_nowait()
    except queue.Empty:
        if reason := objection(wanted, assignment.limits.sandbox):  # It joined after the check.
            raise LogitlabError(f"A worker was refused: {reason}.") from None
        worker = Worker(assignment)
    try:
        return worker.grade(files)
    finally:
        idle.put(worker)
        if batch not in _idle:
            worker.close()


def _finish(batch: str) -> None:
    idle = _idle.pop(batch, None)
    while idle and not idle.empty():
        idle.get().close()


def _itself(assignment: Assignment) -> Assignment:
    return assignment


class ClusterPool:
    """Sends each submission's bytes to a worker, which need share no disk with this machine."""

    def __init__(self, assignment: Assignment, address: str) -> None:
        self._client = _connect(address)
        self._wanted, self._batch = environment(), uuid.uuid4().hex
        try:
            self.size = self._check_workers(address, assignment)
        except BaseException:
            self._client.close()
            raise
        # As a task rather than scattered data, it is sent again if the workers holding it die.
        self._assignment = self._client.submit(_itself, assignment, key=f"assignment-{self._batch}")

    def _check_workers(self, address: str, assignment: Assignment) -> int:
        try:
            self._client.wait_for_workers(1, timeout=30)
            answers = self._client.run(objection, self._wanted, assignment.limits.sandbox)
        except TimeoutError:
            raise LogitlabError(f"The scheduler at {address} has no workers.") from None
        except Exception as error:
            raise LogitlabError(f"A worker could not run logitlab: {error}") from error
        if refused := [f"{worker}: {reason}" for worker, reason in answers.items() if reason]:
            heading = "Nothing was graded. Mend or stop these workers:"
            raise LogitlabError("\n".join([heading, *refused]))
        return int(sum(self._client.nthreads().values()))

    def submit(self, files: Files) -> Future[Outcome]:
        result: Future[Outcome] = Future()

        def deliver(task: Any) -> None:
            try:
                result.set_result(task.result())
            except LogitlabError as error:
                result.set_exception(error)
            except BaseException as error:
                problem = f"the cluster failed ({type(error).__name__})"
                result.set_result(Outcome(problem=problem, our_fault=True))

        arguments = self._batch, self._assignment, self._wanted, files
        self._client.submit(_grade, *arguments, pure=False).add_done_callback(deliver)
        return result

    def close(self) -> None:
        with contextlib.suppress(Exception):
            self._client.run(_finish, self._batch, on_error="ignore")
        self._client.close()


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise LogitlabError(
            '--cluster needs Dask: pip install ".[cluster]" in logitlab\'s folder.'
        ) from None
    parts = urlsplit(address if "://" in address else f"tcp://{address}")
    if parts.scheme != "tls" and parts.hostname not in _LOOPBACK:
        raise LogitlabError(
            f"{address} would carry the key and students' work over the network unencrypted. "
            "Use a tls:// address, or a tunnel to localhost."
        )
    try:
        return Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise LogitlabError(f"No Dask scheduler could be reached at {address}: {error}") from error
