"""Downloads from the hub. Imported only by the fetching process."""

import functools
import glob
import hashlib
import re
from collections.abc import Callable
from http import HTTPStatus
from pathlib import Path
from typing import Any

import huggingface_hub
from filelock import FileLock
from huggingface_hub import constants
from huggingface_hub.errors import HfHubHTTPError
from huggingface_hub.file_download import http_get
from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]

from llm_ls.core.errors import LlmLsError
from llm_ls.core.files import replace_file
from llm_ls.models.sources import HUB_NAME, HubModel, choose_file, parts_of

OnProgress = Callable[[float], None]


class ProgressBar:
    """The part of tqdm that huggingface_hub calls."""

    def __init__(self, report: OnProgress, total: int | None = None, initial: int = 0, **_: Any) -> None:
        self._report, self._total, self._done = report, total, initial

    def __enter__(self) -> "ProgressBar":
        return self

    def __exit__(self, *_: object) -> None:
        pass

    def update(self, size: int) -> None:
        self._done += size
        if self._total:
            self._report(self._done / self._total)


def download_model(model: HubModel, report: OnProgress) -> None:
    if not (file := model.named_file):
        names = [name for name in huggingface_hub.list_repo_files(model.repo) if HUB_NAME.fullmatch(f"a/b:{name}")]
        if not (file := choose_file(names, model.file)):
            found = ", ".join(name for name in names if name.endswith(".gguf"))
            fix = f"Name one as {model.repo}:FILE, from {found}" if found else "It has none; choose one that does"
            raise LlmLsError(f"Cannot choose a GGUF file in {model.repo}. {fix}.")
    for part in parts_of(file):
        download(model.repo, part, model.folder / part, report)


def download(repo: str, file: str, target: Path, report: OnProgress, revision: str | None = None) -> None:
    """Downloads a file, which appears only once it is whole. Unlike hf_hub_download, this resumes after a break."""
    if target.is_file():
        return
    url = huggingface_hub.hf_hub_url(repo, file, revision=revision)
    remote = metadata_of(url)
    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{target}.lock"):
        if target.is_file():
            return
        # Named by content, so that a file which changed on the hub is not joined to its old beginning.
        partial = Path(f"{target}.{hashlib.sha256(f'{remote.etag}'.encode()).hexdigest()[:12]}.partial")
        for outdated in set(target.parent.glob(f"{glob.escape(target.name)}.*.partial")) - {partial}:
            outdated.unlink()
        with partial.open("ab") as stream:
            bar: Any = functools.partial(ProgressBar, report)
            headers = build_hf_headers()
            http_get(url, stream, resume_size=stream.tell(), expected_size=remote.size, headers=headers, tqdm_class=bar)
        # The tag of a large file is its checksum.
        if re.fullmatch("[0-9a-f]{64}", remote.etag or "") and checksum(partial) != remote.etag:
            partial.unlink()
            raise LlmLsError(f"The download of {file} arrived damaged, and was deleted. Run `llm-ls pull` again.")
        replace_file(partial, target)


def metadata_of(url: str) -> huggingface_hub.HfFileMetadata:
    """Waits out a rate limit. Asking for retries from the start would also keep an offline user waiting."""
    ask = functools.partial(huggingface_hub.get_hf_file_metadata, url, timeout=constants.HF_HUB_ETAG_TIMEOUT)
    try:
        return ask()
    except HfHubHTTPError as error:
        if error.response.status_code != HTTPStatus.TOO_MANY_REQUESTS:
            raise
    return ask(retry_on_errors=True)


def checksum(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
