"""Finding and reading workflows: the shipped ones, the user's, and a trusted project's."""

from collections.abc import Collection, Sequence
from pathlib import Path

from fq.core.encoding import text_of
from fq.core.errors import UsageError
from fq.nodes.structured_answer import check_schema
from fq.workflows.definition import Workflow
from fq.workflows.parsing import parse

MAX_FILE_BYTES = 256_000
SHIPPED = Path(__file__).parent


def workflow_paths(folders: Sequence[Path]) -> dict[str, Path]:
    """A later folder's replaces an earlier one's of the same name."""
    return {
        path.stem: path
        for folder in folders
        for pattern in ("*.yml", "*.yaml")
        for path in sorted((folder / "workflows").glob(pattern))
        if not path.name.startswith(".")
    }


def read_workflow(path: Path, modes: Collection[str]) -> Workflow:
    if not path.is_file():
        raise UsageError(f"{path} is not a file.")
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None
    if len(data) > MAX_FILE_BYTES:
        raise UsageError(f"{path} is over {MAX_FILE_BYTES:,} bytes. Move long scripts and texts to files of their own.")
    if (source := text_of(data)) is None:
        raise UsageError(f"{path} is not text. Save it as UTF-8.")
    return parse(source, path.stem, str(path), modes, check_schema)
