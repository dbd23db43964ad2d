"""Results are written whole or not at all: never over an input, nor over a result unasked."""

import os
import secrets
import stat
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from bearingfast.errors import BearingfastError

StrPath = str | os.PathLike[str]

# The outputs that this process has claimed, and whether each may replace a file.
_claims: dict[Path, bool] = {}


@contextmanager
def claim(
    *outputs: StrPath | None, inputs: Iterable[StrPath | None] = (), overwrite: bool
) -> Iterator[None]:
    """Refuse outputs that may not be written, and reserve the rest while the block does the work.

    Args:
        outputs: The files that the block will write, through `write_whole`. None is skipped.
        inputs: The files that the work reads. Only gone through if an output exists.
        overwrite: Whether an earlier result may be replaced. An input never is.
    """
    paths = [Path(path) for path in outputs if path is not None]
    if existing := {key: path for path in paths if (key := _identity(path))}:
        for source in inputs:
            if source is not None and (key := _identity(source)) in existing:
                alias = "" if Path(source) == existing[key] else f" ({source})"
                raise BearingfastError(
                    f"{existing[key]}: is one of the inputs{alias}, which are never overwritten; "
                    "give the output another name"
                )
    with ExitStack() as held:
        for path in paths:
            target = _destination(path)
            if target.exists() and not overwrite:
                raise BearingfastError(
                    f"{path}: already exists; choose another name or pass `overwrite`"
                )
            held.enter_context(_reserve(path, target, overwrite=overwrite))
        yield


@contextmanager
def claim_folder(folder: StrPath, *, inputs: Iterable[StrPath | None] = ()) -> Iterator[None]:
    """`claim` for a folder of results, which is made if need be, and must hold no input."""
    folder, real = Path(folder), Path(os.path.realpath(folder))
    if not (new := not real.exists()):
        if not real.is_dir():
            raise BearingfastError(f"{folder}: is a file; give a folder's name")
        for source in inputs:
            if source is not None and Path(os.path.realpath(source)).is_relative_to(real):
                raise BearingfastError(
                    f"{folder}: holds the input {source}; give the output a folder of its own"
                )
    with _writing(folder):
        real.mkdir(parents=True, exist_ok=True)
    try:
        with _reserve(folder, real / "folder", overwrite=False):
            for stale in (*real.glob(".partial-*-*"), *real.glob("*/.partial-*-*")):
                if not stale.with_name(f"{stale.name.rpartition('-')[0]}.lock").exists():
                    _remove(stale)
            yield
    finally:
        if new:
            with suppress(OSError):
                real.rmdir()  # only if the work left nothing in it


def results_are_due() -> bool:
    """Whether this process is inside a block that has claimed an output."""
    return bool(_claims)


@contextmanager
def write_whole(path: StrPath) -> Iterator[Path]:
    """Yield a scratch path beside `path`, which takes its place once the block succeeds.

    A file at `path` is replaced, unless `path` is claimed without `overwrite`.
    """
    target = _destination(Path(path))
    token = secrets.token_hex(4)
    scratch = target.with_name(f"{_prefix(target)}-{token}{target.suffix}")
    try:
        with _writing(path):
            yield scratch
            with scratch.open("rb+") as file:
                os.fsync(file.fileno())
            if _claims.get(target, True):
                scratch.replace(target)
            elif _move_if_free(scratch, target):
                _claims[target] = True  # it is our own from now on
            else:
                kept = scratch.replace(target.with_stem(f"{target.stem}-{token}"))
                raise BearingfastError(
                    f"{path}: appeared while this command worked, and is left as it is; "
                    f"the new result is in {kept}"
                )
    finally:
        scratch.unlink(missing_ok=True)


def _identity(path: StrPath) -> tuple[int, int | str] | None:
    """What all the names and links of one file have in common, or None where there is no file."""
    try:
        status = Path(path).stat()
    except (OSError, ValueError):
        return None
    return status.st_dev, status.st_ino or os.path.realpath(path)  # some shares give no inodes


def _destination(path: Path) -> Path:
    """The file that writing to `path` would change, unless that cannot be written."""
    with _writing(path):
        target = Path(os.path.realpath(path))
        if path.exists():
            if not path.is_file():
                kind = "a folder" if path.is_dir() else "a device or a pipe"
                raise BearingfastError(f"{path}: is {kind}; give a file name")
            if not (path.stat().st_mode & stat.S_IWUSR and os.access(path, os.W_OK)):
                raise BearingfastError(f"{path}: is read-only; choose another name")
        elif not target.parent.is_dir():
            raise BearingfastError(
                f"{path}: the folder {path.parent} does not exist; create it first"
            )
    return target


@contextmanager
def _reserve(name: Path, target: Path, *, overwrite: bool) -> Iterator[None]:
    """Lock `target` against other commands, which also proves that its folder can be written."""
    from filelock import FileLock, Timeout

    if target in _claims:
        raise BearingfastError(f"{name}: is named for two outputs; give each its own name")
    # The system drops the lock of a process that is killed, so a stale file blocks nobody.
    lock_file = target.with_name(f"{_prefix(target)}.lock")
    lock = FileLock(lock_file, timeout=0)
    with _writing(name):
        try:
            lock.acquire()
        except Timeout:
            raise BearingfastError(
                f"{name}: another command is writing it; wait for that, or choose another name"
            ) from None
    _claims[target] = overwrite
    try:
        for stale in target.parent.glob(f"{_prefix(target)}-*"):
            _remove(stale)
        yield
    finally:
        del _claims[target]
        lock.release()
        _remove(lock_file)


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.unlink()


def _prefix(target: Path) -> str:
    """How the scratch files of one destination start, so that the next run knows them."""
    return f".partial-{zlib.crc32(os.fsencode(target.name)):08x}"


def _move_if_free(scratch: Path, target: Path) -> bool:
    try:
        os.link(scratch, target)  # unlike a rename, it fails where the name is taken
    except OSError:
        if target.exists():
            return False
        scratch.replace(target)  # a file system without hard links
    return True


@contextmanager
def _writing(path: StrPath) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise BearingfastError(
            f"{path}: cannot be written ({error.strerror or error}); "
            "check the free space and permissions"
        ) from error
