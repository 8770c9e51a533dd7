import socket
import tempfile
from pathlib import Path

import pytest
from forges import KINDS, open_forge
from world import World


def pytest_addoption(parser):
    parser.addoption("--prs", type=int, default=11, help="open PRs for counting a tick's requests")


@pytest.fixture
def world():
    interfaces = {name for _, name in socket.if_nameindex() if not is_dormant_tunnel(name)}
    assert interfaces == {"lo"}, "start this suite with tests/real/run, which cuts off the network"
    # Not under /tmp, where the sandboxes allow writes anyway. Short, for the Unix sockets.
    with tempfile.TemporaryDirectory(prefix="y", dir="/var/tmp") as root:
        world = World(Path(root))
        yield world
        world.close()


@pytest.fixture(params=KINDS)
def forge(request, world):
    forge = open_forge(request.param, world)
    yield forge
    forge.close()


def is_dormant_tunnel(name):
    """Some kernels put these, down, into every new namespace."""
    return name.rstrip("0") in ("tunl", "sit", "gre", "gretap", "erspan", "ip6tnl", "ip6gre")
