"""Finding a data set's files: in GNNGRID_DATA, else in the user's cache, else by download."""

import hashlib
import os
import sys
import tarfile
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path

import pooch
import requests
from filelock import FileLock

from .errors import DataError

DOWNLOAD_CHUNK = 2**16


def cache_folder() -> Path:
    return pooch.os_cache("gnngrid")


@dataclass(frozen=True)
class Source:
    folders: list[str]
    """Where the files lie under GNNGRID_DATA. The first is also their folder in the cache."""
    url: str
    """A .zip or .tar.gz archive that holds the files, or the address of each with `{file}` for its name."""
    files: dict[str, str | None]
    """Each file's SHA-256, where it is known."""

    def read(self) -> dict[str, bytes]:
        """The files' contents, verified. Archives are read in place and never unpacked."""
        if contents := self.read_local():
            return contents
        cache = self._cache()
        cache.mkdir(parents=True, exist_ok=True)
        with FileLock(cache / ".lock"):
            return {name: data for url in self._urls() for name, data in self._fetch(url, cache).items()}

    def read_pickles(self) -> dict[str, bytes]:
        if None in self.files.values():
            raise DataError("a pickle can run code, so each of these files needs its SHA-256")
        return self.read()

    def read_local(self) -> dict[str, bytes] | None:
        if root := os.environ.get("GNNGRID_DATA"):
            if not Path(root).expanduser().is_dir():
                raise DataError(f"GNNGRID_DATA names {root}, which is not a folder")
            for folder in self.folders:
                if contents := self._read_folder(Path(root).expanduser() / folder):
                    return contents
        try:
            return self._read_folder(self._cache())
        except DataError as damage:
            print(f"{damage}; it is not used", file=sys.stderr)
            return None

    def _cache(self) -> Path:
        return cache_folder() / self.folders[0]

    def _urls(self) -> list[str]:
        return list(dict.fromkeys(self.url.replace("{file}", name) for name in self.files))

    def _read_folder(self, folder: Path) -> dict[str, bytes] | None:
        """From loose files or from the archive, if either is all there."""
        if all((folder / name).is_file() for name in self.files):
            return {name: self._verified(name, (folder / name).read_bytes(), folder) for name in self.files}
        archive = folder / _last_part(self.url)
        return self._read_download(self.url, archive) if archive.is_file() else None

    def _fetch(self, url: str, cache: Path) -> dict[str, bytes]:
        path = cache / _last_part(url)
        try:
            # Another job may have fetched it while this one waited for the lock.
            return self._read_download(url, path)
        except (DataError, FileNotFoundError):
            print(f"Downloading {url}", file=sys.stderr)
        partial = path.with_name(f"{path.name}.part")
        try:
            download = pooch.HTTPDownloader(progressbar=sys.stderr.isatty(), chunk_size=DOWNLOAD_CHUNK)
            download(url, partial, None)
            contents = self._read_download(url, partial)
            partial.replace(path)
        except (OSError, DataError) as error:
            missing = [
                each for each in self._urls() if each == url or not (cache / _last_part(each)).exists()
            ]
            raise DataError(
                f"could not download {path.name} ({_cause(error)}). Fetch {', '.join(missing)} "
                f"and put it in {cache}, or in {self.folders[0]} under the folder that GNNGRID_DATA names"
            ) from error
        finally:
            partial.unlink(missing_ok=True)
        return contents

    def _read_download(self, url: str, path: Path) -> dict[str, bytes]:
        if url != self.url:
            return {_last_part(url): self._verified(_last_part(url), path.read_bytes(), path.parent)}
        try:
            members = _read_archive(path, list(self.files), is_zip=url.endswith(".zip"))
        except (tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError) as error:
            raise DataError(f"{path} is not a whole archive") from error
        return {name: self._verified(name, data, path) for name, data in members.items()}

    def _verified(self, name: str, data: bytes, place: Path) -> bytes:
        expected = self.files[name]
        if expected is not None and hashlib.sha256(data).hexdigest() != expected:
            raise DataError(f"{name} in {place} is not the published file: its SHA-256 should be {expected}")
        return data


def _cause(error: Exception) -> str:
    # The text of a failed connection is several lines about the library's internals.
    return "no connection, or it broke" if isinstance(error, requests.ConnectionError) else str(error)


def _last_part(url: str) -> str:
    return url.rsplit("/", 1)[-1]


def _read_archive(path: Path, names: list[str], is_zip: bool) -> dict[str, bytes]:
    def member(name: str, members: list[str]) -> str:
        for each in members:
            if f"/{each}".endswith(f"/{name}"):
                return each
        raise DataError(f"{path} does not hold {name}")

    if is_zip:
        with zipfile.ZipFile(path) as zipped:
            return {name: zipped.read(member(name, zipped.namelist())) for name in names}
    with tarfile.open(path) as tar:
        return {name: tar.extractfile(member(name, tar.getnames())).read() for name in names}  # pyright: ignore
