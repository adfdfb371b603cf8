"""The rule for a renamed tag, which needs its other half renamed, and nothing else."""

import re

from llm_ls.next_edit.example import Example
from llm_ls.next_edit.places import Places
from llm_ls.next_edit.rules import Inference, Match, Need, Rule, Splice

TAG_NAME = re.compile(r"[^\W\d][\w.:-]*")


def infer_tag(example: Example) -> Inference:
    before = example.before
    start, end = example.hunks[0][0], example.hunks[-1][1]
    tags = before.tags_at(start) or before.tags_at(start - 1)
    if not tags or end > tags[0].end:
        return Inference()
    old = tags[0].of(before.text)
    new = example.after.text[tags[0].start : tags[0].end + len(example.new) - len(example.old)]
    if not TAG_NAME.fullmatch(new):  # it may have gained an attribute
        return Inference()
    halves = [tag for tag in tags[1:] if tag.of(before.text).lower() == old.lower()]
    matches = [Match(tag.start, Splice(*tag, new), Need.CERTAIN) for tag in halves]
    rule = Rule("rename", tags[0].start, Places(example, matches).find, len(old))
    return Inference([rule], is_complete=True)
