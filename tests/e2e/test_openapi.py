"""The API's description of itself agrees with its routes, and with what they really answer."""

import json

import jsonschema
from browsing import signed_in
from test_portal_files import FORM


def operations(document):
    return {
        (method.upper(), path): it
        for path, all in document["paths"].items()
        for method, it in all.items()
    }


def test_it_describes_every_route_and_each_answer_is_just_as_described(fresh_grid, mailroom):
    project = '[[project]]\nname = "p"\nmembers = "zoe"\ncpu_hours = 1\n'
    site = fresh_grid.up(site=mailroom.settings() + project + FORM).site
    document = site.api("GET", "/v1/openapi.json")[1]
    described = operations(document)
    routes = site.api("GET", "/v1/routes")[1]
    assert {(it["method"], it["path"]): it["roles"] for it in routes} == {
        key: it["x-roles"] for key, it in described.items()
    }
    assert [key for key, it in described.items() if "summary" not in it] == []
    queries = [it for all in described.values() for it in all["parameters"] if it["in"] == "query"]
    assert [it["name"] for it in queries if "description" not in it] == []
    assert {it["schema"]["type"] for it in queries if it["name"] == "limit"} == {"integer"}
    assert described["POST", "/v1/nodes/{name}/drain"]["summary"] == "Drain a node"
    requests = json.loads(json.dumps(document["components"]))
    for schema in requests["schemas"].values():
        schema["additionalProperties"] = False
    for schema in document["components"]["schemas"].values():
        jsonschema.Draft202012Validator.check_schema(schema)
        schema |= {"required": list(schema["properties"]), "additionalProperties": False}

    tab, checked = signed_in(site), set()

    def call(method, pattern, word=None, body=None):
        operation = described[method, pattern]
        if body is not None and not isinstance(body, bytes):
            takes = operation["requestBody"]["content"]["application/json"]["schema"]
            jsonschema.validate(body, takes | {"components": requests})
        answer = tab.call(method, pattern.format(id=word, name=word), body)
        gives = operation["responses"]["200"]["content"]["application/json"]["schema"]
        jsonschema.validate(answer, gives | {"components": document["components"]})
        checked.add((method, pattern))
        return answer

    part = call("POST", "/v1/blobs", body=b"#!/bin/sh\necho hello")["sha256"]
    files = [{"path": "job.sh", "parts": [part]}]
    draft = call("POST", "/v1/drafts", body={"files": files, "words": ["job.sh"]})
    call("POST", "/v1/plan", body={"terms": draft["submission"]["terms"], "cargo": draft["cargo"]})
    job = call("POST", "/v1/jobs", body=draft["submission"])["job"]["id"]
    call("GET", "/v1/jobs/{id}/wait", job)
    for action in ("download", "snapshot"):
        call("POST", "/v1/jobs/{id}/" + action, job)
    array = site.shell("sleep 1000", "-a", "1-9")
    for action in ("hold", "release", "suspend", "resume", "requeue"):
        call("POST", "/v1/jobs/{id}/" + action, array)
    call("POST", "/v1/jobs/{id}/update", array, {"amendment": {"retries": 1}})
    call("POST", "/v1/subscriptions", body={"events": ["job_ended"]})
    call("POST", "/v1/tokens", body={"kind": "user"})
    call(
        "POST",
        "/v1/reservations",
        body={"parts": [{"terms": {"name": "r", "request": {"time_s": 600}}}]},
    )
    fresh_grid.user("maria")
    words = {"nodes": "n1", "sites": "lab", "reservations": 1, "jobs": job}
    for (method, path), operation in described.items():
        answers = operation["responses"].get("200", {}).get("content", {})
        # Those of TES are checked against its own description.
        if method == "GET" and "application/json" in answers and not path.startswith("/ga4gh/"):
            call(method, path, array if path.endswith("/tasks") else words.get(path.split("/")[2]))
    call("POST", "/v1/nodes/{name}/move", "n1", {"pool": "other"})
    for pattern, word, actions in [
        ("/v1/nodes/{name}/", "n1", "drain resume"),
        ("/v1/users/{name}/", "maria", "disable enable revoke"),
        ("/v1/reservations/{name}/", 1, "cancel"),
        ("/v1/tokens/{name}/", 1, "withdraw"),
        ("/v1/subscriptions/{name}/", 1, "remove"),
        ("/v1/jobs/{id}/", array, "cancel"),
        ("/v1/", None, "files/clear policy/reload site/wind-down sign-out"),
    ]:
        for action in actions.split():
            call("POST", pattern + action, word)
    assert len(checked) > 60

    status, refusal = site.api("GET", "/v1/jobs/99")
    gives = described["GET", "/v1/jobs/{id}"]["responses"]["default"]["content"]["application/json"]
    assert status == 404
    jsonschema.validate(refusal, gives["schema"] | {"components": document["components"]})
