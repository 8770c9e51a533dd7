"""How GitLab reads and writes text: drafts, quick actions, closing phrases and job logs."""

from __future__ import annotations

import html
import re
from datetime import datetime

from markdown_it import MarkdownIt

DRAFT = re.compile(r"\A(?:(?:\[draft\]|\(draft\)|draft:)\s*)+", re.IGNORECASE)
COMMANDS = (
    "approve|assign|assign_reviewer|award|cc|close|copy_metadata|done|draft|estimate|label|lock|"
    "merge|milestone|react|ready|rebase|relabel|reopen|request_review|reviewer|shrug|spend|"
    "submit_review|subscribe|tableflip|target_branch|title|todo|unapprove|unassign|unlabel|unlock"
)
COMMAND = re.compile(
    rf"(?s:`.+?`)|^(/(?:{COMMANDS})(?: .*)?)[ \t]*(?:\n|\Z)", re.IGNORECASE | re.MULTILINE
)
TASK = re.compile(r"^[> ]*(?:[-+*]|\d+[.)]) +\[([ xX])\] +(.+)", re.MULTILINE)


def take_quick_actions(text: str) -> tuple[str, list[str]]:
    """The text as it is stored, and the commands. Only top-level paragraphs hold any."""
    text = text.replace("\r", "")
    lines = [f"{line}\n" for line in text.split("\n")]
    commands = []

    def take(found: re.Match[str]) -> str:
        if not found[1]:
            return found[0]
        commands.append(found[1].strip())
        return ""

    for token in MarkdownIt().enable("table").parse(text):
        if token.type == "paragraph_open" and token.level == 0 and token.map:
            start, end = token.map
            rest = COMMAND.sub(take, "".join(lines[start:end]))
            lines[start:end] = [rest] + [""] * (end - start - 1)
    return "".join(lines).rstrip(), commands


def closed_by(text: str, path: str, url: str) -> set[int]:
    """GitLab searches the raw text, so a phrase inside code counts. One keyword takes a list."""
    names = f"(?:{path}|{path.rpartition('/')[2]})?#"
    reference = rf"(?:{names}|{re.escape(url)}/(?:-/)?(?:issues|work_items)/)(\d+)\b"
    verb = "[Cc]los(?:e|es|ed|ing)|[Ff]ix(?:es|ed|ing)?|[Rr]esolv(?:e|es|ed|ing)"
    verb += "|[Ii]mplement(?:s|ed|ing)?"
    phrase = rf"\b(?:{verb}):? +(?:(?:issues? +)?{reference} *,? *(?:and +)?)+"
    phrases = " ".join(found[0] for found in re.finditer(phrase, text))
    return set(map(int, re.findall(reference, phrases)))


def title_note(old: str, new: str) -> str:
    def marked(title: str, change: str) -> str:
        span = f'<span class="idiff left right {change}">{html.escape(title)}</span>'
        return f'<code class="idiff">{span}</code>'

    return f"<p>changed title from {marked(old, 'deletion')} to {marked(new, 'addition')}</p>"


def description_notes(old: str, new: str) -> list[str]:
    """An edit that ticks a box is noted as that alone, whatever else it changes."""
    pairs = zip(TASK.findall(old), TASK.findall(new), strict=False)
    ticks = [
        f"marked the checklist item **{text}** as {'incomplete' if box == ' ' else 'completed'}"
        for (old_box, old_text), (box, text) in pairs
        if old_text == text and (old_box == " ") != (box == " ")
    ]
    return ticks or ["changed the description"]


def trace(name: str, log: str, status: str, at: datetime, timestamps: bool) -> str:
    def section(key: str, title: str, *lines: str) -> list[str]:
        mark = f"{int(at.timestamp())}:{key}\r\x1b[0K"
        heading = f"section_start:{mark}\x1b[0K\x1b[36;1m{title}\x1b[0;m\x1b[0;m"
        return [heading, *lines, f"section_end:{mark}"]

    lines = [
        "\x1b[0KRunning with gitlab-runner 18.7.0 (0a1b2c3d)\x1b[0;m",
        *section("get_sources", "Getting source from Git repository", "Created fresh repository."),
        *section(
            "step_script",
            'Executing "step_script" stage of the job script',
            f"\x1b[32;1m$ make {name}\x1b[0;m",
            *log.splitlines(),
        ),
    ]
    if status != "running":
        lines += section("cleanup_file_variables", "Cleaning up project directory")
        ends = {"failed": "31;1mERROR: Job failed: exit code 1", "success": "32;1mJob succeeded"}
        lines += [f"\x1b[{ends[status]}", "\x1b[0;m"]
    if not timestamps:
        return re.sub(r"(section_end:.*)\n", r"\1", "\n".join(lines) + "\n")
    # After the time come the stream, O or E, and a plus if the line continues the last.
    return "".join(
        f"{at:%Y-%m-%dT%H:%M:%S.%f}Z "
        + ("00O+" if last.startswith("section_end") else "00O " if "\x1b[0K" in line else "01O ")
        + f"{line}\n"
        for last, line in zip(["", *lines], lines, strict=False)
    )
