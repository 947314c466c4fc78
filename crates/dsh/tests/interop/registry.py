"""Serves one package, `walrus`, to each package manager: registry.py FOLDER HOME.

It points the config in HOME at itself, and then prints its address.
"""

import hashlib
import io
import json
import sys
import tarfile
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

# Maven's own plugins and JUnit, which a build downloads like any other package.
DEBIAN_MAVEN = Path("/usr/share/maven-repo")

root, home = Path(sys.argv[1]) / "registry", Path(sys.argv[2])


class Handler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return buffer.getvalue()


def tarred(files):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    return buffer.getvalue()


def python():
    wheel, info = "walrus-1.0-py3-none-any.whl", "walrus-1.0.dist-info"
    files = {
        "walrus.py": "ANSWER = 42\n",
        f"{info}/METADATA": "Metadata-Version: 2.1\nName: walrus\nVersion: 1.0\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/RECORD": "",
    }
    put(root / "simple/walrus" / wheel, zipped(files))
    put(root / "simple/walrus/index.html", f'<!DOCTYPE html><a href="{wheel}">{wheel}</a>')
    put(home / ".config/pip/pip.conf", f"[global]\nindex-url = {url}/simple\n")
    put(home / ".config/uv/uv.toml", f'[[index]]\nurl = "{url}/simple"\ndefault = true\n')


def node():
    manifest = {"name": "walrus", "version": "1.0.0"}
    files = {"package/package.json": json.dumps(manifest), "package/index.js": "module.exports = 42"}
    put(root / "walrus.tgz", tarball := tarred(files))
    dist = {"tarball": f"{url}/walrus.tgz", "shasum": hashlib.sha1(tarball).hexdigest()}
    versions = {"1.0.0": manifest | {"dist": dist}}
    put(root / "npm/walrus", json.dumps({"name": "walrus", "dist-tags": {"latest": "1.0.0"}, "versions": versions}))
    put(home / ".npmrc", f"registry={url}/npm/\n")


def rust():
    files = {
        "walrus-1.0.0/Cargo.toml": '[package]\nname = "walrus"\nversion = "1.0.0"\n',
        "walrus-1.0.0/src/lib.rs": "pub const ANSWER: u8 = 42;",
    }
    put(root / "crates/walrus/1.0.0/download", crate := tarred(files))
    entry = {"name": "walrus", "vers": "1.0.0", "deps": [], "features": {}, "cksum": hashlib.sha256(crate).hexdigest()}
    put(root / "index/wa/lr/walrus", json.dumps(entry))
    put(root / "index/config.json", json.dumps({"dl": f"{url}/crates"}))
    source = f'[source.crates-io]\nreplace-with = "own"\n[source.own]\nregistry = "sparse+{url}/index/"\n'
    put(home / ".cargo/config.toml", source)


def go():
    module, versions = "module example.com/walrus\n", root / "go/example.com/walrus/@v"
    files = {"go.mod": module, "a.go": "package walrus\nconst Answer = 42\n"}
    put(versions / "list", "v1.0.0\n")
    put(versions / "v1.0.0.info", '{"Version": "v1.0.0"}')
    put(versions / "v1.0.0.mod", module)
    put(versions / "v1.0.0.zip", zipped({f"example.com/walrus@v1.0.0/{name}": text for name, text in files.items()}))
    put(home / ".config/go/env", f"GOPROXY={url}/go\nGOSUMDB=off\n")


def maven():
    ids = "<groupId>example</groupId><artifactId>walrus</artifactId><version>1</version>"
    put(root / "maven/example/walrus/1/walrus-1.pom", f"<project><modelVersion>4.0.0</modelVersion>{ids}</project>")
    put(root / "maven/example/walrus/1/walrus-1.jar", zipped({"answer": "42"}))
    for group in DEBIAN_MAVEN.iterdir():
        (root / "maven" / group.name).symlink_to(group)
    mirror = f"<mirror><id>own</id><mirrorOf>*</mirrorOf><url>{url}/maven</url></mirror>"
    put(home / ".m2/settings.xml", f"<settings><mirrors>{mirror}</mirrors></settings>")


server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=root))
url = f"http://127.0.0.1:{server.server_port}"
for publish in python, node, rust, go, maven:
    publish()
print(url, flush=True)
server.serve_forever()
