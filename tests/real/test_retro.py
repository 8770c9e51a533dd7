"""The five measures through the real gh, against values worked out with Python's libraries."""

import json
import random
from datetime import UTC, date, datetime, timedelta
from statistics import mean, median
from zoneinfo import ZoneInfo

import pytest

# Its clocks go forward on the night of a working day, Thursday 23 April 2026.
ZONE = ZoneInfo("Africa/Cairo")
PERIODS = {
    "before": (date(2026, 4, 6), date(2026, 4, 17)),
    "after": (date(2026, 4, 20), date(2026, 5, 1)),
}
FLAGS = [word for side, days in PERIODS.items() for word in (f"--{side}", f"{days[0]}..{days[1]}")]
START = datetime(2026, 4, 4, tzinfo=UTC)
PEOPLE = [{"__typename": "User", "login": "reviewer"}, None]
BOTS = [{"__typename": "Bot", "login": "linter"}, {"__typename": "User", "login": "CI-User"}]
AUTHOR = {"__typename": "User", "login": "me"}


def day_of(at):
    return (at.astimezone(ZONE).replace(tzinfo=None) - timedelta(hours=5)).date()


def counts(at, side):
    return PERIODS[side][0] <= day_of(at) <= PERIODS[side][1] and day_of(at).weekday() < 5


def stamp(at):
    return at and at.strftime("%Y-%m-%dT%H:%M:%SZ")


def made_up_prs(rng):
    # Over 1,000 in each period, and on one day alone.
    minutes = [rng.randrange(30 * 1440) for _ in range(2400)]
    for number, minute in enumerate(
        minutes + [4 * 1440 + rng.randrange(1440) for _ in range(1010)]
    ):
        created = START + timedelta(minutes=minute)
        merged = created + timedelta(minutes=rng.randrange(5000)) if number % 4 else None
        reviews = [
            {
                "state": rng.choice(["APPROVED", "COMMENTED", "PENDING"]),
                "commit": {"oid": str(rng.randrange(300))} if rng.random() < 0.9 else None,
                "author": rng.choice([*PEOPLE, *BOTS, AUTHOR]),
            }
            for _ in range(250 if number % 200 == 1 else rng.randrange(12))
        ]
        yield {
            "id": f"PR_{number}",
            "url": f"http://github.localhost/acme/r{number % 3}/pull/{number}",
            "headRefName": "mine" if number % 5 else "yonabe/t",
            "createdAt": stamp(created),
            "mergedAt": stamp(merged),
            "closedAt": stamp(merged),
            "allReviews": reviews,
        }


def made_up_work(rng):
    """Each day runs from the morning to past midnight."""
    for day in range(30):
        at = START + timedelta(days=day, hours=6, minutes=rng.randrange(120))
        stop = START + timedelta(days=day, hours=22, minutes=rng.randrange(90))
        while at < stop:
            end = at + timedelta(minutes=rng.randrange(5, 70))
            yield at, end, rng.choice("ab")
            at = end + timedelta(minutes=rng.choice([0, 5, 14, 15, 40]))


def rounds(pr, who):
    given = [one for one in pr["allReviews"] if one["state"] != "PENDING" and one["author"] in who]
    return len({json.dumps(one["commit"]) for one in given})


def expected(prs, work, side):
    time = datetime.fromisoformat
    created = [pr for pr in prs if counts(time(pr["createdAt"]), side)]
    merged = [pr for pr in prs if pr["mergedAt"] and counts(time(pr["mergedAt"]), side)]
    days, stretches = {}, []
    for start, end, task in work:
        days.setdefault(day_of(start), []).extend([start, end])
        if stretches and stretches[-1][2] == task and (start - stretches[-1][1]).seconds < 900:
            stretches[-1][1] = end
        else:
            stretches.append([start, end, task])

    def at_night(branches):
        ours = [pr for pr in created if pr["headRefName"] in branches]
        return [not 5 <= time(pr["createdAt"]).astimezone(ZONE).hour < 22 for pr in ours]

    hour, minute = timedelta(hours=1), timedelta(minutes=1)
    return {
        "working_span_h": [
            (day[-1] - day[0]) / hour for day in days.values() if counts(day[0], side)
        ],
        "lead_time_h": [(time(pr["mergedAt"]) - time(pr["createdAt"])) / hour for pr in merged],
        "night_pr_share": at_night(["mine", "yonabe/t"]),
        "runner_only": at_night(["yonabe/t"]),
        "without_runner": at_night(["mine"]),
        "focus_min": [(end - start) / minute for start, end, _ in stretches if counts(start, side)],
        "review_rounds": [rounds(pr, PEOPLE) for pr in merged],
        "with_bots": [rounds(pr, PEOPLE + BOTS) for pr in merged],
    }


def by_name(report):
    return {one["name"]: one for top in report["measures"] for one in [top, *top["parts"]]}


def test_the_measures_match_across_midnight_dst_bots_pages_and_the_search_cap(world):
    rng = random.Random(8)
    world.github.prs, work = list(made_up_prs(rng)), list(made_up_work(rng))
    local = [[f"{at.astimezone(ZONE):%Y/%m/%d %H:%M}" for at in row[:2]] + [row[2]] for row in work]
    world.write("times.csv", "\n".join(["開始,終了,タスク", *map(",".join, local)]))
    world.write("home/.config/yonabe/config.toml", f"timezone = '{ZONE}'\nretro.bots = ['ci-user']")
    world.env["YONABE_NOW"] = "2026-06-01T00:00:00Z"

    world.github.failing_cursor = "100"
    assert "Something went wrong" in world.execute("yonabe", "--json", "retro", *FLAGS, codes=(1,))

    world.github.failing_cursor = None
    report = world.yonabe("retro", *FLAGS, "--times", "../times.csv")
    assert report["warnings"] == []
    for side in PERIODS:
        for name, values in expected(world.github.prs, work, side).items():
            found = by_name(report)[name]
            value = (mean if isinstance(values[0], bool) else median)(values)
            assert (found[side], found[f"n_{side}"]) == (pytest.approx(value), len(values)), name
            assert found[f"interval_{side}"]["low"] <= value <= found[f"interval_{side}"]["high"]
    rows = [row for row in work if day_of(row[0]) == date(2026, 4, 23)]
    first, last = rows[0][0], rows[-1][1]
    assert first.astimezone(ZONE).utcoffset() != last.astimezone(ZONE).utcoffset()
    thursday = {"day": "2026-04-23", "value": pytest.approx((last - first).seconds / 3600), "n": 1}
    assert thursday in report["measures"][0]["days_after"]

    asked = world.github.searches
    assert world.yonabe("retro", *FLAGS, "--times", "../times.csv") == report
    assert world.github.searches == asked


def test_reviews_past_the_first_hundred_are_counted(world):
    reviews = [
        {"state": "COMMENTED", "commit": {"oid": str(n)}, "author": None} for n in range(230)
    ]
    at = "2026-04-21T12:00:00Z"
    world.github.prs = [
        next(made_up_prs(random.Random(1))) | {"mergedAt": at, "allReviews": reviews}
    ]
    assert by_name(world.yonabe("retro", *FLAGS))["review_rounds"]["after"] == 230
