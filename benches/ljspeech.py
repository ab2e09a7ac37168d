"""The word times of LJ Speech joined end to end, and the full stops of its transcripts."""

import difflib
import gzip
import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

ABBREVIATION = re.compile(r"\W*(Mr|Mrs|Messrs|Dr|Drs|St|Co|Jr|No|Rev|Hon|Lt|Capt|Sgt|Gen|[A-Z])\.$")


class Word(NamedTuple):
    text: str
    start: float
    end: float
    clip: str
    ends_sentence: bool


def stops(transcript: str, words: list[str]) -> set[int]:
    """The words after which a transcript ends a sentence."""
    tokens = [token for token in re.split(r"[\s-]+", transcript) if re.search(r"\w", token)]
    plain = [re.sub(r"^\W+|\W+$", "", token).lower() for token in tokens]
    places = {}
    for _, a, a_end, b, b_end in difflib.SequenceMatcher(None, plain, words, False).get_opcodes():
        places |= {token: max(b, b_end - (a_end - token)) for token in range(a, a_end)}
    return {
        min(places[at], len(words) - 1)
        for at, token in enumerate(tokens)
        if re.search(r"[.?!]\W*$", token)
        and not ABBREVIATION.match(token)
        and "." not in plain[at]
        and not "".join(tokens[at + 1 : at + 2])[:1].islower()
    }


def read_words(directory: Path) -> dict[str, list[tuple[str, float, float]]]:
    """The text, start and end of each clip's words."""
    clips = defaultdict(list)
    with gzip.open(directory / "all-words.ctm.gz", "rt", encoding="utf-8") as ctm:
        for clip, _, start, duration, text in map(str.split, ctm):
            clips[clip].append((text, float(start), float(start) + float(duration)))
    return clips


def read_transcripts(directory: Path) -> dict[str, str]:
    lines = (directory / "metadata.csv").read_text("utf-8").splitlines()
    return {row[0]: row[-1] for row in (line.split("|") for line in lines)}


def joined(directory: Path) -> list[Word]:
    """Each clip starts where the last word of the one before it ends."""
    clips, transcripts, words = read_words(directory), read_transcripts(directory), list[Word]()
    for clip, own in sorted(clips.items()):
        ends, offset = stops(transcripts[clip], [w[0] for w in own]), words[-1].end if words else 0
        for at, (text, start, end) in enumerate(own):
            words.append(Word(text, offset + start, offset + end, clip, at in ends))
    return words
