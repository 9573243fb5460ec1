"""Which files are secret, by their names."""

import fnmatch
import os
import re
from collections.abc import Sequence

SECRET_NAMES = tuple(
    """
    .env .env.* .env-* .env_* *.env .envrc .dev.vars .netrc _netrc .npmrc .pypirc .pgpass pgpass.conf .my.cnf
    .htpasswd .s3cfg .boto .dockercfg .git-credentials .vault-token .vault_pass* .vault-pass* .secrets
    .credentials.json credentials.json credentials.toml client_secret*.json service-account*.json
    secrets.json secrets.yaml secrets.yml secrets.toml *.tfstate *.tfstate.backup
    id_rsa* id_dsa* id_ecdsa* id_ed25519* *.pem *.key *.p8 *.p12 *.pfx *.ppk *.jks *.keystore *.kdbx
    kubeconfig .bash_history .zsh_history .psql_history .mysql_history
    """.split()  # noqa: SIM905
)
SECRET_FOLDERS = (
    *(".ssh", ".gnupg", ".aws", ".azure", ".kube", ".password-store"),
    *(".config/gcloud", ".config/gh", ".local/share/keyrings"),
)
_SECRET_PATHS = (*SECRET_FOLDERS, ".docker/config.json")
_PUBLIC_NAMES = ("*.example", "*.sample", "*.template", "*.dist", "*.pub", "example.env", "sample.env")
_PUBLIC_CERTIFICATES = ("cacert.pem", "ca-bundle.pem", "roots.pem", "fullchain.pem", "chain.pem")
# What editors, patch and people add to the name of a copy.
_COPY = re.compile(r"(?:[~#]|\.(?:bak|backup|old|orig|save|sw[op]|tmp|copy|~\d+~)|[ _-]copy| \(?\d\)?)$")


def _any_glob(globs: Sequence[str]) -> re.Pattern[str]:
    return re.compile("|".join(map(fnmatch.translate, globs)))


_SECRET_NAME = _any_glob(SECRET_NAMES)
_PUBLIC_NAME = _any_glob(_PUBLIC_NAMES + _PUBLIC_CERTIFICATES)
_SECRET_PATH = re.compile(rf"/(?:{'|'.join(map(re.escape, _SECRET_PATHS))})(?:/|$)|^/proc/.*/environ$")


def is_secret_file(path: str | os.PathLike[str]) -> bool:
    """Judged by name alone, in any case: some file systems ignore it."""
    text = "/" + os.fspath(path).lower().lstrip("/")
    name = _COPY.sub("", text.rpartition("/")[2]).removeprefix("#")
    if _SECRET_NAME.match(name) and not _PUBLIC_NAME.match(name):
        return True
    return _SECRET_PATH.search(text) is not None
