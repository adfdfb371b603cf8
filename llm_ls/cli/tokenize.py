import json
from argparse import Namespace

from llm_ls.cli.pull import model_path
from llm_ls.cli.terminal import load_settings
from llm_ls.core.errors import LlmLsError
from llm_ls.core.options import Options
from llm_ls.core.requests import Gap
from llm_ls.core.settings import Layer
from llm_ls.engine.model import LlamaVocabulary, Model
from llm_ls.tokens.prompts import prompt_budget, reference_prompt
from llm_ls.tokens.tokenizer import Tokenizer


def run(arguments: Namespace, flags: Layer) -> int:
    try:
        f"{arguments.text}{arguments.suffix}".encode()
    except UnicodeEncodeError:
        raise LlmLsError("The text is not UTF-8. Convert it, and try again.") from None
    settings = load_settings(flags)
    model = Model(model_path(settings), vocabulary_only=True)
    tokenizer = Tokenizer(LlamaVocabulary(model))
    if arguments.suffix is not None:
        budget = prompt_budget(model.context_tokens(settings.context_tokens), Options().max_tokens)
        tokens = reference_prompt(tokenizer, Gap(arguments.text, arguments.suffix), budget).tokens
    else:
        tokens = tokenizer.encode(arguments.text, arguments.special)
    if arguments.ids:
        print(json.dumps(tokens))
        return 0
    for token in tokens:
        piece = tokenizer.pieces[token]
        shown = repr(text) if (text := piece.decode(errors="ignore")).encode() == piece else repr(piece)
        print(f"{token:>7}  {shown}{'  (marker)' if token in tokenizer.markers else ''}")
    return 0
