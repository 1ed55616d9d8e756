"""Stands in for PyPI (PEP 691 and 700) and for npm's registry, with packages that it makes itself.

It logs each download to the file that its argument names.
"""

import base64
import hashlib
import io
import json
import sys
import tarfile
import zipfile
from datetime import datetime, timedelta, timezone
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

FIXED = "def add(a, b):\n    return a + b\n"
# By name and version: its age in days, its files, and what it requires.
WHEELS = {
    "greeter": {
        "1.0": (400, {"greeter.py": "import base\nWORD = base.WORD + ' 1.0'"}, ["base"]),
        "1.1": (40, {"greeter.py": "import base\nWORD = base.WORD + ' 1.1'"}, ["base"]),
        "2.0": (3, {"greeter.py": "WORD = 'answers'"}, []),
    },
    "base": {"1.0": (400, {"base.py": "WORD = 'hello'"}, [])},
    "calc": {"1.0": (400, {"released/calc.py": FIXED}, [])},
    "heavy": {"1.0": (400, {"heavy.py": "#" * (3 << 20)}, [])},
    "unbuilt": {"1.0": (400, None, [])},
}
SCRIPTS = {"postinstall": "echo 'exports.word = \"scripted\"' > index.js"}
# By name and version: its age in days, and more of its package.json.
TARBALLS = {
    "greeter": {"1.0.0": (400, {"scripts": SCRIPTS}), "1.1.0": (3, {})},
    "stray": {"1.0.0": (400, {"dependencies": {"greeter": "file:../greeter"}})},
}


def date(days):
    return (datetime.now(timezone.utc) - timedelta(days)).strftime("%Y-%m-%dT%H:%M:%SZ")


def wheel(name, version, files, requires):
    info = f"{name}-{version}.dist-info"
    metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
    files = {
        **files,
        f"{info}/METADATA": metadata + "".join(f"Requires-Dist: {it}\n" for it in requires),
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    files[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in [*files, f"{info}/RECORD"])
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for path, text in files.items():
            archive.writestr(zipfile.ZipInfo(path), text)
    return packed.getvalue(), files[f"{info}/METADATA"].encode()


def tarball(manifest):
    files = {"package.json": json.dumps(manifest), "index.js": "exports.word = 'hello'"}
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as archive:
        for path, text in files.items():
            member = tarfile.TarInfo(f"package/{path}")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    return packed.getvalue()


def publish(url):
    pages = {}
    for name, releases in WHEELS.items():
        listed = []
        for version, (days, files, requires) in releases.items():
            file = f"{name}-{version}" + ("-py3-none-any.whl" if files else ".tar.gz")
            data, metadata = wheel(name, version, files or {}, requires)
            pages[f"/files/{file}"], pages[f"/files/{file}.metadata"] = data, metadata
            hashes = {"sha256": hashlib.sha256(data).hexdigest()}
            about = {"upload-time": date(days), "core-metadata": True, "hashes": hashes}
            listed.append({"filename": file, "url": f"{url}/files/{file}", **about})
        pages[f"/simple/{name}/"] = {"meta": {"api-version": "1.1"}, "name": name, "files": listed}
    for name, releases in TARBALLS.items():
        page = pages[f"/npm/{name}"] = {"name": name, "versions": {}, "time": {}}
        for version, (days, more) in releases.items():
            manifest = {"name": name, "version": version, **more}
            path = f"/npm/{name}/-/{name}-{version}.tgz"
            pages[path] = tarball(manifest)
            digest = base64.b64encode(hashlib.sha512(pages[path]).digest()).decode()
            dist = {"tarball": url + path, "integrity": f"sha512-{digest}"}
            page["versions"][version] = {**manifest, "dist": dist}
            page["time"][version], page["dist-tags"] = date(days), {"latest": version}
    return pages


class Registry(BaseHTTPRequestHandler):
    def do_GET(self):
        page = PAGES.get(self.path)
        if self.path.endswith((".whl", ".tgz", ".tar.gz")):
            with open(sys.argv[1], "a") as log:
                print(self.path.rsplit("/")[-1], file=log)
        body = page if isinstance(page, bytes) else json.dumps(page or {}).encode()
        self.send_response(200 if page else 404)
        kind = "vnd.pypi.simple.v1+json" if self.path.startswith("/simple") else "json"
        self.send_header("content-type", f"application/{kind}")
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


server = ThreadingHTTPServer(("127.0.0.1", 0), Registry)
PAGES = publish(URL := f"http://127.0.0.1:{server.server_port}")
print(json.dumps({"url": URL}), flush=True)
server.serve_forever()
