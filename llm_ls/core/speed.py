"""How fast a model runs on this machine, and the choices that follow from that."""

from typing import NamedTuple

from llm_ls.core.options import MAX_INLINE_TOKENS, MAX_TOKENS

# The choices follow the measurements only once those have moved by this factor, so that prompts do not keep changing.
MIN_CHANGE = 1.3
# A smaller batch says little about the speed of reading a prompt.
MIN_TIMED_BATCH = 16


class Speed(NamedTuple):
    token_seconds: float  # a pass of one token
    prompt_seconds: float  # each further token in a pass

    def tokens_in(self, seconds: float) -> int:
        """How many tokens of a prompt the model reads in this time."""
        return int(min(seconds / self.prompt_seconds, MAX_TOKENS))

    @property
    def batch_size(self) -> int:
        """A keystroke may have to wait for the batch in progress, so a batch takes well under a second."""
        return 1 << max(4, self.tokens_in(0.8).bit_length() - 1)

    @property
    def background_batch_size(self) -> int:
        """A key cuts such a batch short, and all its work is then lost. A smaller one is much slower on a CPU."""
        return max(MIN_TIMED_BATCH, self.batch_size // 2)

    @property
    def shared_batch_size(self) -> int:
        """Requests share a pass while that takes at most about twice as long as a pass of their own."""
        return max(4, self.tokens_in(self.token_seconds))

    @property
    def writes_blocks(self) -> bool:
        """Whether a block of thirty tokens comes soon enough to be offered as the user types."""
        return self.token_seconds <= 0.008

    @property
    def is_slow(self) -> bool:
        """Whether most suggestions would come after the typist has moved on."""
        return self.token_seconds > 0.1 or self.tokens_in(1) < 50

    @property
    def prefetch_tokens(self) -> int:
        """How many tokens of each suggestion are generated in the background."""
        return MAX_INLINE_TOKENS if self.writes_blocks else 16 if self.is_slow else 48


# We cannot see a remote server's cache, so its prompts are planned as if reading them took no time.
REMOTE_SPEED = Speed(0.005, 1e-6)


class Gauged(NamedTuple):
    """The speed of a generated model on the best device, from which a real model's can be told."""

    speed: Speed
    parameters: int
    gpu_bytes: int  # that weights may take, or 0 if the CPU is the best device
    was_busy: bool


class SpeedMeter:
    """Follows the time of each pass, since a machine slows down on battery, or while a build runs."""

    def __init__(self, measured: Speed) -> None:
        self.speed = self._average = measured

    def record(self, tokens: int, seconds: float) -> None:
        token, prompt = self._average
        if tokens == 1:
            token = moved_toward(token, seconds, 0.05)
        elif tokens >= MIN_TIMED_BATCH:
            prompt = moved_toward(prompt, seconds / tokens, 0.2)
        self._average = Speed(token, prompt)
        changes = (max(new / old, old / new) for new, old in zip(self._average, self.speed, strict=True))
        if max(changes) > MIN_CHANGE:
            self.speed = self._average


def moved_toward(average: float, sample: float, weight: float) -> float:
    """A moving average on which one stalled pass, as when a laptop sleeps, has little effect."""
    return average + weight * (min(sample, 2 * average) - average)
