"""The names that are known to exist at a cursor: in its file, in the project, and in a list of members or modules."""

import functools
import re
from collections import Counter
from collections.abc import Callable, Sequence

from llm_ls.core.requests import Endings
from llm_ls.project.document import Document
from llm_ls.project.project import Project
from llm_ls.suggest.cursor import CursorContext
from llm_ls.suggest.listings import Listings

# Each typed letter after the first makes it so many times likelier that a name of this file is meant.
WEIGHT_A_LETTER, MAX_LETTERS = 10, 4
# A name from another file counts for this share of that, and a listed name for this many times more.
PROJECT_SHARE, LISTED_FACTOR = 1 / 3, 100
# A beginning that so many of the project's words share says nothing.
MIN_PROJECT_LETTERS, MAX_PROJECT_WORDS = 3, 200
# A smaller project does not mention most of the names that its libraries have.
MIN_INDEXED_FILES = 8
FIRST_WORD = re.compile(r"(\w*)( *=(?!=))?")

WordSearch = Callable[[str], list[str]]


class KnownNames:
    """`words_starting` searches the project. `listed` has all the names that may stand here, if anyone knows them."""

    def __init__(
        self, context: CursorContext, words_starting: WordSearch, listed: Sequence[str] = (), is_thorough: bool = True
    ) -> None:
        self.context = context
        self.listed = listed
        self._word = context.slot.word
        self._words_starting = words_starting
        self._is_thorough = is_thorough

    @functools.cached_property
    def endings(self) -> tuple[Endings, ...]:
        """What the model is steered toward."""
        if self.context.slot.kind == "new":
            return ()
        weight = WEIGHT_A_LETTER ** min(MAX_LETTERS, max(0, len(self._word) - 1))
        if self._listed_endings:
            return (Endings(tuple(self._listed_endings), weight * LISTED_FACTOR),)
        if weight == 1:
            return ()
        groups = (Endings(tuple(self._endings_in_file), weight), Endings(self._project_endings, weight * PROJECT_SHARE))
        return tuple(group for group in groups if group.texts)

    def rules_out(self, text: str) -> bool:
        """Whether the list has names that begin as typed, and the text's first word is none of them.

        An assignment may define a new member.
        """
        ending, assigns = FIRST_WORD.findall(text)[0]
        is_name = bool(self._word or ending or not text)
        return bool(self._listed_endings) and is_name and ending not in self._listed_endings and not assigns

    def is_unknown(self, name: str) -> bool:
        """Whether a name is nowhere in a project that would be expected to have it."""
        if not self._is_thorough or len(name) < MIN_PROJECT_LETTERS or name in self.listed:
            return False
        if re.search(rf"{after_no_word(name)}(?!\w)", self.context.surroundings):
            return False
        # The index has no words at all until it has had a pause to gather them.
        return name not in self._words_starting(name) and bool(self._words_starting(name[:2]))

    def usual_ending(self) -> str:
        """The ending that the word begun clearly has, for when the model does not know."""
        if self._listed_endings:
            return clear_winner(Counter(self._listed_endings))
        if not self._word:
            return ""
        lead = self.context.line_start.removesuffix(self._word)[-120:]
        word_before = re.search(r"(?<!\w)\w+\W{1,4}$", lead)
        after_the_same = self._endings_after(word_before[0] + self._word) if word_before else None
        return clear_winner(after_the_same or self._endings_in_file or Counter(self._project_endings))

    @functools.cached_property
    def _listed_endings(self) -> list[str]:
        return sorted({name[len(self._word) :] for name in self.listed if name.startswith(self._word)})

    @functools.cached_property
    def _endings_in_file(self) -> Counter[str]:
        return self._endings_after(self._word)

    @functools.cached_property
    def _project_endings(self) -> tuple[str, ...]:
        words = self._words_starting(self._word) if len(self._word) >= MIN_PROJECT_LETTERS else []
        return tuple(word[len(self._word) :] for word in words) if len(words) <= MAX_PROJECT_WORDS else ()

    def _endings_after(self, start: str) -> Counter[str]:
        return Counter(re.findall(rf"{after_no_word(start)}(\w*)", self.context.surroundings))


class Names:
    """Without a project, only the file's own names are known."""

    def __init__(self, project: Project | None) -> None:
        self._project = project
        self._listings = Listings(project) if project else None
        self._last: KnownNames | None = None

    def at(self, context: CursorContext) -> KnownNames:
        if not (self._project and self._listings):
            return KnownNames(context, lambda _: [], is_thorough=False)
        listed = self._listings.at(context)
        if not (self._last and self._last.context is context and self._last.listed is listed):
            index = self._project.index
            self._last = KnownNames(
                context, index.words_starting, listed, len(index.contents.entries) >= MIN_INDEXED_FILES
            )
        return self._last

    def look_up(self, document: Document, context: CursorContext) -> None:
        if self._listings:
            self._listings.look_up(document, context)

    def forget(self) -> None:
        self._last = None
        if self._listings:
            self._listings.forget()


def after_no_word(start: str) -> str:
    """A pattern for this text where no word runs into it. With the look-behind last, the search is a fast one."""
    return rf"{re.escape(start)}(?<!\w.{{{len(start)}}})"


def clear_winner(counts: Counter[str]) -> str:
    return next((ending for ending, count in counts.most_common(1) if 2 * count > counts.total()), "")
