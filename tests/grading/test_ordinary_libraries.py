"""Code that ordinary courses use works in the sandbox, or `build` says what to do about it."""

import errno
import importlib.util
import os
import socket
from contextlib import closing

import pytest
from support import cell, free_port, run, solution, total

from logitlab.commands.build import build
from logitlab.course.source import load_assignment
from logitlab.errors import LogitlabError
from logitlab.model.limits import Limits
from logitlab.sandbox import forking
from logitlab.sandbox.fork_server import ForkServer
from logitlab.workers import launcher
from logitlab.workers.local import Worker


def write_assignment(room, given):
    """The given cell has to set `size` to 3."""
    answer = cell(solution("f()", "return size"), "f", "answer")
    room.write_source([cell(given, "given"), answer, cell("assert f() == 3", "t", "test", 1)])


def advice_for(room, given):
    write_assignment(room, given)
    with pytest.raises(LogitlabError) as refusal:
        build(room.course, "a1")
    return str(refusal.value)


def assert_builds_and_grades(room, given):
    write_assignment(room, given)
    assert build(room.course, "a1").warnings == []
    room.hand_in("a", {"f": "def f():\n    return size"})
    standing = room.grade().standings["a"]
    assert (standing.score, standing.is_final) == (1, True)


POOLS = {
    "dummy": "from multiprocessing.dummy import Pool\nwith Pool(16) as pool:\n"
    "    numbers = pool.map(abs, [x, -x] * 50)[:2]",
    "default size": "from multiprocessing.pool import ThreadPool\npool = ThreadPool()\n"
    "job = pool.starmap_async(max, [(x, 0), (0, x)])\npool.close()\npool.join()\n"
    "numbers = job.get()",
    "initializer": "from multiprocessing.pool import ThreadPool\nnumbers = []\n"
    "pool = ThreadPool(processes=2, initializer=numbers.append, initargs=[x])\n"
    "pool.close()\npool.join()",
}


@pytest.mark.parametrize("code", POOLS.values(), ids=POOLS)
def test_an_answer_may_use_a_pool_of_threads(small, code):
    body = code.replace("\n", "\n    ")
    outcome = small.answer({"double": f"def double(x):\n    {body}\n    return sum(numbers)"})
    assert (total(outcome), outcome.notebooks[0].remarks.doubts) == (10, {})


def test_waiting_for_a_busy_thread_is_not_idling(room, bench_for):
    room.configure("c.Logitlab.idle_seconds = 0.25\nc.Logitlab.cpu_seconds = 5")
    code = """import time
from multiprocessing.dummy import Pool
def work(seconds):
    start = time.thread_time()
    while time.thread_time() < start + seconds:
        pass
    return 2
(factor,) = Pool(1).map(work, [1])
def double(x):
    return factor * x"""
    assert total(bench_for(room).answer({"double": code})) == 10


def test_a_given_cell_may_use_a_pool_of_threads(room):
    assert_builds_and_grades(
        room, "from multiprocessing.dummy import Pool\nsize = sum(Pool(2).map(abs, [1, -2]))"
    )


LOADERS = """
import random
import numpy as np
import torch
from torch.utils.data import DataLoader, Dataset, IterableDataset, get_worker_info

class Noisy(Dataset):
    def __len__(self):
        return 11
    def __getitem__(self, n):
        return torch.tensor([n, random.random(), np.random.rand(), torch.rand(1).item()])

class Stream(IterableDataset):
    start = 0
    def __iter__(self):
        return iter(range(self.start, 9))

def share_out(number):
    get_worker_info().dataset.start = 7 - 3 * number

def batches():
    torch.manual_seed(0)
    loaders = [
        DataLoader(Noisy(), 3, shuffle=True, num_workers=2),
        DataLoader(Noisy(), 2, True, num_workers=3, persistent_workers=True, drop_last=True),
        DataLoader(Noisy(), None, num_workers=2, timeout=100, prefetch_factor=1),
        DataLoader(Stream(), 4, num_workers=2),
        DataLoader(Stream(), 2, num_workers=3, worker_init_fn=share_out),
    ]
    found = [[batch.tolist() for batch in loader] for loader in loaders * 2]
    return found, next(iter(loaders[0])).tolist(), torch.rand(1).item(), get_worker_info()
"""


@pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="PyTorch is not installed")
def test_a_data_loader_with_workers_gives_pytorchs_own_batches(room):
    forks = "import multiprocessing\nmultiprocessing.set_start_method('fork')"
    printed = run(room.root, "python", "-Wignore", "-c", f"{forks}{LOADERS}print(batches())")
    room.configure("c.Logitlab.cpu_seconds = 20")
    assert_builds_and_grades(room, f"{LOADERS}size = 3 * (batches() == {printed.strip()})")


@pytest.mark.parametrize(
    "download",
    [
        "urllib.request.urlretrieve(site + '/size.txt', 'size.txt')",
        "open('size.txt', 'ab').write(urllib.request.urlopen(site).read())",
    ],
)
def test_a_download_of_a_file_in_the_folder_gets_advice_that_works(room, download):
    (room.root / "source/a1/size.txt").write_text("3")
    start = f"import os, urllib.request\nsite = 'http://127.0.0.1:{free_port()}'"
    end = "size = int(open('size.txt').read())"
    advice = advice_for(room, f"{start}\n{download}\n{end}")
    assert "cell `given` downloads size.txt, but the sandbox has no network" in advice
    condition = advice.split("download it only `")[1].split("`")[0]
    assert_builds_and_grades(room, f"{start}\n{condition}:\n    {download}\n{end}")


@pytest.mark.parametrize(
    ("is_there", "phrase"), [(True, "already in the assignment's folder"), (False, "Keep a copy")]
)
def test_a_table_that_is_read_from_an_address_is_named_as_a_download(room, is_there, phrase):
    if is_there:
        (room.root / "source/a1/t.csv").write_text("3")
    address = f"http://127.0.0.1:{free_port()}/tables/t.csv"
    given = f"from urllib.request import urlopen\nsize = int(urlopen({address!r}).read())"
    assert phrase in advice_for(room, given)


@pytest.mark.parametrize(
    "read", ["os.environ['DATA_PATH']", "os.getenv('DATA_PATH')", "where.folder()"]
)
def test_an_environment_variable_gets_advice_that_works(room, tmp_path, monkeypatch, read):
    (data := tmp_path / "data").mkdir()
    (data / "size.txt").write_text("3")
    (room.root / "source/a1/where.py").write_text(
        "import os\ndef folder():\n    return os.environ['DATA_PATH']"
    )
    monkeypatch.setenv("DATA_PATH", str(data))
    monkeypatch.setenv("PRIVATE_TOKEN", "hush")
    given = f"""import os, where
assert 'PRIVATE_TOKEN' not in os.environ
folder = {read}
size = int(open(os.path.join(folder, 'size.txt')).read())"""
    advice = advice_for(room, given)
    assert "cell `given` reads the environment variable DATA_PATH" in advice
    room.configure(advice.split("Pass it with `")[1].split("`")[0].replace("...", str(data)))
    room.configure(f"c.Logitlab.readable = [{str(data)!r}]")
    assert_builds_and_grades(room, given)


def test_another_missing_key_is_not_blamed_on_the_environment(room):
    advice = advice_for(room, "import os\nos.environ.get('DEBUG')\nsize = {}['size']")
    assert "KeyError: 'size'" in advice and "environment" not in advice


def test_only_a_change_of_the_variables_puts_grades_out_of_date(marked):
    def digest_with(variables):
        marked.configure(f"c.Logitlab.environment = {variables}")
        return load_assignment(marked.course, "a1").digest

    before = load_assignment(marked.course, "a1").digest
    assert digest_with({}) == before and marked.standings()["a"].is_final
    assert digest_with({"A": "1", "B": "2"}) == digest_with({"B": "2", "A": "1"}) != before
    assert digest_with({"A": "1"}) != digest_with({"A": "2"})
    assert marked.standings()["a"].is_outdated


@pytest.mark.parametrize("variables", [{"HOME": "/"}, {"A=B": ""}, {"": ""}, {"A": "\0"}, {"A": 1}])
def test_a_variable_that_cannot_be_set_is_refused(room, variables):
    room.configure(f"c.Logitlab.environment = {variables}")
    with pytest.raises(LogitlabError, match=r"nbgrader_config\.py: .*environment"):
        room.grade()


def test_as_on_a_mac_no_empty_list_of_descriptors_is_sent(tmp_path, monkeypatch):
    send = socket.send_fds

    def strict_send(connection, buffers, descriptors):
        if not descriptors:
            raise OSError(errno.EINVAL, os.strerror(errno.EINVAL))
        return send(connection, buffers, descriptors)

    def serve(control):
        forking.serve(control, lambda modules: None, lambda channel, _: channel.send(b"hi", b""))

    monkeypatch.setattr(socket, "send_fds", strict_send)
    with closing(ForkServer(tmp_path, serve, [])) as server:
        server.configure(Limits(sandbox=False))
        child = server.spawn(tmp_path / "scratch", {})
        assert child.channel.receive() == (b"hi", b"")
        server.end(child)


def test_as_on_a_mac_sockets_stay_open_until_they_have_arrived(small, monkeypatch):
    descriptors = []
    with monkeypatch.context() as delayed:
        delayed.setattr(launcher.Launcher, "launch", lambda _, *sent: descriptors.extend(sent))
        worker = Worker(small.assignment)
    with closing(worker):
        sockets = [os.fstat(descriptor) for descriptor in descriptors]
        launcher.launch(*descriptors)
        assert total(worker.grade(small.assignment.key)) == 10
        for descriptor, sent in zip(descriptors, sockets, strict=True):
            path = f"/dev/fd/{descriptor}"
            assert not (os.path.exists(path) and os.path.samestat(os.stat(path), sent))


def test_a_launcher_that_dies_before_the_sockets_arrive_is_replaced(small, monkeypatch):
    monkeypatch.setattr(launcher, "_running", [])
    with closing(Worker(small.assignment)) as worker:
        launcher.start()._close()
        assert total(worker.grade(small.assignment.key)) == 10
