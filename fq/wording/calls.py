"""A tool call in a few words."""

import json
from collections.abc import Mapping

_MAIN_ARGUMENTS = ("command", "pattern", "path", "paths", "table", "sql", "query", "question", "task", "url", "id")


def about_call(args: Mapping[str, object]) -> str:
    values = [args[name] for name in _MAIN_ARGUMENTS if name in args][:2]
    main = [" ".join(map(str, value)) if isinstance(value, list) else str(value) for value in values]
    if "task" in args and "mode" in args:
        return f"{args['mode']}: {args['task']}"
    return " ".join(main) if main or "todos" in args or not args else json.dumps(args, ensure_ascii=False)
