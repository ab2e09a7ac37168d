"""Parsing speech: from timed words to timed trees, break costs and subtitles."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Literal, NamedTuple

from . import _pleach
from ._cancel import Cancel, _unwrap_cancel
from ._grammar import Grammar, Path, _read_file, _resolve_grammar
from ._result import Status
from ._tree import Node, Tree
from .errors import InvalidArgumentError, _reject_negative

__all__ = [
    "Cue",
    "SpeakerTurn",
    "Speech",
    "StyleSpan",
    "TimedTree",
    "Timing",
    "Transcript",
    "Word",
    "parse",
    "read_transcripts",
]


class Word(NamedTuple):
    """A word from a speech recogniser, with any attached punctuation. Times are in seconds."""

    text: str
    start: float
    end: float


class SpeakerTurn(NamedTuple):
    """The index of the first of one speaker's consecutive words, and the speaker's name."""

    first_word: int
    speaker: str | None


class StyleSpan(NamedTuple):
    """The style of `text[start:end]`, where `text` is a transcript's word or a cue's line."""

    text_index: int
    start: int
    end: int
    italic: bool = False
    bold: bool = False
    underline: bool = False


class Transcript(NamedTuple):
    """The words of one channel or speaker of one recording, in order of their start times."""

    recording: str
    channel: str
    words: list[Word]
    turns: Sequence[SpeakerTurn] = ()
    """Empty if the file has no diarization. A sentence ends where the speaker changes."""
    styles: Sequence[StyleSpan] = ()
    """The styled parts of the words, in order."""
    cue_starts: Sequence[int] = ()
    """In a subtitle file, the index of each cue's first word."""


class Timing(NamedTuple):
    """A node's half-open range in `Speech.words`, and its start and end time in seconds."""

    word_start: int
    word_end: int
    start: float
    end: float


class Cue(NamedTuple):
    """One subtitle: its start and end time in seconds, and its lines without markup."""

    start: float
    end: float
    lines: list[str]
    styles: list[StyleSpan]
    """The styled parts of the lines, in order."""
    speakers: list[str | None]
    """The name of each line's speaker, if it is known."""


class TimedTree:
    """One sentence of speech. Its `str` is the tree in Penn brackets.

    If `is_other_language`, it is not English and was not parsed, so its tree is flat.
    """

    def __init__(
        self,
        tree: Tree,
        status: Status,
        speaker: str | None,
        is_other_language: bool,
        timings: list[Timing],
    ) -> None:
        self.tree = tree
        self.status = status
        self.speaker = speaker
        self.is_other_language = is_other_language
        self._timings = timings

    def timing(self, node: Node | None = None) -> Timing:
        """The words and times of a node of `tree`, or by default of the whole sentence.

        Tokens of one word, such as "do" and "n't", each have the whole word.
        """
        if node is not None and node.tree is not self.tree:
            raise InvalidArgumentError(f"node must belong to this sentence's tree, got {node!r}")
        return self._timings[0 if node is None else node.index]

    def __str__(self) -> str:
        return str(self.tree)

    def __repr__(self) -> str:
        return f"<TimedTree {self.timing().start}-{self.timing().end} {self}>"


def _collect_cue_limits(
    width: int | None,
    lines: int | None,
    duration: float | None,
    min_duration: float | None,
    reading_speed: float | None,
    min_gap: float | None,
) -> dict[str, float | None]:
    """Checks the counts, and names the limits for the native module."""
    _reject_negative({"width": width, "lines": lines})
    return {
        "width": width,
        "lines": lines,
        "duration": duration,
        "min_duration": min_duration,
        "reading_speed": reading_speed,
        "min_gap": min_gap,
    }


class Speech:
    """The immutable result of `parse`. Each word is in exactly one sentence."""

    def __init__(self, native: _pleach.Speech) -> None:
        self._native = native

    @cached_property
    def words(self) -> tuple[Word, ...]:
        """The words that were parsed."""
        return tuple(map(Word._make, self._native.words()))

    @cached_property
    def sentences(self) -> tuple[TimedTree, ...]:
        """The sentences, in order."""
        return tuple(
            TimedTree(Tree(tree), status, speaker, is_other, [*map(Timing._make, timings)])
            for tree, status, speaker, is_other, timings in self._native.sentences()
        )

    @cached_property
    def break_costs(self) -> tuple[float, ...]:
        """For each word, the expected number of constituents that a break after it splits."""
        return tuple(self._native.break_costs())

    def cues(
        self,
        *,
        width: int | None = None,
        lines: int | None = None,
        duration: float | None = None,
        min_duration: float | None = None,
        reading_speed: float | None = None,
        min_gap: float | None = None,
    ) -> list[Cue]:
        """Segments the words into cues.

        By default a cue has at most 2 `lines` of `width` 42, a `duration` of at most 7 s, and a
        `min_gap` of 2/24 s before the next. It is extended into silence to reach a `min_duration`
        of 5/6 s and a `reading_speed` of at most 20 characters per second.
        """
        limits = _collect_cue_limits(width, lines, duration, min_duration, reading_speed, min_gap)
        return [
            Cue(start, end, texts, [*map(StyleSpan._make, styles)], speakers)
            for start, end, texts, styles, speakers in self._native.cues(limits)
        ]

    def subtitles(
        self,
        format: Literal["srt", "vtt"] = "srt",
        *,
        width: int | None = None,
        lines: int | None = None,
        duration: float | None = None,
        min_duration: float | None = None,
        reading_speed: float | None = None,
        min_gap: float | None = None,
    ) -> str:
        """The text of a SubRip or WebVTT file, with the limits of `cues`."""
        limits = _collect_cue_limits(width, lines, duration, min_duration, reading_speed, min_gap)
        return self._native.write_subtitles(format, limits)

    def to_json(self, recording: str = "", channel: str = "1") -> str:
        """What `pleach speech parse --format json` writes: one line for each sentence."""
        return self._native.write_json(recording, channel)

    def to_textgrid(self) -> str:
        """The text of a Praat TextGrid with tiers of words and phrases."""
        return self._native.write_textgrid()

    def __repr__(self) -> str:
        return f"<Speech of {len(self.words)} words>"


def read_transcripts(path: Path, *, tier: str | int | None = None) -> list[Transcript]:
    """Reads CTM, TextGrid, Whisper JSON, SubRip or WebVTT, with one transcript for each channel.

    `tier` selects a TextGrid's tier, by name or by number from 1.
    """
    tier_name = None if tier is None else str(tier)
    transcripts = _pleach.read_transcripts(_read_file(path), os.fspath(path), tier_name)
    return [
        Transcript(
            recording,
            channel,
            [*map(Word._make, words)],
            [*map(SpeakerTurn._make, turns)],
            [*map(StyleSpan._make, styles)],
            cue_starts,
        )
        for recording, channel, words, turns, styles, cue_starts in transcripts
    ]


def parse(
    words: Transcript | Iterable[tuple[str, float, float]],
    grammar: Grammar | Path | None = None,
    *,
    language: str | None = None,
    one_sentence: bool = False,
    speed: int | None = None,
    time_limit: float | None = None,
    cancel: Cancel | None = None,
) -> Speech:
    """Segments timed words into sentences, unless `one_sentence`, and parses them.

    `words` holds a text, start and end for each word, in order of the starts. By default, words
    with case and punctuation get the written English grammar, and others the spoken one. Other
    languages are detected and not parsed; `language`, a tag such as "en" or "de", overrides that.
    """
    if grammar is not None and language is not None:
        raise InvalidArgumentError(f"language must be None if grammar is given, got {language!r}")
    options = {"one_sentence": one_sentence, "speed": speed, "time_limit": time_limit}
    _reject_negative(options)
    if not isinstance(words, Transcript):
        words = Transcript("", "1", [Word(text, start, end) for text, start, end in words])
    default = _resolve_grammar("spoken-english" if grammar is None else grammar)._native
    written = Grammar.english()._native if grammar is None else None
    arguments = {"language": language, **options}
    return Speech(_pleach.Speech(words, default, written, arguments, _unwrap_cancel(cancel)))
