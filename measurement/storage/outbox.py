"""Webhook messages: each is sent once, and one that could not be sent waits for the next run."""

import os
from datetime import UTC, datetime
from html import escape
from pathlib import Path

from measurement.config.operations import Event, WebhookSettings
from measurement.progress import log
from measurement.storage.atomic import locked, read_json, write_json
from measurement.storage.text import digest

TIMEOUT_SECONDS = 5


class Outbox:
    def __init__(self, folder: Path, project: str, settings: WebhookSettings) -> None:
        self._folder = folder
        self._project = project
        self._events = settings.events
        self._url = (
            settings.url.get_secret_value() if settings.url else os.environ.get(settings.url_env)
        )

    def send(self, event: Event, occasion: str, message: str) -> None:
        """Tell the webhook, unless it has heard of this `occasion`. Never fails the caller."""
        if not self._url or event not in self._events:
            return
        body = {
            "id": digest(self._project, event, occasion),
            "event": event,
            "project": self._project,
            "time": datetime.now(UTC).isoformat(timespec="seconds"),
            "message": message,
            # Chat services show `text`, and act on what stands in angle brackets.
            "text": escape(f"{self._project}: {message}", quote=False),
        }
        try:
            with locked(self._folder / ".lock"):
                if not any(self._folder.glob(f"{body['id']}.*")):
                    write_json(self._folder / f"{body['id']}.waiting", body)
            self.flush()
        except OSError:
            # A full disk is one of the failures that people need to hear of.
            self._post(body)

    def flush(self) -> None:
        if not self._url or not self._folder.exists():
            return
        with locked(self._folder / ".lock"):
            for path in sorted(self._folder.glob("*.waiting"), key=os.path.getmtime):
                if not self._post(read_json(path)):
                    return
                path.rename(path.with_suffix(".sent"))

    def _post(self, body: dict[str, str]) -> bool:
        import requests

        try:
            answer = requests.post(
                str(self._url), json=body, timeout=TIMEOUT_SECONDS, allow_redirects=False
            )
            trouble = None if answer.status_code < 300 else f"status {answer.status_code}"
        except requests.RequestException as error:
            # Its text holds the address, which is a secret.
            trouble = type(error).__name__
        if trouble:
            log.warning("The webhook was not delivered (%s). The next run tries again.", trouble)
        return not trouble
