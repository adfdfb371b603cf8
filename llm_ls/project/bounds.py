"""Which files belong to the workspace, also where the editor names none, or names a folder that is no project."""

import os
from collections.abc import Sequence
from pathlib import Path

from llm_ls.project.ignored import is_repository
from llm_ls.project.secrets import names_of
from llm_ls.project.temporary import is_temporary_folder


def is_in_workspace(file: Path, roots: Sequence[Path], edited: Path | None) -> bool:
    """Whether the file may inform `edited`. A link counts where its target lies."""
    file = real(file)
    projects = [root for root in map(real, roots) if not holds_everything(root)]
    if any(project in file.parents for project in projects):
        return True
    if edited is None:
        return False
    edited = real(edited)
    is_under_broad_root = any(real(root) in edited.parents for root in roots if real(root) not in projects)
    return (is_under_broad_root or not roots) and is_in_project_of(edited, file)


def is_in_project_of(edited: Path, file: Path) -> bool:
    project = project_of(edited)
    return project in file.parents if project else file.parent == edited.parent and not file.name.startswith(".")


def project_of(edited: Path) -> Path | None:
    """With no workspace to go by, a file's project is its repository, or else its folder."""
    folders = [folder for folder in edited.parents if not holds_everything(folder)]
    return next(filter(is_repository, folders), folders[0]) if folders else None


def project_folders(roots: Sequence[Path], edited: Path | None) -> list[Path]:
    """The folders whose files may be in the workspace, by the names that the editor uses for them."""
    projects = [root for root in roots if not holds_everything(real(root))]
    is_elsewhere = edited and not any(project in edited.parents for project in projects)
    own = project_of(edited) if edited and is_elsewhere and (not roots or len(projects) < len(roots)) else None
    return [*projects, own] if own else projects


def holds_everything(folder: Path) -> bool:
    """Whether this is a folder that an editor is often started in, and that holds the files of many programs."""
    home = real(Path(os.path.expanduser("~")))  # noqa: PTH111 - pathlib raises where there is no home
    return folder in (home, *home.parents, folder.parent) or is_temporary_folder(folder.as_posix())


def real(path: Path) -> Path:
    return names_of(path)[-1]
