import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from urllib.parse import quote

from support import records, run, wait_until

from nirvis.parallel import cores
from nirvis.server.guard import MAX_UPLOAD_BYTES


def upload(path, field="image"):
    return {field: (path.name, path.read_bytes())}


def test_all_but_health_and_the_page_needs_the_token(serve, toy):
    service = serve("--model", toy, token="let-me-in")
    assert service.link.startswith("http://127.0.0.1:") and "let-me-in" not in service.link
    paths = service.client.get("/openapi.json").json()["paths"]
    routes = [(method, path) for path in paths for method in paths[path] if path != "/healthz"]
    assert len(routes) == 5
    for wrong in ("", "Bearer", "Bearer let-me", "Basic let-me-in"):
        for method, path in [*routes, ("get", "/openapi.json")]:
            assert (
                service.client.request(method, path, headers={"Authorization": wrong}).status_code
                == 401
            )
    for path in ("/healthz", "/", "/page.js"):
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
    assert enrolled.json() == {"name": name, "added": 1}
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
    assert client.get("/v1/people").json() == {"people": [{"name": "Ana", "templates": 1}]}
    assert [path.name for path in service.gallery.parent.iterdir()] == ["g"]


def test_many_clients_lose_no_enrolment(serve, data):
    client, files = serve().client, upload(data / "inputs/probes/grey.png")

    def ask(number):
        time.sleep(0.05)
        path = "/v1/identify" if number % 2 else "/v1/people"
        return client.post(path, data={"name": str(number)}, files=files).status_code

    with ThreadPoolExecutor(32) as pool:
        statuses = list(pool.map(ask, range(300)))
    assert set(statuses) <= {200, 503}
    acknowledged = {str(n) for n in range(0, 300, 2) if statuses[n] == 200}
    assert (
        {person["name"] for person in client.get("/v1/people").json()["people"]}
        == acknowledged
        != set()
    )
