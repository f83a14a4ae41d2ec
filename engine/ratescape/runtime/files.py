"""Writing results, so that a crash or a full disk never leaves half a file or harms an earlier one."""

import os
import secrets
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from ratescape.runtime.errors import OPTION, InputError


def user_path(path: str | os.PathLike[str]) -> Path:
    """With `~` expanded. `Path.expanduser` would raise on a file name such as `~draft.fasta`."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


@contextmanager
def attempting(action: str, place: object) -> Iterator[None]:
    """Turn the system's refusal into a message: "PLACE: cannot ACTION: why"."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{place}: cannot {action}: {error.strerror}.") from None


def write_file(path: str | os.PathLike[str], text: str, *, overwrite: bool = False) -> None:
    write_files({user_path(path): [text]}, overwrite=overwrite)


def write_files(
    texts: Mapping[Path, Iterable[str]], *, overwrite: bool = False, outdated: Iterable[Path] = ()
) -> None:
    """Write each text, given in chunks.

    All are written in full under other names. Only then are the `outdated` files removed, and the new ones
    put in place.
    """
    drafts: dict[Path, Path] = {}
    try:
        for path, chunks in texts.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            drafts[path] = path.parent / f".{secrets.token_hex(6)}.part"
            with drafts[path].open("x", encoding="utf-8", errors="backslashreplace", newline="") as stream:
                stream.writelines(chunks)
                stream.flush()
                os.fsync(stream.fileno())
        if not overwrite:
            _refuse_existing(texts)
        remove_files(outdated)
        for path, draft in drafts.items():
            draft.replace(path)
    except OSError as error:
        raise InputError(f"{path}: cannot write the file: {error.strerror}.") from None
    finally:
        for draft in drafts.values():
            if os.path.lexists(draft):
                draft.unlink()


def remove_files(paths: Iterable[Path]) -> None:
    for path in paths:
        with attempting("replace the file", path):
            path.unlink(missing_ok=True)


def move_file(path: Path, destination: Path) -> None:
    _refuse_existing([destination])
    with attempting("move the file", path):
        destination.parent.mkdir(exist_ok=True)
        path.rename(destination)


def check_destination(paths: list[Path], *, overwrite: bool) -> None:
    """Refuse before the work starts what could not be written after it. The paths share one folder."""
    if not overwrite:
        _refuse_existing(paths)
    folder = paths[0].parent
    with attempting("write in this folder", folder):
        existing = next(place for place in (folder, *folder.parents) if place.exists())
        tempfile.TemporaryFile(dir=existing).close()


def _refuse_existing(paths: Iterable[Path]) -> None:
    for path in paths:
        if os.path.lexists(path):
            raise InputError(
                f"{path} already exists. Choose another place, or replace it with {OPTION['overwrite']}."
            )
