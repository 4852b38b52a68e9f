"""The review page of a model."""

import time
from contextlib import suppress
from typing import ClassVar

from ._errors import EngineError
from ._session import Session


class Server:
    """The review page at `url`. It runs until `close`, or until Python ends."""

    # Holds each model, so that a page does not end with the last reference to it.
    _open: ClassVar[set["Server"]] = set()

    def __init__(self, session: Session, url: str, port: int, token: str) -> None:
        self._session, self.url, self.port, self.token = session, url, port, token
        self._open.add(self)

    def wait(self) -> None:
        """Keeps a script alive until Ctrl-C, and then closes the page."""
        with self, suppress(KeyboardInterrupt):
            while self in self._open:
                time.sleep(0.2)

    def close(self) -> None:
        if self in self._open:
            self._open.discard(self)
            with suppress(EngineError):
                self._session.engine.call("stopServing", {"port": self.port})

    def __enter__(self) -> "Server":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"The review page is at {self.url}"

    def _repr_html_(self) -> str:
        return f'<p>The review page is at <a href="{self.url}" target="_blank" rel="noopener">{self.url}</a></p>'
