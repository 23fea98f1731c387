"""What the tests of staging on a node share: a web server, gates, and a look at the cache."""

import contextlib
import fcntl
import http.server
import io
import json
import tarfile
import threading

from harness import PATIENCE, proc


class Web:
    """A server on the loopback interface. A request for a path in `held` waits for `release`."""

    def __init__(self):
        self.files = {}
        self.requests = []
        self.held = set()
        self.released = threading.Event()
        web = self

        class Handler(http.server.BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"

            def answer(self, status, body=b"", **headers):
                web.requests.append(f"{self.command} {self.path}")
                if self.path in web.held:
                    web.released.wait(PATIENCE)
                with contextlib.suppress(ConnectionError):
                    self.send_response(status)
                    for name, value in {"Content-Length": len(body), **headers}.items():
                        self.send_header(name, value)
                    self.send_header("Connection", "close")
                    self.end_headers()
                    self.wfile.write(body)

            def do_GET(self):
                content = web.files.get(self.path)
                if isinstance(content, str):
                    self.answer(302, Location=content)
                else:
                    self.answer(404 if content is None else 200, content or b"")

            def do_PUT(self):
                body = self.rfile.read(int(self.headers["Content-Length"]))
                if self.path.startswith("/closed/"):
                    return self.answer(403)
                web.files[self.path] = body
                return self.answer(201)

            def log_message(self, *_):
                pass

        self.server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()

    def url(self, path):
        return f"http://127.0.0.1:{self.server.server_port}{path}"

    def release(self):
        self.released.set()

    def close(self):
        self.release()
        self.server.shutdown()
        self.server.server_close()


class Gates:
    """Files that a job waits for. It sees them as the folder of the software called `gates`."""

    OPTIONS = ("--software", "gates")

    def __init__(self, site):
        self.folder = site.root / "gates"
        self.folder.mkdir()
        self.folder.chmod(0o755)

    def node(self, *software):
        """Lines for the node's configuration."""
        gates = f'{{name = "gates", mounts = [{json.dumps(str(self.folder))}]}}'
        return f'name = "n1"\nsoftware = [{", ".join((gates, *software))}]\n'

    def wait(self, name):
        return f"echo at {name}; until [ -e {self.folder}/{name} ]; do sleep 0.02; done"

    def open(self, name):
        (self.folder / name).touch()


def porters(site):
    return [pid for pid in site.processes() if proc(pid, "comm") == "sheaf-porter\n"]


def node_log(site):
    """The output of the attempts that are on the node, read without the site's help."""
    with contextlib.suppress(FileNotFoundError):
        return "".join(log.read_text() for log in site.home.glob("scratch/*/attempt-*/output"))
    return ""


def cached(site, least=1000):
    """The files in the node's cache, but for small ones."""
    paths = (site.home / "agent/cache/users").rglob("*")
    return [path for path in paths if path.is_file() and path.stat().st_size >= least]


@contextlib.contextmanager
def cache_locked(site):
    """Holds up each porter before it fetches anything."""
    with open(site.home / "agent/cache/ledger", "a") as ledger:
        fcntl.flock(ledger, fcntl.LOCK_EX)
        yield


def archive(files):
    """A .tar.gz of executable files that only their owner can read."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as tar:
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size, member.mode = len(text), 0o700
            tar.addfile(member, io.BytesIO(text.encode()))
    return packed.getvalue()
