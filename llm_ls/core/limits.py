"""Above what users really bring. Past one, the answer is a refusal that names it."""

MAX_MESSAGE_BYTES = 64 * 2**20
MAX_DOCUMENT_CHARACTERS = 32 * 2**20
MAX_STRINGS, MAX_STRING_LENGTH = 1024, 4096  # of stop strings, reverse prompts and banned words
MAX_ALTERNATIVES = 100
MAX_TOKENS = 2**31 - 1  # asked for; the context ends a generation long before
MAX_SCORED_CHARACTERS = 100_000  # at once, with ten alternatives a token. Each token is kept with them, in 2 KB.
MAX_WAITING_REQUESTS = 4096  # that one editor may have with a model
MAX_PARTS = 2**20  # of a prompt that is a list, or of messages
