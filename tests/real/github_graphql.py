"""Runs queries against GitHub's published schema, so that a wrong field fails as it would there."""

from __future__ import annotations

import functools
import json
import os
from pathlib import Path
from typing import Any

import graphql
from forge_http import Json


class Refusal(Exception):
    """An entry of `errors`, with its `type`."""

    def __init__(self, kind: str, message: str):
        super().__init__(message)
        self.kind = kind


@functools.cache
def schema() -> graphql.GraphQLSchema:
    # GitHub's database ids have outgrown the 32 bits of the Int that the schema declares.
    vars(graphql.GraphQLInt).update(serialize=int, coerce_output_value=int)
    introspection = json.loads(Path(os.environ["GITHUB_SCHEMA"]).read_text())
    return graphql.build_client_schema(introspection, assume_valid=True)


def execute(query: str, variables: Json, root: Json) -> Json:
    """Objects are dicts. A field with arguments is a function, and a connection is a list."""
    result = graphql.graphql_sync(
        schema(), query, root, variable_values=variables, field_resolver=resolve
    )
    errors = [
        dict(error.formatted)
        | ({"type": error.original_error.kind} if isinstance(error.original_error, Refusal) else {})
        for error in result.errors or []
    ]
    # A query that was never run has no `data` at all.
    ran = result.data is not None or any("path" in error for error in errors)
    return ({"data": result.data} if ran else {}) | ({"errors": errors} if errors else {})


def resolve(source: Json, info: graphql.GraphQLResolveInfo[None], **args: Any) -> Any:
    name = info.field_name
    if name not in source:
        raise NotImplementedError(f"the mock does not know {info.parent_type.name}.{name}")
    paging = {key: args.pop(key, None) for key in ("first", "last", "after", "before")}
    value = source[name](**args) if callable(source[name]) else source[name]
    if not (isinstance(value, list) and str(info.return_type).rstrip("!").endswith("Connection")):
        return value
    size = paging["first"] or paging["last"] or 0
    if size > 100:
        raise Refusal("EXCESSIVE_PAGINATION", f"`{name}` gives at most 100 records, not {size}.")
    # Search counts every match and gives the first thousand.
    page = page_of(value[:1000] if name == "search" else value, **paging)
    if not size:
        page["nodes"] = functools.partial(unbounded, name)
    return page | {"issueCount": len(value)}


def unbounded(name: str) -> None:
    raise Refusal("MISSING_PAGINATION_BOUNDARIES", f"`{name}` needs a `first` or `last` value.")


def page_of(
    items: list[Json],
    first: int | None = None,
    last: int | None = None,
    after: str | None = None,
    before: str | None = None,
) -> Json:
    start, end = int(after or 0), int(before) - 1 if before else len(items)
    end = min(end, start + first) if first else end
    start = max(start, end - last) if last else start
    info = {
        "hasNextPage": end < len(items),
        "hasPreviousPage": start > 0,
        "startCursor": str(start + 1) if start < end else None,
        "endCursor": str(end) if start < end else None,
    }
    return {"totalCount": len(items), "nodes": items[start:end], "pageInfo": info}
