"""A real web server for webhooks, and a program in sendmail's place that keeps what it is given."""

import email
import email.policy
import http.server
import json
import threading

from harness import until

SENDMAIL = """#!/bin/sh
cd "$(dirname "$0")"
[ -e broken ] && { echo "queue is full" >&2; exit 75; }
{ echo "Arguments: $*"; cat; } >"new.$$" && mv "new.$$" "$(date +%s%N).mail"
"""


class Mailroom:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()
        (folder / "sendmail").write_text(SENDMAIL)
        (folder / "sendmail").chmod(0o755)
        self.posts, self.tries, self.status = [], 0, 200
        room = self

        class Hook(http.server.BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                status = room.status
                if status == 200:
                    room.posts.append(body)
                room.tries += 1
                self.send_response(status)
                self.send_header("Location", "/elsewhere")
                self.end_headers()

            def log_message(self, *_):
                pass

        self.server = http.server.HTTPServer(("127.0.0.1", 0), Hook)
        self.url = f"http://127.0.0.1:{self.server.server_port}/hooks"
        threading.Thread(target=self.server.serve_forever, args=(0.05,)).start()

    def settings(self, bundle="0s", more=""):
        lines = (
            f'sendmail = "{self.folder}/sendmail"\nwebhooks = ["{self.url}"]\nbundle = "{bundle}"'
        )
        return f"[notify]\n{lines}\n{more}\n"

    def mails(self):
        paths = sorted(self.folder.glob("*.mail"))
        return [
            email.message_from_bytes(it.read_bytes(), policy=email.policy.default) for it in paths
        ]

    def events(self):
        return [event for post in self.posts for event in post["events"]]

    def await_event(self, name, resolved=False):
        def found():
            return [it for it in self.events() if (it["event"], it["resolved"]) == (name, resolved)]

        return until(found)[-1]

    def close(self):
        self.server.shutdown()
        self.server.server_close()
