"""Above what users really bring. Past one, the answer is a refusal that names it."""

MOST_MESSAGE_BYTES = 64 * 2**20
MOST_DOCUMENT_CHARACTERS = 32 * 2**20
MOST_STRINGS, LONGEST_STRING = 1024, 4096  # of stop strings, reverse prompts and banned words
MOST_ALTERNATIVES = 100
MOST_TOKENS = 2**31 - 1  # asked for; the context ends a generation long before
MOST_SCORED_CHARACTERS = 100_000  # at once, with ten alternatives a token. Each token is kept with them, in 2 KB.
MOST_WAITING_REQUESTS = 4096  # that one editor may have with a model
MOST_PARTS = 2**20  # of a prompt that is a list, or of messages
