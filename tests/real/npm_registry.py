"""A read-only npm registry on loopback, for the packages in one folder."""

from __future__ import annotations

import json
import tarfile
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any


class NpmRegistry(ThreadingHTTPServer):
    def __init__(self, packages: Path, folder: Path):
        """Serves from `folder`, where it puts a link to each package and a file about it."""
        super().__init__(("127.0.0.1", 0), Handler)
        self.folder, self.url = folder, f"http://127.0.0.1:{self.server_port}"
        folder.mkdir()
        for package in packages.glob("*.tgz"):
            self.publish(package)
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def publish(self, package: Path) -> None:
        with tarfile.open(package) as archive:
            file = archive.extractfile("package/package.json")
            assert file
            manifest = json.load(file)
        name, version = manifest["name"], manifest["version"]
        manifest["dist"] = {"tarball": f"{self.url}/{package.name}"}
        about = {"name": name, "dist-tags": {"latest": version}, "versions": {version: manifest}}
        (self.folder / name).write_text(json.dumps(about))
        (self.folder / package.name).symlink_to(package)


class Handler(SimpleHTTPRequestHandler):
    def __init__(self, request: Any, address: Any, server: NpmRegistry):
        super().__init__(request, address, server, directory=server.folder)
