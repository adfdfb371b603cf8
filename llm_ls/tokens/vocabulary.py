from collections.abc import Mapping, Sequence, Set
from typing import Protocol


class Vocabulary(Protocol):
    """What the token logic needs to know of a model's tokenizer."""

    @property
    def pieces(self) -> Sequence[bytes]:
        """Each token's bytes."""

    @property
    def named(self) -> Mapping[str, int]:
        """The tokens whose names look like markers."""

    @property
    def control(self) -> Set[int]:
        """The tokens that the file or llama.cpp takes for control or end tokens."""

    @property
    def declared_ends(self) -> Set[int]:
        """The file's own EOS and end-of-turn tokens."""

    @property
    def declared_fim(self) -> tuple[int, int, int] | None:
        """The prefix, suffix and middle markers, if llama.cpp knows all three."""

    @property
    def bos(self) -> int | None: ...

    @property
    def eos(self) -> int | None: ...

    @property
    def adds_bos(self) -> bool: ...

    @property
    def adds_space(self) -> bool:
        """Whether the model's reference tokenizer puts a space before a whole prompt."""

    @property
    def chat_template(self) -> str: ...

    @property
    def pre_tokenizer(self) -> str: ...

    def tokenize(self, text: str, special: bool = False) -> list[int]:
        """Adds no BOS and no space."""
