"""The text of a suggestion's prompt. `tokens/planner.py` then decides how much of it the model reads."""

from llm_ls.core.requests import AnchoredPrompt, ContextFile
from llm_ls.credentials.masks import MASK
from llm_ls.suggest.anchors import Anchor
from llm_ls.suggest.cursor import CursorContext
from llm_ls.syntax.languages import language_with_id


def make_prompt(context: CursorContext, anchor: Anchor, files: tuple[ContextFile, ...]) -> AnchoredPrompt:
    """Every prompt for a suggestion is made here. `files` are the snippets that the privacy gate has just admitted."""
    # Only at a line's end is there room for more lines.
    recent_edits = context.recent_edits if anchor.typed.startswith("\n") else ""
    return AnchoredPrompt(
        path=anchor.path,
        comment=language_with_id(context.language).comment,
        files=files,
        imports=anchor.imports,
        prefix=anchor.prefix,
        suffix=anchor.suffix,
        typed=recent_edits + anchor.typed,
        edits_length=len(recent_edits),
        is_secret=anchor.is_secret,
    )


def has_masks(prompt: AnchoredPrompt, context: CursorContext) -> bool:
    """Whether we have masked something in the prompt. In the document's own text, that word is the user's."""
    texts = [context.recent_edits, *(file.text for file in prompt.files)]
    if context.has_other_cells:
        texts += [prompt.prefix, prompt.typed, prompt.suffix]
    return any(MASK in text for text in texts)
