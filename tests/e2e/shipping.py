"""Container images of BusyBox, a registry on loopback that serves them, and the real runtimes."""

import gzip
import hashlib
import http.server
import io
import json
import platform
import subprocess
import tarfile
import threading
from pathlib import Path

from harness import conda_tool, install

MANIFEST = "application/vnd.oci.image.manifest.v1+json"


def runtime(name):
    install("containers")
    return conda_tool(name) if name == "apptainer" else "/usr/bin/podman"


def tar_of(entries):
    """Bytes are a file, text is a link, and None is a folder."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, content in entries.items():
            entry = tarfile.TarInfo(name)
            entry.mode = 0o755
            if content is None:
                entry.type = tarfile.DIRTYPE
            elif isinstance(content, str):
                entry.type, entry.linkname = tarfile.SYMTYPE, content
            else:
                entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content) if isinstance(content, bytes) else None)
    return buffer.getvalue()


def digest(content):
    return "sha256:" + hashlib.sha256(content).hexdigest()


def image(mark):
    """The layer and the configuration of an image whose /etc/mark has this line."""
    install("containers")
    tools = set(subprocess.check_output(["busybox", "--list"], text=True).split()) - {"busybox"}
    entries = dict.fromkeys(("bin", "etc", "opt", "tmp"))
    entries |= {"bin/busybox": Path("/bin/busybox").read_bytes(), "etc/mark": f"{mark}\n".encode()}
    entries |= {f"bin/{tool}": "busybox" for tool in sorted(tools)}
    layer = tar_of(entries | {"opt/only-here": b"#!/bin/sh\necho found\n"})
    configuration = {
        "architecture": {"x86_64": "amd64", "aarch64": "arm64"}[platform.machine()],
        "os": "linux",
        "config": {"Env": ["PATH=/opt:/bin", "FROM=image"], "Entrypoint": ["/bin/false"]},
        "rootfs": {"type": "layers", "diff_ids": [digest(layer)]},
    }
    return layer, json.dumps(configuration).encode()


def archive(mark):
    """As `docker save` writes it."""
    layer, configuration = image(mark)
    manifest = [{"Config": "image.json", "RepoTags": [f"{mark}:1"], "Layers": ["layer.tar"]}]
    files = {"layer.tar": layer, "image.json": configuration}
    return tar_of(files | {"manifest.json": json.dumps(manifest).encode()})


class Registry:
    def __init__(self):
        self.files = {"/v2/": b"{}"}
        self.layers = set()
        self.pulls = 0
        registry = self

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_HEAD(self):
                content = registry.files.get(self.path)
                self.send_response(404 if content is None else 200)
                self.send_header("Content-Type", MANIFEST)
                self.send_header("Content-Length", len(content or b""))
                self.send_header("Docker-Content-Digest", digest(content or b""))
                self.end_headers()

            def do_GET(self):
                self.do_HEAD()
                registry.pulls += self.path in registry.layers
                self.wfile.write(registry.files.get(self.path, b""))

            def log_message(self, *_):
                pass

        self.server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()

    def name(self, tag):
        return f"127.0.0.1:{self.server.server_port}/tools:{tag}"

    def push(self, mark, tag=None):
        """Gives the image's name."""

        def blob(kind, content):
            self.files[f"/v2/tools/blobs/{digest(content)}"] = content
            kind = f"application/vnd.oci.image.{kind}"
            return {"mediaType": kind, "digest": digest(content), "size": len(content)}

        layer, configuration = image(mark)
        layers = [blob("layer.v1.tar+gzip", gzip.compress(layer, 1, mtime=0))]
        self.layers.add(f"/v2/tools/blobs/{layers[0]['digest']}")
        manifest = {"schemaVersion": 2, "mediaType": MANIFEST, "layers": layers}
        text = json.dumps(manifest | {"config": blob("config.v1+json", configuration)}).encode()
        for reference in (tag or mark, digest(text)):
            self.files[f"/v2/tools/manifests/{reference}"] = text
        return self.name(tag or mark)

    def close(self):
        self.server.shutdown()
        self.server.server_close()
