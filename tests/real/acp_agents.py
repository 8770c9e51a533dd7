"""The real agents that speak the Agent Client Protocol, pointed at a world's scripted model."""

import json
import os

from model_server import Json
from world import World

AGENTS = ("gemini", "opencode", "copilot")


def log_in(world: World, name: str) -> None:
    """Puts the agent on the PATH, with a dummy key and no telemetry, updates or downloads."""
    world.env["PATH"] = f"{os.environ['ACP_AGENTS']}/{name}:{world.env['PATH']}"
    {"gemini": set_up_gemini, "opencode": set_up_opencode, "copilot": set_up_copilot}[name](world)


def set_up_gemini(world: World) -> None:
    settings = {
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        "privacy": {"usageStatisticsEnabled": False},
        "security": {"auth": {"selectedType": "gemini-api-key"}},
    }
    world.write("home/.gemini/settings.json", json.dumps(settings))
    world.env |= {"GEMINI_API_KEY": "dummy", "GOOGLE_GEMINI_BASE_URL": world.url}


def set_up_opencode(world: World) -> None:
    settings = {
        "autoupdate": False,
        "share": "disabled",
        # Or else an unknown model falls back on a hosted one that needs no login.
        "enabled_providers": ["anthropic"],
        "model": "anthropic/claude-sonnet-4-5",
        "provider": {"anthropic": {"options": {"baseURL": f"{world.url}/v1"}}},
    }
    login = {"anthropic": {"type": "api", "key": "dummy"}}
    world.write("home/.config/opencode/opencode.json", json.dumps(settings))
    world.write("home/.local/share/opencode/auth.json", json.dumps(login))
    for download in ("MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD"):
        world.env[f"OPENCODE_DISABLE_{download}"] = "true"
    # It installs its plugin library from npm at every start, and has no setting against that.
    world.env["npm_config_offline"] = "true"


def set_up_copilot(world: World) -> None:
    world.env |= {
        "COPILOT_OFFLINE": "true",
        "COPILOT_PROVIDER_TYPE": "anthropic",
        "COPILOT_PROVIDER_BASE_URL": world.url,
        "COPILOT_PROVIDER_API_KEY": "dummy",
        "COPILOT_MODEL": "claude-sonnet-4.5",
    }


def shell(name: str, command: str) -> Json:
    tool = "run_shell_command" if name == "gemini" else "bash"
    return {"tool": tool, "input": {"command": command, "description": "run"}}


def write(name: str, path: str, text: str) -> Json:
    calls: dict[str, Json] = {
        "gemini": {"tool": "write_file", "input": {"file_path": path, "content": text}},
        "opencode": {"tool": "write", "input": {"filePath": path, "content": text}},
        "copilot": {"tool": "create", "input": {"path": path, "file_text": text}},
    }
    return calls[name]
