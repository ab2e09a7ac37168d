import json
import pickle

import pytest

import pleach
from pleach import errors, speech

WORDS = [
    ("they", 0, 0.25),
    ("don't", 0.25, 0.5),
    ("hunt", 0.5, 1),
    ("mice", 9, 9.5),
    ("hide", 9.5, 10),
]


@pytest.fixture(scope="module")
def result():
    return speech.parse(WORDS)


def test_nodes_have_words_and_times(result):
    first, second = result.sentences
    assert result.words == tuple(WORDS)
    assert (first.tree.words, first.status) == (["they", "do", "n't", "hunt"], "parsed")
    assert second.timing() == (3, 5, 9, 10)
    (negation,) = first.tree.subtrees(lambda node: node.is_tag and node.text == "n't")
    assert first.timing(negation) == (1, 2, 0.25, 0.5)
    assert [cost >= 1 for cost in result.break_costs] == [True, True, False, True, False]
    assert pickle.loads(pickle.dumps(second)).timing() == second.timing()
    with pytest.raises(errors.InvalidArgumentError, match="this sentence's tree"):
        second.timing(negation)


def test_subtitles(result):
    assert [cue.lines for cue in result.cues()] == [["they don't hunt"], ["mice hide"]]
    assert result.cues(width=5)[-1].lines == ["mice", "hide"]
    assert "00:00:09,000 --> 00:00:10,000\nmice hide\n" in result.subtitles()
    assert result.subtitles("vtt").startswith("WEBVTT")
    for arguments in ({"format": "ass"}, {"lines": 0}, {"width": -1}, {"min_gap": -1}):
        with pytest.raises(errors.InvalidArgumentError, match=next(iter(arguments))):
            result.subtitles(**arguments)


def test_a_subtitle_file_keeps_styles_and_speakers(tmp_path):
    text = "WEBVTT\n\n00:01.000 --> 00:01.200\n<v Ann>The <i>café</i>.\n"
    (tmp_path / "talk.vtt").write_text(text, encoding="utf-16")
    (transcript,) = speech.read_transcripts(tmp_path / "talk.vtt")
    assert transcript.styles == [speech.StyleSpan(1, 0, 4, italic=True)]
    result = speech.parse(transcript)
    styles = [speech.StyleSpan(0, 4, 8, italic=True)]
    assert result.cues(min_duration=2) == [speech.Cue(1, 3, ["The café."], styles, ["Ann"])]
    assert "00:00:04.000\n<v Ann>The <i>café</i>.</v>\n" in result.subtitles("vtt", reading_speed=3)
    with pytest.raises(errors.InvalidInputError, match="style 0"):
        speech.parse(transcript._replace(styles=[speech.StyleSpan(1, 0, 6)]))


def test_other_languages_are_not_parsed():
    words = [("船は九時に出ますが、切符はまだ買っていません。", 0, 5)]
    result = speech.parse(words)
    assert result.sentences[0].is_other_language
    assert result.cues(width=30)[0].lines == ["船は九時に出ますが、", "切符はまだ買っていません。"]
    assert speech.parse(WORDS, language="de").sentences[0].is_other_language
    assert not speech.parse(words, language="en").sentences[0].is_other_language
    with pytest.raises(errors.InvalidArgumentError, match="language must be"):
        speech.parse(WORDS, "spoken-english", language="de")


def test_transcripts_round_trip(result, tmp_path):
    (tmp_path / "talk.TextGrid").write_text(result.to_textgrid(), encoding="utf-16")
    (transcript,) = speech.read_transcripts(tmp_path / "talk.TextGrid", tier="words")
    assert (transcript.recording, transcript.words) == ("talk", WORDS)
    records = [json.loads(line) for line in result.to_json("talk").splitlines()]
    assert [record["recording"] for record in records] == ["talk"] * 2


def test_a_sentence_ends_where_the_speaker_changes():
    turns = [speech.SpeakerTurn(0, "A"), speech.SpeakerTurn(1, "B")]
    transcript = speech.Transcript("talk", "1", WORDS[:3], turns)
    sentences = speech.parse(transcript, "spoken-english").sentences
    assert [(item.speaker, item.timing().word_start) for item in sentences] == [("A", 0), ("B", 1)]


def test_options_and_errors():
    assert len(speech.parse(WORDS, one_sentence=True).sentences) == 1
    assert speech.parse([]).sentences == ()
    with pytest.raises(errors.InvalidInputError, match="word 1"):
        speech.parse([("owls", 2, 3), ("hunt", 1, 2)])
    with pytest.raises(errors.TimedOutError):
        speech.parse(WORDS, time_limit=0)
    cancel = pleach.Cancel()
    cancel.set()
    with pytest.raises(errors.CancelledError):
        speech.parse(WORDS, cancel=cancel)
