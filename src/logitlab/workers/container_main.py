"""The program in a container: an ordinary worker, behind standard input and output."""

import os
import queue
import threading
from multiprocessing.connection import Connection
from typing import Any

from logitlab.errors import LogitlabError
from logitlab.model.results import Outcome
from logitlab.sandbox.users import take_over_container
from logitlab.workers import launcher
from logitlab.workers.local import Worker


def _listen(requests: "queue.SimpleQueue[Any]") -> None:
    """This is the container's first process, so all others end with it."""
    try:
        incoming = Connection(0, writable=False)
        while True:
            requests.put(incoming.recv())
    finally:
        os._exit(0)


def main() -> None:
    take_over_container()
    launcher.start()
    replies, requests = Connection(1, readable=False), queue.SimpleQueue[Any]()
    threading.Thread(target=_listen, args=(requests,), daemon=True).start()
    assignment, core = requests.get()
    try:
        worker = Worker(assignment, core if core in os.sched_getaffinity(0) else None)
        while True:
            replies.send(worker.grade(*requests.get()))
    except LogitlabError as error:
        replies.send(Outcome(refusal=str(error)))
        threading.Event().wait()


if __name__ == "__main__":
    main()
