"""The order of work, with a model whose calls end when a test says so."""

import asyncio
from threading import Event, Thread, current_thread
from types import SimpleNamespace

from fastapi.testclient import TestClient

from geodit.app.server import store
from geodit.app.server.answers import FAULT
from geodit.app.server.application import create_app
from geodit.app.server.config import Config
from geodit.app.server.engine import LONG, VAST, Call, Engine
from geodit.app.server.service import Service
from geodit.app.server.uploads import Upload
from geodit.samples import SAMPLES

PATIENCE = 60


class Slow:
    """Reading "vast" takes until ``read`` is set, and a question is for the detector."""

    batch_size = 8

    def __init__(self):
        self.reading, self.read = Event(), Event()

    def caption(self, path, box=None, **_):
        if path == "vast" and not box:
            self.reading.set()
            self.read.wait()
        return current_thread()

    def ask(self, path, on_progress, **_):
        on_progress(1, LONG + 1)
        return current_thread()


def test_a_vast_image_holds_up_no_other_call_and_its_windows_wait_their_turn():
    async def run():
        small, box = Call("caption", "small", 1, {}), Call("caption", "vast", VAST + 1, {"box": [0, 0, 9, 9]})
        whole, count = (Call(task, "vast", VAST + 1, {}) for task in ("caption", "ask"))
        engine.submit(whole)
        assert model.reading.wait(PATIENCE)
        assert [engine.submit(call).outcome.result(PATIENCE) for call in (small, box)] == [worker] * 2
        assert not whole.outcome.done()
        model.read.set()
        assert engine.submit(count).outcome.result(PATIENCE) is worker
        assert whole.outcome.result(PATIENCE) is not worker
        ended.set()
        worker.join()

    engine, ended = Engine(model := Slow()), Event()
    (alive := Thread(target=ended.wait, daemon=True)).start()
    (worker := Thread(target=engine.work, args=(alive,), daemon=True)).start()
    asyncio.run(run())


def test_a_long_job_is_not_forgotten_for_the_short_ones_that_passed_it(tmp_path, monkeypatch):
    async def run():
        kept, upload = store.Store(tmp_path, Config()), Upload("id", "a.tif", tmp_path / "a.tif")
        kept.keep(upload)
        long, *short = (store.Job(upload, Call("detect", "", 1, {}), False) for _ in range(7))
        kept.start(long)
        for job in short[:-1]:
            kept.start(job).call.settle(None)
        long.call.settle(None)
        kept.start(short[-1])
        assert kept.job(long.id) is long

    monkeypatch.setattr(store, "MOST_FINISHED_JOBS", 3)
    asyncio.run(run())


def test_an_unexpected_failure_has_the_usual_form_and_tells_no_secrets(tmp_path, monkeypatch):
    def fail(call):
        call.settle(RuntimeError("/home/someone"))
        return call

    monkeypatch.setattr("geodit.app.server.routes.about.describe", lambda _: None)
    app = create_app(Service(Config(), SimpleNamespace(submit=fail), store.Store(tmp_path, Config())))
    with TestClient(app, "http://localhost", raise_server_exceptions=False) as client:
        answer = client.post("/v1/caption", files={"image": SAMPLES[0].read_bytes()})
        assert (answer.status_code, answer.json()) == (500, {"detail": FAULT})
        image = client.post("/v1/images", content=SAMPLES[0].read_bytes()).json()["id"]
        assert client.post(f"/v1/images/{image}/caption", json={}).json()["error"] == FAULT
