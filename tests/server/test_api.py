import socket
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from urllib.parse import quote

from prometheus_client.parser import text_string_to_metric_families
from support import records, run

from benchmarks.clips import write
from benchmarks.servers import wait_until
from nirvis.parallel import cores
from nirvis.server.guard import MAX_UPLOAD_BYTES


def upload(path, field="image"):
    return {field: (path.name, path.read_bytes())}


def test_all_but_health_and_the_page_needs_the_token(serve, toy):
    service = serve("--model", toy, token="let-me-in")
    assert service.link.startswith("http://127.0.0.1:") and "let-me-in" not in service.link
    paths = service.client.get("/openapi.json").json()["paths"]
    routes = [(method, path) for path in paths for method in paths[path] if path != "/healthz"]
    assert len(routes) > 20
    for wrong in ("", "Bearer", "Bearer let-me", "Basic let-me-in"):
        for method, path in [*routes, ("get", "/openapi.json")]:
            assert (
                service.client.request(method, path, headers={"Authorization": wrong}).status_code
                == 401
            )
    for path in ("/healthz", "/", "/console/main.js"):
        assert service.client.get(path, headers={"Authorization": ""}).status_code == 200


def test_bad_requests_get_clear_answers(serve, toy, photos):
    client = serve("--model", toy).client
    assert client.post("/v1/identify", files={"image": b"text"}).json()["error"] == "unreadable"
    by_path = client.post("/v1/identify", data={"image": str(photos[0])})
    assert by_path.status_code == 422 and "image=@FILE" in by_path.json()["message"]
    assert (
        client.post("/v1/identify", files={"image": (str(photos[0]), b"")}).json()["error"]
        == "unreadable"
    )
    assert (
        client.post("/v1/people", data={"name": "a\nb"}, files={"image": b"x"}).status_code == 422
    )
    in_address = client.post("/v1/identify?far=0.5", files=upload(photos[0]))
    assert in_address.status_code == 422 and in_address.json()["message"].startswith("far:")
    two = client.post("/v1/identify", files=[*upload(photos[0]).items()] * 2)
    assert two.json()["message"] == "image: send one in each request"
    two = client.post("/v1/people", data={"name": ["Ana", "Bo"]}, files=upload(photos[0]))
    assert two.json()["message"] == "name: send one in each request"
    assert client.delete("/v1/people/Nobody").status_code == 404
    assert client.post("/v1/identify", files={"image": bytes(MAX_UPLOAD_BYTES)}).status_code == 413
    head = b'--b\r\nContent-Disposition: form-data; name="image"; filename="a"\r\n\r\n'
    chunked = client.post(
        "/v1/identify",
        content=iter([head, bytes(MAX_UPLOAD_BYTES)]),
        headers={"Content-Type": "multipart/form-data; boundary=b"},
    )
    assert (chunked.status_code, chunked.json()["error"]) == (413, "too_large")


def test_overload_gets_a_503_and_passes(serve, toy):
    client = serve("--model", toy).client
    unfinished = (
        f"POST /v1/identify HTTP/1.1\r\nHost: a\r\n"
        f"Authorization: {client.headers['Authorization']}\r\n"
        "Content-Type: multipart/form-data; boundary=b\r\nContent-Length: 99\r\n\r\n"
    )
    with ExitStack() as stack:
        for _ in range(8 * cores()):
            stack.enter_context(socket.create_connection(("127.0.0.1", client.base_url.port))).send(
                unfinished.encode()
            )
        wait_until(lambda: client.get("/v1/people").status_code == 503, 10)
        assert client.get("/healthz").status_code == 200
    wait_until(lambda: client.get("/v1/people").status_code == 200, 10)


def test_the_service_and_the_command_line_share_a_gallery(serve, data):
    service, probes = serve(), data / "inputs/probes"
    client, name = service.client, "<b>a/b?</b> 张"
    enrolled = client.post(
        "/v1/people", data={"name": name}, files=upload(data / "london/004/smiling_front.jpg")
    )
    assert enrolled.json() == {"name": name, "added": 1, "id": None}
    run("enroll", service.gallery, data / "london/001/smiling_front.jpg", "--name", "Ana")

    faces = client.post("/v1/identify", files=upload(probes / "two-faces.jpg")).json()["faces"]
    assert faces == records("identify", service.gallery, "two-faces.jpg", cwd=probes)
    assert {face["match"] for face in faces} == {name, "Ana"}
    assert client.post("/v1/identify", files=upload(probes / "emitter-off.png")).json() == {
        "faces": []
    }
    pair = upload(probes / "exif-6.jpg", "a") | upload(probes / "phone.heic", "b")
    assert client.post("/v1/verify", files=pair).json()["match"] is True
    several = client.post("/v1/people", data={"name": "Bo"}, files=upload(probes / "two-faces.jpg"))
    assert (several.status_code, several.json()["error"]) == (422, "several_faces")

    assert client.delete(f"/v1/people/{quote(name, safe='')}").status_code == 204
    assert client.get("/v1/people").json() == {
        "people": [{"name": "Ana", "templates": 1, "id": None}]
    }
    assert [path.name for path in service.gallery.parent.iterdir()] == ["g"]


def test_many_clients_lose_no_enrolment(serve, data):
    client, files = serve().client, upload(data / "inputs/probes/grey.png")

    def ask(number):
        time.sleep(0.05)
        path = "/v1/identify" if number % 2 else "/v1/people"
        return client.post(path, data={"name": str(number), "force": True}, files=files).status_code

    with ThreadPoolExecutor(32) as pool:
        statuses = list(pool.map(ask, range(300)))
    assert set(statuses) <= {200, 503}
    acknowledged = {str(n) for n in range(0, 300, 2) if statuses[n] == 200}
    assert (
        {person["name"] for person in client.get("/v1/people").json()["people"]}
        == acknowledged
        != set()
    )


def test_a_gallery_is_looked_after_over_http(serve, data, tmp_path):
    client, london = serve().client, data / "london"

    def enrol(name, *photos, **fields):
        files = [("image", (photo, (london / photo).read_bytes())) for photo in photos]
        return client.post("/v1/people", data={"name": name, **fields}, files=files)

    assert enrol("Ana", "002/neutral_front.jpg", id="007").json()["id"] == "007"
    refused = enrol("Bo", "002/smiling_front.jpg").json()
    assert (refused["error"], refused["other"]) == ("conflict", {"name": "Ana", "id": "007"})
    assert refused["failures"][0]["face"].startswith("data:image/jpeg")
    enrol("Bo", "002/smiling_front.jpg", force=True)
    enrol("Ana", "004/neutral_front.jpg", id="8")
    assert client.delete("/v1/people/Ana").status_code == 409
    assert len(client.get("/v1/check").json()["findings"]) == 2
    assert client.post("/v1/merge", data={"person": "Bo", "into": "007"}).status_code == 204
    assert client.post("/v1/rename", data={"person": "8", "name": "Cy"}).status_code == 204
    first, _ = client.get("/v1/templates", params={"person": "Ana"}).json()["templates"]
    face = client.get(f"/v1/templates/{first['template']}/face")
    assert face.content.startswith(b"\xff\xd8") and face.headers["Cache-Control"] == "no-store"
    assert client.delete(f"/v1/templates/{first['template']}").status_code == 204
    assert client.get(f"/v1/templates/{10**30}/face").status_code == 404
    (tmp_path / "copy").write_bytes(client.get("/v1/backup").content)
    assert (
        records("gallery", "list", tmp_path / "copy")
        == client.get("/v1/people").json()["people"]
        == [
            {"name": "Ana", "templates": 1, "id": "007"},
            {"name": "Cy", "templates": 1, "id": "8"},
        ]
    )
    wait_until(lambda: sorted(path.name for path in tmp_path.iterdir()) == ["copy", "g"], 5)


def test_a_gallery_that_no_longer_fits_its_model_is_unhealthy(serve, toy, photos, tmp_path):
    service = serve("--model", toy)
    good = service.gallery.read_bytes()
    with closing(sqlite3.connect(service.gallery)) as db, db:
        db.execute("UPDATE model SET fingerprint = 'another'")
    assert service.client.post("/v1/identify", files=upload(photos[0])).status_code == 503
    assert service.client.get("/healthz", headers={"Authorization": ""}).status_code == 503
    service.gallery.write_bytes(good)
    assert service.client.get("/healthz").json() == {"status": "ok"}


def test_an_upload_that_is_cut_off_enrols_nothing(serve, data):
    client, photos = serve().client, sorted(data.glob("london/002/*_front.jpg"))
    files = [("image", (photo.name, photo.read_bytes())) for photo in photos]
    request = client.build_request("POST", "/v1/people", data={"name": "Ana"}, files=files)
    kind = {"Content-Type": request.headers["Content-Type"]}
    cut = client.post("/v1/people", content=request.read()[:-3000], headers=kind)
    assert cut.status_code == 400 and "cut off" in cut.json()["message"]
    assert client.get("/v1/people").json() == {"people": []}


def test_a_trickling_upload_does_not_hold_up_sigterm(serve, toy):
    service = serve("--model", toy)
    client = service.client
    with socket.create_connection(("127.0.0.1", client.base_url.port)) as trickle:
        trickle.send(
            f"POST /v1/identify HTTP/1.1\r\nHost: a\r\n"
            f"Authorization: {client.headers['Authorization']}\r\n"
            "Content-Type: multipart/form-data; boundary=b\r\n"
            "Content-Length: 9999\r\n\r\n--b".encode()
        )
        client.get("/healthz")
        service.process.terminate()
        assert service.process.wait(15) == 0


def test_a_served_camera_gives_events_visits_and_metrics(serve, door, film, tmp_path):
    door.backup(tmp_path / "g")
    clip = write(tmp_path / "c.mp4", film((1, "Ana"), (2,), (1, "stranger")))
    client = serve("--camera", f'the "door"={clip}').client
    wait_until(lambda: len(client.get("/v1/events").json()["events"]) == 4)
    last = client.get("/v1/events", params={"after": 3}).json()
    assert (last["next"], [event["event"] for event in last["events"]]) == (4, ["left"])
    samples = {
        (sample.name, *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(client.get("/metrics").text)
        for sample in family.samples
    }
    assert samples["nirvis_events_total", 'the "door"', "recognised"] == 1
    assert samples["nirvis_people",] == 2 and samples["nirvis_log_up",] == 1

    ana, stranger = (visit["visit"] for visit in client.get("/v1/visits").json()["visits"])
    assert client.post("/v1/visits/confirm", data={"visits": ana}).status_code == 204
    assert client.get("/v1/training").json()["people"] == 1
    refused = client.post("/v1/visits/enroll", data={"visits": stranger, "name": "Bo"})
    assert refused.json()["error"] == "conflict"
    client.delete("/v1/people/007")
    assert "Ana" not in client.get("/v1/events").text + client.get("/v1/visits.csv").text
