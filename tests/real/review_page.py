"""`yonabe review`, and Chromium on its page."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import urllib.error
import urllib.request

from model_server import Json
from playwright.sync_api import Browser, Page, Playwright
from world import World


def chromium() -> str:
    return shutil.which("chromium") or shutil.which("google-chrome") or "chromium"


def launch(playwright: Playwright, world: World) -> Browser:
    return playwright.chromium.launch(executable_path=chromium(), env={**os.environ, **world.env})


def assert_fits_in_both_schemes(page: Page, phone_width: int, name: object) -> None:
    colours = set()
    for width, is_dark in ((1100, False), (phone_width, True)):
        page.emulate_media(color_scheme="dark" if is_dark else "light")
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width, name
        colours.add(page.evaluate("getComputedStyle(document.body).color"))
    assert len(colours) == 2, name


class Review:
    def __init__(self, world: World, *flags: str):
        self.process = subprocess.Popen(
            ["yonabe", "review", *flags], cwd=world.repo, env=world.env, stdout=subprocess.PIPE
        )
        assert self.process.stdout
        self.link = self.process.stdout.readline().decode().strip()
        self.origin, self.token = self.link.split("/#token=")

    def close(self) -> None:
        self.process.terminate()
        self.process.communicate()

    def post(self, ask: Json, **headers: str | None) -> tuple[int, str]:
        """As the page would, but for `headers`."""
        usual = {"Origin": self.origin, "Authorization": f"Bearer {self.token}"}
        sent = {name: value for name, value in {**usual, **headers}.items() if value}
        request = urllib.request.Request(f"{self.origin}/api", json.dumps(ask).encode(), sent)
        try:
            with urllib.request.urlopen(request) as response:
                return response.status, response.read().decode()
        except urllib.error.HTTPError as error:
            return error.code, error.read().decode()
