"""Lets a PyTorch `DataLoader` with workers run in one process, and give the same batches.

Setting `num_workers` to 0 would not do that. Each real worker has its own random numbers and its
own share of an iterable data set, so here the workers take turns, each with its own state.
"""

import collections
import contextlib
import copy
import random
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np


def patch(module: Any) -> None:
    """Change the `DataLoader` of `torch.utils.data.dataloader`."""
    original = module.DataLoader._get_iterator

    def get_iterator(loader: Any) -> Any:
        is_pipe = isinstance(loader.dataset, module.IterDataPipe | module.MapDataPipe)
        if loader.num_workers == 0 or is_pipe:  # A data pipe is shared out by other rules.
            return original(loader)
        return _Batches(sys.modules["torch"], loader)

    module.DataLoader._get_iterator = get_iterator
    module.DataLoader.check_worker_number_rationality = lambda loader: None


class _Batches:
    """The iterator over a loader. It reads the sampler as far ahead as PyTorch's own does."""

    def __init__(self, torch: Any, loader: Any) -> None:
        self._sampling = torch.utils.data.dataloader._BaseDataLoaderIter(loader)
        seed = self._sampling._base_seed
        self._workers = [_Worker(torch, loader, seed, n) for n in range(loader.num_workers)]
        self._waiting = collections.deque[tuple[_Worker, Any]]()
        self._reset(loader)

    def _reset(self, loader: Any) -> None:
        """Start an epoch. A loader with `persistent_workers` calls this for each later one."""
        self._sampling._reset(loader)
        self._waiting.clear()
        for worker in self._workers:
            worker.start_epoch()
        for worker in self._workers * loader.prefetch_factor:
            self._give_work(worker)

    def _give_work(self, worker: "_Worker") -> None:
        with contextlib.suppress(StopIteration):
            self._waiting.append((worker, self._sampling._next_index()))

    def __iter__(self) -> "_Batches":
        return self

    def __len__(self) -> int:
        return len(self._sampling)

    def __next__(self) -> Any:
        while self._waiting:
            worker, index = self._waiting.popleft()
            if worker.has_ended:
                continue
            self._give_work(worker)
            try:
                return worker.fetch(index)
            except StopIteration:
                worker.has_ended = True
        raise StopIteration


class _Worker:
    """What one worker process would hold."""

    def __init__(self, torch: Any, loader: Any, base_seed: int, number: int) -> None:
        self._torch, self._loader = torch, loader
        self._module = torch.utils.data._utils.worker
        dataset = loader.dataset
        if loader.worker_init_fn or isinstance(dataset, torch.utils.data.IterableDataset):
            dataset = copy.copy(dataset)
        seed = base_seed + number
        self._info = self._module.WorkerInfo(
            id=number, num_workers=loader.num_workers, seed=seed, dataset=dataset
        )
        self._random_state = (
            random.Random(seed).getstate(),
            np.random.RandomState(self._module._generate_state(base_seed, number)).get_state(),
            torch.Generator().manual_seed(seed).get_state(),
        )
        if loader.worker_init_fn:
            with self._turn():
                loader.worker_init_fn(number)

    def start_epoch(self) -> None:
        loader = self._loader
        self.has_ended = False
        with self._turn():
            self._fetcher = self._torch.utils.data._DatasetKind.create_fetcher(
                loader._dataset_kind,
                self._info.dataset,
                loader._auto_collation,
                self._collate,
                loader.drop_last,
            )

    def fetch(self, index: Any) -> Any:
        with self._turn():
            return self._fetcher.fetch(index)

    def _collate(self, samples: Any) -> Any:
        self._module._worker_info = None  # Or the batch would be put into shared memory.
        return self._loader.collate_fn(samples)

    @contextlib.contextmanager
    def _turn(self) -> Iterator[None]:
        """Give the process this worker's identity and random numbers for the length of a block."""
        outer_state = self._swap_random_state(self._random_state)
        self._module._worker_info = self._info
        try:
            yield
        finally:
            self._module._worker_info = None
            self._random_state = self._swap_random_state(outer_state)

    def _swap_random_state(self, state: tuple[Any, Any, Any]) -> tuple[Any, Any, Any]:
        """Set the global generators of Python, NumPy and PyTorch, and return what they held."""
        before = random.getstate(), np.random.get_state(), self._torch.get_rng_state()
        random.setstate(state[0])
        np.random.set_state(state[1])
        self._torch.set_rng_state(state[2])
        return before
