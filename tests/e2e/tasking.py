"""A client of a site's TES routes, which holds each answer against the published description."""

import copy
import functools
import json
import urllib.error
import urllib.parse
import urllib.request
from pathlib import Path

import jsonschema
import yaml
from harness import PATIENCE, until

SPEC = Path(__file__).parents[3] / "shared/specs/tes.openapi.yaml"
PORTAL = '[portal]\nlisten = "127.0.0.1:0"\n'
BASE = "/ga4gh/tes/v1"
ENDS = ("COMPLETE", "EXECUTOR_ERROR", "SYSTEM_ERROR", "CANCELED", "PREEMPTED")


@functools.cache
def description():
    """Without the two schemas that it has from another document, and so closed to unknown keys."""
    document = yaml.safe_load(SPEC.read_text())
    for schema in document["components"]["schemas"].values():
        schema["allOf"] = [it for it in schema.get("allOf", [{}]) if "$ref" not in it]
        if "properties" in schema:
            schema["additionalProperties"] = False
    return document


def check(method, path, answer, is_minimal):
    document = copy.deepcopy(description())
    schemas = document["components"]["schemas"]
    # Its own words for the MINIMAL view overrule this.
    if is_minimal:
        del schemas["tesTask"]["required"]
    gives = document["paths"][path][method.lower()]["responses"][200]["content"]
    schema = gives["application/json"]["schema"] | {"components": document["components"]}
    jsonschema.validate(answer, schema, cls=jsonschema.Draft4Validator)


def url_of(site):
    return site.out("portal").strip().partition("/#")[0]


def shell(image, text, **more):
    return {"image": image, "command": ["sh", "-c", text], **more}


class Tes:
    def __init__(self, site, *words, token=None):
        self.url = url_of(site)
        self.token = token or site.out("invite", "tes", *words).strip()
        self.checked = set()

    def fetch(self, method, target, body=None):
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        headers = {"Authorization": f"Bearer {self.token}"}
        request = urllib.request.Request(self.url + target, data, headers, method=method)
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with opener.open(request, timeout=PATIENCE) as response:
                return response.status, json.load(response)
        except urllib.error.HTTPError as refusal:
            return refusal.code, json.load(refusal)["error"]["message"]

    def call(self, method, path, task="", body=None, **query):
        target = f"{BASE}{path.format(id=task)}?{urllib.parse.urlencode(query, doseq=True)}"
        status, answer = self.fetch(method, target, body)
        assert status == 200, answer
        if SPEC.exists():
            check(method, path, answer, query.get("view", "MINIMAL") == "MINIMAL")
            self.checked.add((method.lower(), path))
        return answer

    def create(self, *executors, **task):
        return self.call("POST", "/tasks", body={"executors": executors, **task})["id"]

    def refusal(self, *executors, **task):
        return self.fetch("POST", f"{BASE}/tasks", {"executors": executors, **task})

    def get(self, task, view="FULL"):
        return self.call("GET", "/tasks/{id}", task, view=view)

    def state(self, task):
        return self.get(task, "MINIMAL")["state"]

    def finish(self, task):
        until(lambda: self.state(task) in ENDS)
        return self.get(task)

    def cancel(self, task):
        return self.call("POST", "/tasks/{id}:cancel", task)

    def ids(self, **query):
        return [it["id"] for it in self.call("GET", "/tasks", **query)["tasks"]]
