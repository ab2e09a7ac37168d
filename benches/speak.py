"""Speaks a treebank's sentences with espeak-ng, and finds the times of their words."""

import ctypes
import ctypes.util
import re
import wave
from pathlib import Path
from typing import Any

WORD_EVENT, PHONEME_EVENT, SYNCHRONOUS, PHONEME_EVENTS, UTF8 = 1, 7, 2, 1, 1
CLITIC = re.compile(r" (n't|'s|'re|'ve|'ll|'d|'m)\b")


class Event(ctypes.Structure):
    _fields_ = [
        *((name, ctypes.c_int) for name in ("kind", "message", "place", "length", "ms", "sample")),
        ("data", ctypes.c_void_p),
        ("name", ctypes.c_char * 8),
    ]


Callback = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_int, ctypes.POINTER(Event))


def spoken_words(tokens: str) -> list[str]:
    """A line's words, with their clitics; none unless all are plain letters."""
    words = CLITIC.sub(r"\1", tokens).split()
    return words if all(re.fullmatch(r"[a-z]+('[a-z]+)?", word) for word in words) else []


class Voice:
    def __init__(self) -> None:
        self.library = ctypes.CDLL(ctypes.util.find_library("espeak-ng"))
        self.rate = self.library.espeak_Initialize(SYNCHRONOUS, 0, None, PHONEME_EVENTS)
        self.callback = Callback(self.take)
        self.library.espeak_SetSynthCallback(self.callback)
        self.library.espeak_SetVoiceByName(b"en-us")
        self.samples, self.starts, self.end = bytearray(), list[float](), 0.0

    def take(self, samples: int, count: int, events: Any) -> int:
        self.samples += ctypes.string_at(samples, 2 * count) if count > 0 else b""
        for event in events:
            if not event.kind:
                break
            if event.kind == WORD_EVENT:
                self.starts.append(event.ms / 1000)
        return 0

    def speak(self, words: list[str], path: Path) -> list[tuple[float, float]]:
        """Writes a WAV file and gives its words' times, unless the voice joined some."""
        self.samples, self.starts = bytearray(), []
        # Without the bars, common pairs such as "of the" are spoken as one word.
        text = " |".join(words).encode()
        self.library.espeak_Synth(text, len(text) + 1, 0, 1, 0, UTF8, None, None)
        if len(self.starts) != len(words):
            return []
        with wave.open(str(path), "wb") as out:
            out.setparams((1, 2, self.rate, 0, "NONE", ""))
            out.writeframes(self.samples)
        end = len(self.samples.rstrip(b"\0")) / 2 / self.rate
        return list(zip(self.starts, [*self.starts[1:], end], strict=True))
