"""The same workers as on this machine, started inside the workers of a Dask cluster."""

import asyncio
import contextlib
import logging
import platform
import queue
import threading
import time
import uuid
from concurrent.futures import CancelledError, Future
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import logitlab
from logitlab.errors import LogitlabError
from logitlab.files import digest
from logitlab.model.assignment import Assignment
from logitlab.model.results import Outcome
from logitlab.sandbox import policy
from logitlab.workers.local import Files, Worker

_LIBRARIES = ("numpy", "scipy", "matplotlib", "ipython")
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_PATIENCE_SECONDS = 15
_FAREWELL_SECONDS = 5
_KEPT = "Every grade saved so far is kept. Fix the cluster and run the command again."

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


def _end_batch(batch: str) -> None:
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
        self._waiting: set[Future[Outcome]] = set()
        self._lock, self._closed, self._failure = threading.Lock(), threading.Event(), ""
        threading.Thread(target=self._watch, args=(address,), daemon=True).start()
        # As a task rather than scattered data, it is sent again if the workers holding it die.
        self._assignment = self._client.submit(_itself, assignment, key=f"assignment-{self._batch}")

    def _check_workers(self, address: str, assignment: Assignment) -> int:
        try:
            self._client.wait_for_workers(1, timeout=30)
        except OSError:
            raise LogitlabError(f"The scheduler at {address} has no workers.") from None
        try:
            answers = self._on_each_worker(60, objection, self._wanted, assignment.limits.sandbox)
        except TimeoutError:
            raise LogitlabError("A worker has not answered for a minute. Stop it.") from None
        except Exception as error:
            raise LogitlabError(f"A worker could not run logitlab: {error}") from error
        if refused := [f"{worker}: {reason}" for worker, reason in answers.items() if reason]:
            heading = "Nothing was graded. Fix or stop these workers:"
            raise LogitlabError("\n".join([heading, *refused]))
        return int(sum(self._client.nthreads().values()))

    def _on_each_worker(self, seconds: float, *call: Any) -> Any:
        """By itself, Dask would wait for as long as one of them is silent."""
        return self._client.sync(self._client.run, *call, callback_timeout=seconds)

    def _watch(self, address: str) -> None:
        """Dask would wait for ever for a worker to come, or for its scheduler to come back."""
        last_seen = time.monotonic()
        while not self._closed.wait(1):
            try:
                has_workers = self._client.sync(self._client.scheduler.ncores, callback_timeout=30)
            except Exception:
                return self._fail(f"The scheduler at {address} has stopped answering.")
            if has_workers:
                last_seen = time.monotonic()
            elif time.monotonic() - last_seen > _PATIENCE_SECONDS:
                return self._fail(f"The scheduler at {address} has lost its last worker.")

    def _fail(self, cause: str) -> None:
        self._failure = self._failure or f"{cause} {_KEPT}"
        for result in list(self._waiting):
            self._finish(result, LogitlabError(self._failure))

    def _finish(self, result: Future[Outcome], ending: Outcome | LogitlabError) -> None:
        with self._lock:
            if result not in self._waiting:
                return
            self._waiting.remove(result)
        if isinstance(ending, Outcome):
            result.set_result(ending)
        else:
            result.set_exception(ending)

    async def _deliver(self, task: Any, result: Future[Outcome]) -> None:
        """On the client's loop. A thread that waited for that as it closed would wait for ever."""
        try:
            self._finish(result, await task)
        except LogitlabError as error:
            self._finish(result, error)
        except (CancelledError, asyncio.CancelledError, OSError):
            self._fail("The scheduler has stopped answering.")
        except BaseException as error:
            problem = f"the cluster failed ({type(error).__name__})"
            self._finish(result, Outcome(problem=problem, our_fault=True))

    def submit(self, files: Files) -> Future[Outcome]:
        result: Future[Outcome] = Future()
        self._waiting.add(result)
        arguments = self._batch, self._assignment, self._wanted, files
        try:
            task = self._client.submit(_grade, *arguments, pure=False)
            self._client.loop.add_callback(self._deliver, task, result)
        except Exception:
            self._fail("The scheduler has stopped answering.")
        if self._failure:
            raise LogitlabError(self._failure)
        return result

    def close(self) -> None:
        self._closed.set()
        with contextlib.suppress(Exception):
            if not self._failure:
                self._on_each_worker(_FAREWELL_SECONDS, _end_batch, self._batch)
        with contextlib.suppress(Exception):
            self._client.close(timeout=5)


def _connect(address: str) -> Any:
    try:
        from distributed import Client, Security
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
        security = Security().get_connection_args("client")
    except (OSError, ValueError) as error:
        raise LogitlabError(f"Dask's TLS certificate or key cannot be used: {error}") from error
    if parts.scheme == "tls" and security["ssl_context"] is None:
        raise LogitlabError(
            f"{address} needs a certificate, and Dask has been given none. Set the "
            "DASK_DISTRIBUTED__COMM__TLS variables, as docs/cluster.md shows."
        )
    for name in ("distributed", "distributed.client"):  # They log tracebacks; we say why.
        logging.getLogger(name).setLevel(logging.CRITICAL)
    try:
        return Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise LogitlabError(f"No Dask scheduler could be reached at {address}: {error}") from error
