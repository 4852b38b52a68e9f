"""The Node.js process that does the searching. src/python-bridge is the other end of its pipes."""

import errno
import json
import os
import re
import shutil
import signal
import struct
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from functools import cache
from itertools import count
from pathlib import Path
from queue import Empty, SimpleQueue
from types import FrameType
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from ._errors import EngineError, FlipsetError, InputError, TrainerError

Json = dict[str, Any]
Arrays = Mapping[str, NDArray[Any]]
Later = Callable[[], Json]
"""In place of an answer: work to wait for on another thread. It gives a further request, whose answer will serve."""

CLOSED = "This model is closed. Call `flipset.fit` again."
# The first with AbortSignal.any.
OLDEST_NODE = (20, 3)
GET_NODE = (
    f"flipset needs Node.js {OLDEST_NODE[0]}.{OLDEST_NODE[1]} or later on the PATH. Get it from https://nodejs.org, "
    "or with `conda install -c conda-forge nodejs`."
)


@cache
def _check_version(node: str) -> None:
    version = subprocess.run([node, "--version"], capture_output=True, text=True).stdout.strip()
    if tuple(map(int, re.findall(r"\d+", version))) < OLDEST_NODE:
        raise EngineError(f"{node} is version {version or 'unknown'}. {GET_NODE}")


def _command() -> list[str]:
    node = shutil.which("node")
    if node is None:
        raise EngineError(f"There is no `node` program. {GET_NODE}")
    _check_version(node)
    package = Path(__file__).resolve().parent
    for root in (package / "engine", package.parent.parent):
        if (script := root / "dist/python-bridge/main.js").exists():
            return [node, str(script)]
    raise EngineError("flipset's engine is not built. Run `npm ci` at the root of the checkout.")


def _plain(value: object) -> object:
    if isinstance(value, np.generic):
        return value.item()
    raise TypeError(f"{value!r} is not a number or a text")


def as_json(value: object) -> str:
    return json.dumps(value, allow_nan=False, default=_plain)


def file_path(path: object, keyword: str) -> str:
    """The engine keeps the working folder that it was started in, so it is given whole paths."""
    if not isinstance(path, str | os.PathLike) or not os.fspath(path):
        raise InputError(f"`{keyword}` is {path!r}. It must be the path of a file.")
    return str(Path(path).absolute())


def call_alone(name: str, given: Json) -> Any:
    """A call that needs no model, in an engine of its own."""
    with closing(Engine(lambda request: ({}, {}))) as engine:
        return engine.call(name, given)


@contextmanager
def unswallowed_interrupts() -> Iterator[None]:
    """MLPClassifier catches Ctrl-C and returns half trained. Such a model must never judge a flip."""
    previous = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(previous):
        yield
        return
    interrupts: list[KeyboardInterrupt] = []

    def note(number: int, frame: FrameType | None) -> None:
        try:
            previous(number, frame)
        except KeyboardInterrupt as interrupt:
            interrupts.append(interrupt)
            raise

    signal.signal(signal.SIGINT, note)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)
        if interrupts:
            raise interrupts[0]


class Engine:
    """Training runs on the thread of the open call, where Ctrl-C reaches it. Between calls, the page's runs on its own."""

    def __init__(self, trainer: Callable[[Json], tuple[Json, Arrays] | Later]) -> None:
        command = _command()
        self._trainer = trainer
        self._trainer_failure: Exception | None = None
        self._ids = count(1)
        self._one_call, self._one_training, self._routing = threading.Lock(), threading.Lock(), threading.Lock()
        self._inbox: SimpleQueue[Json] | None = None
        self._outbox: SimpleQueue[list[Any] | None] = SimpleQueue()
        self._ended: str | None = None
        self.training_seconds = 0.0
        """What a training on all the rows took."""
        log = tempfile.TemporaryFile()
        # It ends when its input closes, so it cannot outlive Python. Its own session keeps Ctrl-C from it.
        pipe = subprocess.PIPE
        self._process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=log, start_new_session=True)
        threading.Thread(target=self._read, args=(self._process.stdout, log), daemon=True).start()
        threading.Thread(target=self._write, args=(self._process.stdin,), daemon=True).start()

    def close(self) -> None:
        self._ended = self._ended or CLOSED
        # `node` may be a launcher, whose child only the end of its input will stop.
        self._outbox.put(None)
        self._process.kill()
        self._process.wait()

    def call(self, name: str, given: Json, arrays: Arrays | None = None, on_news: Callable[[Json], None] | None = None) -> Any:
        with self._one_call, self._listening() as inbox:
            call = next(self._ids)
            self._trainer_failure = None
            try:
                self._send({"type": "call", "id": call, "name": name, "given": given}, arrays)
                result = self._result(call, inbox, on_news)
            except BaseException as error:
                self._send({"type": "stop", "id": call})
                if isinstance(error, KeyboardInterrupt):
                    # What the engine has found by now still comes, as news.
                    self._result(call, inbox, on_news, stopping=True)
                raise
            finally:
                # Its traceback holds the model, which could then never be collected.
                cause, self._trainer_failure = self._trainer_failure, None
        match result.get("failure"):
            case None:
                return result["value"]
            case {"kind": "input", "message": message, "code": code}:
                raise InputError(message, code)
            case {"kind": "trainer", "message": message}:
                raise TrainerError(message) from cause
            case {"kind": "file", "message": message, "code": code}:
                raise OSError(getattr(errno, code, errno.EIO), message)
            case failure:
                raise EngineError(f"flipset's engine failed: {failure['message']}")

    @contextmanager
    def _listening(self) -> Iterator[SimpleQueue[Json]]:
        inbox: SimpleQueue[Json] = SimpleQueue()
        try:
            with self._routing:
                if self._ended:
                    raise EngineError(self._ended)
                self._inbox = inbox
            yield inbox
        finally:
            with self._routing:
                self._inbox = None
            while not inbox.empty():
                self._route(inbox.get())

    def _result(
        self, call: int, inbox: SimpleQueue[Json], on_news: Callable[[Json], None] | None, stopping: bool = False
    ) -> Json:
        """While `stopping`, requests to train are stale: the engine drops them before it says that it has stopped."""
        result: Json | None = None
        while result is None or stopping:
            try:
                # Without a timeout, Windows would not deliver Ctrl-C.
                message = inbox.get(timeout=0.2)
            except Empty:
                continue
            if message["type"] == "ended":
                raise EngineError(self._ended)
            if message["type"] == "ask":
                if not stopping:
                    self._answer(message)
            elif message["id"] != call:
                continue
            elif message["type"] == "stopped":
                stopping = False
                # The interrupt struck just as the result was being read.
                if not message["running"]:
                    result = result or {}
            elif message["type"] == "result":
                result = message
            elif on_news:
                on_news(message["value"])
        return result

    def _answer(self, ask: Json) -> None:
        answer = {"type": "answer", "id": ask["id"]}
        try:
            with self._one_training, unswallowed_interrupts():
                start = time.perf_counter()
                given = self._trainer(ask["request"])
                if ask["request"]["do"] == "train":
                    self.training_seconds = max(self.training_seconds, time.perf_counter() - start)
            if callable(given):
                threading.Thread(target=lambda: self._route({**ask, "request": given()}), daemon=True).start()
            else:
                self._send({**answer, "value": given[0]}, given[1])
        except Exception as error:
            self._trainer_failure = error
            stage = "predict" if ask["request"]["do"] == "predict" else "fit"
            failure = f"The estimator failed to {stage}. {type(error).__name__}: {error}"
            self._send({**answer, "failure": str(error) if isinstance(error, FlipsetError) else failure})

    def _send(self, message: Json, arrays: Arrays | None = None) -> None:
        arrays = arrays or {}
        listed = [[name, array.dtype.name, array.size] for name, array in arrays.items()]
        head = as_json({"message": message, "arrays": listed}).encode()
        self._outbox.put([struct.pack("=I", len(head)), head, *(array.ravel().data for array in arrays.values())])

    def _write(self, pipe: IO[bytes]) -> None:
        """On a thread of its own, so that Ctrl-C cannot cut a message in two."""
        with suppress(OSError), pipe:
            while parts := self._outbox.get():
                pipe.writelines(parts)
                pipe.flush()

    def _read(self, pipe: IO[bytes], log: IO[bytes]) -> None:
        with pipe, log:
            for line in pipe:
                # Anything else is from a preloaded script, or was cut short by a crash.
                if line.startswith(b'{"type":') and line.endswith(b"\n"):
                    self._route(json.loads(line))
            status = self._process.wait()
            log.seek(0)
            last_words = log.read()[-2000:].decode(errors="replace").strip()
        self._ended = self._ended or f"flipset's engine stopped with status {status}. Call `flipset.fit` again.\n{last_words}"
        self._outbox.put(None)
        self._route({"type": "ended"})

    def _route(self, message: Json) -> None:
        with self._routing:
            if self._inbox is not None:
                self._inbox.put(message)
            elif message["type"] == "ask":
                threading.Thread(target=self._answer, args=(message,), daemon=True).start()
