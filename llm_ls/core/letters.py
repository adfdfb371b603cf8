"""Parts of regular expressions for words."""

# Scripts that put no space between words: Thai, Lao, and Chinese and Japanese.
UNSPACED = "\u0e00-\u0eff\u2e80-\u9fff"
# Python's \w lacks the combining accents, and the vowel signs of Indic scripts.
LETTER = rf"(?:[^\W_{UNSPACED}]|[\u0300-\u036f\u0900-\u0963\u0970-\u0dff])"
