"""The variables that the service inherits. Runs bring their own, so it gets only what finds its files and store."""

from collections.abc import Mapping

# Whole names, since a prefix such as LANG or HOME also matches LANGFUSE_SECRET_KEY and HOMEBREW_GITHUB_API_TOKEN.
_INHERITED = """
    PATH HOME TZ TZDIR TMPDIR LD_LIBRARY_PATH SSL_CERT_FILE SSL_CERT_DIR
    LANG LANGUAGE LC_ALL LC_COLLATE LC_CTYPE LC_MESSAGES LC_MONETARY LC_NUMERIC LC_TIME
    XDG_CACHE_HOME XDG_CONFIG_HOME XDG_DATA_HOME XDG_RUNTIME_DIR XDG_STATE_HOME
    PYTHONPATH PYTHONHOME PYTHONUSERBASE PYTHONNOUSERSITE PYTHONUTF8 PYTHONIOENCODING PYTHONUNBUFFERED
    PYTHONDONTWRITEBYTECODE PYTHONPYCACHEPREFIX PYTHONHASHSEED PYTHONWARNINGS PYTHONFAULTHANDLER PYTHONTZPATH
    FQ_HOME FQ_REDIS_URL FQ_THREADS FQ_IDLE_SECONDS FQ_LEASE_SECONDS FQ_KEEP_DAYS
"""


def service_environment(env: Mapping[str, str]) -> dict[str, str]:
    return {"MALLOC_ARENA_MAX": "2", **{name: env[name] for name in _INHERITED.split() if name in env}}


def without_window(env: Mapping[str, str]) -> dict[str, str]:
    """Less what ties a request to one shell window and its conversation."""
    return {name: text for name, text in env.items() if name != "FQ_SESSION" and not name.startswith("_FQ_")}
