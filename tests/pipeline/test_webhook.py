import pytest

from measurement.config.operations import WebhookSettings
from measurement.errors import InputError
from measurement.storage.outbox import Outbox


def test_each_occasion_is_sent_once_and_names_stay_text(webhook, tmp_path):
    for _ in range(2):
        Outbox(tmp_path, "uk", WebhookSettings()).send("read", "q1", "<!channel> & co")
    [body] = webhook.received
    assert (body["event"], body["project"], body["message"]) == ("read", "uk", "<!channel> & co")
    assert body["text"] == "uk: &lt;!channel&gt; &amp; co"


def test_what_could_not_be_sent_waits_and_the_address_is_never_shown(webhook, tmp_path, caplog):
    outbox, webhook.status = Outbox(tmp_path, "uk", WebhookSettings()), 503
    outbox.send("failure", "a", "first")
    assert "not delivered" in caplog.text
    assert "secret-token" not in caplog.text + "".join(p.read_text() for p in tmp_path.iterdir())
    webhook.status = 200
    outbox.flush()
    outbox.flush()
    assert [body["message"] for body in webhook.received] == ["first"]


def test_a_server_that_is_down_fails_nothing(webhook, tmp_path, caplog):
    webhook.shutdown()
    webhook.server_close()
    Outbox(tmp_path, "uk", WebhookSettings()).send("failure", "a", "first")
    assert "ConnectionError" in caplog.text
    assert "secret-token" not in caplog.text


def test_only_the_chosen_events_are_sent(webhook, tmp_path, monkeypatch):
    monkeypatch.delenv("MEASUREMENT_WEBHOOK_URL")
    Outbox(tmp_path, "uk", WebhookSettings()).send("failure", "a", "no address")
    outbox = Outbox(tmp_path, "uk", WebhookSettings(url=webhook.url, events=["refusal"]))
    outbox.send("read", "b", "not chosen")
    outbox.send("refusal", "c", "chosen")
    assert webhook.events() == ["refusal"]


def test_an_address_must_be_http():
    with pytest.raises(InputError, match="must start with http"):
        WebhookSettings(url="hooks.example/abc")
