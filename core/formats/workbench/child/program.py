"""Builds the plugin's classes, and feeds them requests in batches."""

from __future__ import annotations

import json
import os
import sys
import threading
import traceback
import warnings
from collections import OrderedDict
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from typing import Any

from ....workers.child.host import Host, Refusal
from .arguments import Arguments

INTERFACES = {
    "metric": ("MetricPlugin", "evaluate", ("batch",)),
    "summarizer": ("SummarizerPlugin", "summarize", ("batch", "ratio")),
}


class Program:
    def __init__(
        self, host: Host, folder: str, kinds: list[str], threads: int, batch_size: int, cache_size: int
    ) -> None:
        self._batch_size = batch_size
        self._cache = _Cache(cache_size)
        # Chunks of all requests share the threads. A single one stays the main thread, as libraries expect.
        self._map: Any = ThreadPoolExecutor(threads).map if threads > 1 else map
        warnings.filterwarnings("ignore", "Using extra keyword arguments on `Field`")
        sys.path.insert(0, folder)
        self._plugins = {kind: _Plugin(kind) for kind in kinds}

    def describe(self) -> dict[str, Any]:
        return {
            kind: {"metadata": plugin.metadata, "schema": plugin.arguments.schema()}
            for kind, plugin in self._plugins.items()
        }

    def run(self, kind: str, arguments: dict[str, Any]) -> list[Any]:
        """A result for each item of the batch."""
        plugin, batch = self._plugins[kind], arguments.pop("batch")
        request = json.dumps([kind, arguments], sort_keys=True)
        items = [tuple(item) if kind == "metric" else item for item in batch]
        fixed = {"ratio": arguments.pop("ratio")} if kind == "summarizer" else {}
        options = {**fixed, **plugin.arguments.check(arguments)}
        results = self._cache.find(request, items)
        todo = [index for index in range(len(items)) if index not in results]
        chunks = [todo[start : start + self._batch_size] for start in range(0, len(todo), self._batch_size)]
        outputs = self._map(lambda chunk: plugin.run([items[index] for index in chunk], options), chunks)
        for chunk, output in zip(chunks, outputs):
            results.update(zip(chunk, output))
        self._cache.keep({(request, items[index]): results[index] for index in todo})
        return [results[index] for index in range(len(items))]


class _Plugin:
    """The metric or the summarizer."""

    def __init__(self, kind: str) -> None:
        class_name, method, fixed = INTERFACES[kind]
        try:
            module = import_module(kind)
            if not callable(getattr(getattr(module, class_name, None), method, None)):
                raise Refusal(f"{module.__file__} must define a class {class_name} with a method {method}.")
            plugin = getattr(module, class_name)()
        except KeyError as error:
            if traceback.extract_tb(error.__traceback__)[-1].filename not in (os.__file__, "<frozen os>"):
                raise
            raise Refusal(f"Its {kind} reads the variable {error}. Add that to its `environment`.") from None
        self._method = getattr(plugin, method)
        self.arguments = Arguments(self._method, fixed, str(module.__file__))
        self.metadata = dict(plugin.metadata() or {}) if callable(getattr(plugin, "metadata", None)) else {}

    def run(self, batch: list[Any], options: dict[str, Any]) -> list[Any]:
        output = self._method(batch=batch, **options)
        output = output.tolist() if hasattr(output, "tolist") else output
        if isinstance(output, (str, dict)) or not hasattr(output, "__iter__"):
            raise Refusal(f"it must return a list, and returned {type(output).__name__}")
        results = list(output)
        if len(results) != len(batch):
            raise Refusal(f"it returned {len(results)} results for a batch of {len(batch)}")
        return results


class _Cache:
    """The latest results, by the request's arguments and the item."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._results: OrderedDict[Any, Any] = OrderedDict()
        self._lock = threading.Lock()

    def find(self, request: str, items: list[Any]) -> dict[int, Any]:
        found = {}
        with self._lock:
            for index, item in enumerate(items):
                if (request, item) in self._results:
                    self._results.move_to_end((request, item))
                    found[index] = self._results[request, item]
        return found

    def keep(self, results: dict[Any, Any]) -> None:
        with self._lock:
            self._results.update(results)
            while len(self._results) > self._size:
                self._results.popitem(last=False)
