"""Time NLTK's chart parsers on sentences whose numbers of parses are known.

Usage: nltk_count.py GRAMMAR SENTENCES [PARSER] [STEP]

Each line of SENTENCES is `COUNT : WORDS`. PARSER names a class of nltk.parse, and
every STEP-th sentence is taken. Prints the seconds that filling the charts took:
loading the grammar and listing the trees, which checks the counts, are left out.
"""

import sys
import time
from pathlib import Path

import nltk


def main(grammar_path, sentences_path, name="LeftCornerChartParser", step="1"):
    grammar = nltk.CFG.fromstring(Path(grammar_path).read_text("latin-1"))
    parser = getattr(nltk.parse, name, None) or getattr(nltk.parse.earleychart, name)
    parser = parser(grammar)
    lines = Path(sentences_path).read_text("latin-1").splitlines()
    cases = [line.split(" : ") for line in lines if line[:1].isdigit()]
    seconds = 0.0
    for count, sentence in cases[:: int(step)]:
        start = time.perf_counter()
        try:
            chart = parser.chart_parse(sentence.split())
        except ValueError:  # The grammar lacks a word.
            chart = None
        seconds += time.perf_counter() - start
        found = 0 if chart is None else sum(1 for _ in chart.parses(grammar.start()))
        if found != int(count):
            sys.exit(f"{found} parses, not {count}: {sentence}")
    print(seconds)


if __name__ == "__main__":
    main(*sys.argv[1:])
