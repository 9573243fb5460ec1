"""What is known of commands that are not read-only: which are high risk, and what "always" may save."""

import re
import shlex
from collections.abc import Sequence
from itertools import pairwise

from fq.policy.bash.words import Word
from fq.policy.bash.wrappers import SHELLS, is_wrapper, program, wrapped
from fq.policy.readonly.git import split_git
from fq.policy.readonly.programs import READERS

_ANY = r"(?:\S+ )*?"
_FEW = r"(?:\S+ ){0,4}?"
# Matched at the start of a command's words, each followed by a space.
_DANGERS = {
    reason: re.compile("|".join(patterns))
    for reason, patterns in {
        "runs as another user": ["(?:sudo|doas|su|pkexec|chroot) "],
        "deletes files in bulk": [
            rf"rm {_ANY}(?:-[a-zA-Z]*[rR]|--r)",
            f"find {_ANY}-delete ",
            "(?:shred|rimraf) ",
            f"mv {_ANY}/dev/null ",
        ],
        "can discard work or history": [
            "git (?:clean|restore|rebase|filter-branch|filter-repo|update-ref|prune|gc) ",
            f"git reset {_ANY}--(?:hard|merge) ",
            rf"git (?:checkout|switch) {_ANY}(?:--|\.|-[a-zA-Z]*[fBC]|--force|--discard-changes) ",
            rf"git (?:branch|tag) {_ANY}(?:-[a-zA-Z]*[dDfM][a-zA-Z]*|--delete|--force) ",
            "git (?:stash (?:drop|clear)|reflog (?:expire|delete)|worktree remove) ",
        ],
        "changes what git runs or where it sends": ["git (?:config|remote (?:add|set-url)|credential) "],
        "rewrites or deletes remote history": [
            rf"git push {_ANY}(?:-[a-zA-Z]*[fd]|--force|--delete|--mirror|--prune|[+:])"
        ],
        "publishes": [
            "git (?:push|send-email) ",
            "(?:npm|pnpm|yarn|bun|cargo|uv|poetry|hatch|flit) (?:un)?publish ",
            "(?:twine upload|gem (?:push|yank)|cargo (?:yank|owner)|dotnet nuget (?:push|delete)) ",
            "(?:npm (?:deprecate|dist-tag|owner|access)|(?:lerna|changeset|yarn npm) publish|goreleaser release) ",
            f"(?:npm|pnpm|yarn) {_FEW}publish ",
            rf"mvnw? {_ANY}(?:deploy|release:perform) ",
            rf"gradlew? {_ANY}(?:\S*:)?publish(?!\w*MavenLocal)\w* ",
            "(?:semantic-release|gh-pages|mkdocs gh-deploy) ",
        ],
        "reaches other machines": [
            "(?:curl|wget|ssh|scp|sftp|rsync|ftp|telnet|nc|ncat|netcat|socat|mail|sendmail) ",
            "(?:gh|glab|aws|gcloud|gsutil|az|kubectl|helm|ansible|ansible-playbook|flyctl|heroku|vercel) ",
            f"(?:terraform|tofu|terragrunt|pulumi) {_FEW}(?:apply|destroy|up|import|state (?:rm|push)) ",
            "(?:fly|doctl|eksctl|rclone|s3cmd|ngrok|cloudflared|nmap|vault) ",
            f"(?:netlify|firebase|wrangler|serverless|sls|cdk|sam) {_FEW}(?:deploy|publish|destroy|remove|delete) ",
        ],
        "can change a database": [
            "(?:psql|mysql|mysqladmin|mariadb|mongo|mongosh|mongorestore|redis-cli|dropdb|pg_restore) ",
            r"(?:python \S*)?manage\.py (?:flush|reset_db) |(?:rails|rake) db:(?:drop|reset) ",
            f"prisma (?:migrate reset|db push {_FEW}--(?:force-reset|accept-data-loss)) |alembic downgrade base ",
        ],
        "changes the system": [
            r"(?:dd|mkfs\S*|fdisk|parted|wipefs|diskutil|u?mount|shutdown|reboot|halt|poweroff) ",
            "(?:systemctl|service|launchctl|crontab|at|iptables|nft|passwd|useradd|userdel|usermod|chown) ",
            "(?:apt|apt-get|dpkg|dnf|yum|pacman|apk|snap|brew|docker|podman|tmux|screen|osascript) ",
            f"(?:npm|pnpm|yarn) {_ANY}(?:-g|--global) ",
            rf"chmod {_ANY}(?:-[a-z]*R|--recursive|[ugoa]*\+[rwx]*s|[2467][0-7]{{3}} )",
            "(?:docker-compose|ufw|setenforce|modprobe|swapoff|chsh|sysctl -w|go env -w|rustup self) ",
            "(?:(?:npm|pnpm|yarn|pip[0-9.]*) config set|npm cache clean|go clean -modcache) ",
        ],
        "ends processes": ["(?:kill|pkill|killall|kill-port) ", f"fuser {_ANY}-k"],
        "controls fq itself": ["(?:fq|fq-agent) "],
        "shows the environment, which may hold secrets": [
            r"printenv (?!(?:(?:[A-Z_]*PATH|[A-Z_]*HOME|SHELL|VIRTUAL_ENV|NODE_ENV) )+\Z)",
            r"(?:env|set|export|declare|typeset)(?: -[px0]+)? \Z",
        ],
    }.items()
}
_NEEDS_NETWORK = re.compile(
    r"(?:pip[\d.]*|uv pip|pipx|gem|cargo|go|conda|bundle|composer) (?:install|download|get|fetch|update) "
    r"|(?:npm|pnpm|yarn|bun|uv|poetry) (?:install|i|ci|add|update|upgrade|sync|lock) "
)
_CHANGES_REPOSITORY = re.compile(
    "git (?:add|am|bisect|branch|checkout|cherry-pick|clone|commit|fetch|init|ls-remote|merge|mv|notes|pull"
    "|remote|reset|revert|rm|stash|submodule|switch|tag|worktree) "
)
_GIT_ONLY_LOOKS = re.compile(
    r"git (?:clean (?:-[dxX]+ )*(?:-[dfxX]*n[dfxX]*|--dry-run) (?:-[dxX]+ |[\w.]\S* )*"
    r"|config (?:--(?:local|global) )?(?:--get )?(?:user|core|init|branch|pull)\.[\w.-]+ "
    r"|(?:branch (?:-[arv]+ )*(?:--contains|--merged|--no-merged|--list)|tag (?:-l|--list|--contains|--points-at))"
    r" (?:[^-\s]\S* )*|stash (?:list|show) .*|submodule status |bisect log )"
)
_DESTROYS_OPERANDS = re.compile("(?:rm|unlink|truncate|cp /dev/null) ")
_HARMLESS_IN_THE_SANDBOX = {
    reason: re.compile(pattern)
    for reason, pattern in {
        "ends processes": r'kill (?:-\w+ )?(?:(?:%\d*|"?\$\{?(?:!|\w+)\}?"?|\$\(jobs_-p\)) )+',
        "only tries out publishing": r"(?:npm|pnpm|cargo) publish (?:--[a-z-]+ )*?--dry-run (?:--(?!no-dry)[a-z-]+ )*",
        "makes files usable": r"chmod -R u?\+[rwxX]+ (?:[^-\s]\S* )+",
        "copies files": r"rsync (?:-[avrqhP]+ |--exclude[= ]\S+ )*(?:[\w./][\w./-]* ){2,}",
        "makes a scratch file": r"dd if=/dev/(?:zero|u?random) of=/tmp/[\w.-]+ (?:(?:bs|count|status)=\w+ )+",
        "only reads": r"git (?:-c (?:color\.\w+=\w+|core\.pager=cat|core\.quotepath=\w+) )+(?:diff|log|status) .*",
    }.items()
}
_NAME_THEIR_OUTPUT = re.compile(r"curl|go|rustc|cc|c\+\+|gcc|g\+\+|clang(?:\+\+)?")
_DEPLOYS = re.compile(
    rf"(?:make|just|rake|(?:npm|pnpm|yarn|bun)(?: run)?) {_ANY}(?:deploy|publish)(?:[:_-]\S+)? "
    r"|(?:(?:ba)?sh (?:\S*/)?)?(?:deploy|publish)(?:[_-]\S+)?\.sh (?!.*--(?:dry-run|help) )"
)
LOOPBACK = r"(?:localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1\])"
_LOCAL_URL = re.compile(rf"(?:\w+://)?{LOOPBACK}(?::[\w${{}}]+)?(?:[/?#]|\Z)")
_WRITE_EVERY_OPERAND = {"rm", "rmdir", "unlink", "mv", "touch", "mkdir", "tee", "truncate", "chmod", "shred"}
_WRITE_THE_LAST_OPERAND = {"cp", "ln", "install", "uniq", "xxd", "rsync"}
_INTERPRETERS = {"python", "node", "deno", "ruby", "perl", "php", "lua", "rscript", *SHELLS}
_RUN_THEIR_ARGUMENTS = {"eval", "source", ".", "trap", "script", "cd", "pushd", "export", "alias", "set"}
_HAVE_SUBCOMMANDS = re.compile(
    r"git|npm|pnpm|yarn|bun|cargo|go|uv|pip[\d.]*|poetry|pdm|hatch|conda|make|just|mvn|gradlew?|dotnet|swift"
    r"|bundle|rake|gem|mix|composer|terraform|ruff"
)


def _spelled(words: Sequence[Word]) -> str:
    name, arguments = program(words), [word.text for word in words[1:]]
    if name == "git":
        arguments = arguments[split_git(arguments) :]
    return joined([name, *arguments])


def joined(texts: Sequence[str]) -> str:
    """Each word with a space after it and none inside, for a pattern to match."""
    return "".join(re.sub(r"\s", "_", text or "_") + " " for text in texts)


def danger(words: Sequence[Word]) -> str:
    """Why the command is high risk, or nothing."""
    spelled = _spelled(words)
    if program(words) == "git":
        texts = [word.text for word in words[1:]]
        if any(re.match("-c|--config-env|--exec-path", text) for text in texts[: split_git(texts)]):
            return "sets options that can make git run any program"
    if _GIT_ONLY_LOOKS.fullmatch(spelled):
        return ""
    if _DESTROYS_OPERANDS.match(spelled) and not all(word.known for word in words):
        return "deletes files that are not named"
    return next((reason for reason, pattern in _DANGERS.items() if pattern.match(spelled)), "")


def contained_by_sandbox(words: Sequence[Word]) -> str:
    """What a risky command does that the sandbox keeps to the session's own servers and processes, or nothing.

    The sandbox is the guard. This only tells what can work there.
    """
    spelled = joined([word.text for word in words])
    if reason := next((reason for reason, form in _HARMLESS_IN_THE_SANDBOX.items() if form.fullmatch(spelled)), ""):
        return reason
    if program(words) in ("xargs", "time") and (inner := wrapped(words)):
        words = inner[0]
    texts = [word.text.strip('"') for word in words[1:]]
    urls = [text for text in texts if _LOCAL_URL.match(text) or re.match(r"\w+://", text)]
    is_local = program(words) in ("curl", "wget", "nc") and urls and all(map(_LOCAL_URL.match, urls))
    return "calls a server on localhost" if is_local else ""


def outgrows_sandbox(words: Sequence[Word]) -> str:
    """Why the command is sure to fail in the sandbox, or nothing."""
    spelled = _spelled(words)
    if _CHANGES_REPOSITORY.match(spelled) and not _GIT_ONLY_LOOKS.fullmatch(spelled):
        return "changes the repository"
    if re.match(
        rf"(?:make|ninja) (?!{_ANY}(?:-n |DESTDIR=|(?:PREFIX|prefix)=(?!/usr|/opt|~))){_ANY}(?:un)?install ", spelled
    ):
        return "installs outside the workspace"
    if _DEPLOYS.match(spelled):
        return "seems to deploy, which needs the network"
    return "needs the network" if _NEEDS_NETWORK.match(spelled) else ""


def written_paths(name: str, arguments: Sequence[str]) -> list[str]:
    """The paths that a common file command is seen to change."""
    operands = [text for text in arguments if not text.startswith("-")]
    if name in _WRITE_EVERY_OPERAND:
        return operands
    named = [text.partition("=")[2] for text in arguments if re.match("--(?:output|target-directory)=", text)]
    option = {"sort": "-o", "tree": "-o", "cp": "-t", "ln": "-t", "install": "-t", "unzip": "-d"}.get(name)
    if name == "tar" and arguments and re.match("-?[a-z]*x|--extract", arguments[0]):
        option = "-C"
    named += [value for before, value in pairwise(arguments) if before == option]
    if name in ("sed", "perl") and any(re.match("-[a-zA-Z]*i|--in-place", text) for text in arguments):
        scripts = {value for before, value in pairwise(arguments) if before == "-e"}
        return [text for text in operands if text not in scripts] if scripts else operands[1:]
    return named or (operands[1:][-1:] if name in _WRITE_THE_LAST_OPERAND else [])


def output_paths(name: str, arguments: Sequence[str]) -> list[str]:
    """The files that a compiler or a download is told to write."""
    if name == "dd":
        return [text.removeprefix("of=") for text in arguments if text.startswith("of=")]
    named = [value for before, value in pairwise(arguments) if before in ("-o", "--output")]
    return named if _NAME_THEIR_OUTPUT.fullmatch(name) else []


def prefix_for_always(words: Sequence[Word]) -> str:
    """The first words that say what kind of command this is. Nothing if they would allow any program."""
    length = _prefix_length(words)
    if not length or any(not word.known or word.pattern for word in words[:length]):
        return ""
    return shlex.join(word.text for word in words[:length])


def _prefix_length(words: Sequence[Word]) -> int:
    name = program(words)
    texts = [word.text for word in words]
    names_a_task = len(words) > 1 and not texts[1].startswith("-")
    if name in _RUN_THEIR_ARGUMENTS:
        return 0
    if name in READERS:  # it was an option or a script that made it ask, so that is part of the prefix
        return 0 if wrapped(words) else len(words)
    if is_wrapper(words) or (name == "python" and texts[1:2] == ["-m"]):
        inner = next(iter(wrapped(words)), [])
        length = _prefix_length(inner) if inner and name not in ("xargs", "parallel") else 0
        return length and len(words) - len(inner) + length
    if name in _INTERPRETERS:
        return 2 if names_a_task and texts[1] not in ("eval", "/dev/stdin") else 0
    if not _HAVE_SUBCOMMANDS.fullmatch(name):
        return 1
    if not names_a_task:
        return len(words) if name in ("make", "just") else 0
    if texts[1] in ("run", "pip", "tool", "submodule", "bisect") and name != "cargo":
        return 3 if len(words) > 2 and re.fullmatch(r"(?!foreach|run)[\w.][\w:./-]*", texts[2]) else 0
    return 2
