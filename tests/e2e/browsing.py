"""Calls a site's portal as a browser's page would."""

import contextlib
import http.client
import json
import urllib.parse


class Tab:
    def __init__(self, link, context=None):
        self.url = urllib.parse.urlsplit(link)
        self.origin = f"{self.url.scheme}://{self.url.netloc}"
        self.code = self.url.fragment.removeprefix("code=")
        self.context = context
        self.token = None

    def fetch(self, method, path, body=None, **headers):
        """Gives the response, with its body as `data`."""
        if self.context:
            connection = http.client.HTTPSConnection(self.url.netloc, context=self.context)
        else:
            connection = http.client.HTTPConnection(self.url.netloc)
        if self.token:
            headers["Authorization"] = f"Bearer {self.token}"
        with contextlib.closing(connection):
            connection.request(
                method, path, json.dumps(body) if isinstance(body, dict) else body, headers
            )
            response = connection.getresponse()
            response.data = response.read()
            return response

    def call(self, method, path, body=None, status=200, **headers):
        response = self.fetch(method, path, body, **headers)
        assert response.status == status, response.data
        answer = json.loads(response.data)
        return answer if status == 200 else answer["error"]["message"]

    def sign_in(self, **given):
        self.token = self.call("POST", "/v1/sign-in", given or {"code": self.code})["token"]
        return self

    def upload(self, path, *parts, executable=False):
        digests = [self.call("POST", "/v1/blobs", part)["sha256"] for part in parts]
        return {"path": path, "parts": digests, "executable": executable}

    def submit(self, **request):
        draft = self.call("POST", "/v1/drafts", request)
        return self.call("POST", "/v1/jobs", draft["submission"])["job"]["id"]

    def download(self, job, path):
        return self.fetch(
            "GET", self.call("POST", f"/v1/jobs/{job}/download", {"path": path})["path"]
        )


def signed_in(user):
    return Tab(user.out("portal").strip()).sign_in()
