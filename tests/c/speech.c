/* Tests of timed words. */
#undef NDEBUG
#include <assert.h>
#include <math.h>
#include <string.h>

#include "pleach.h"

void test_speech(void);

static void test_subtitle_files(pleach_speech *speech) {
    static const char file[] = "\xef\xbb\xbfWEBVTT\r\n\r\n00:01.000 --> 00:01.200\r\n<v Ann><i>Yes</i>.\r\n";
    const pleach_cue_timing timing = {2, 20, 0}, negative_gap = {1, 20, -1};
    pleach_timed_word word;
    char buffer[256];

    assert(pleach_speech_parse_subtitles(speech, file, strlen(file), NULL) == PLEACH_OK);
    assert(pleach_speech_get_word(speech, 0, &word) == PLEACH_OK && word.length == 4 && word.start == 1);
    assert(pleach_speech_get_word(speech, 1, &word) == PLEACH_ERROR_INVALID_ARGUMENT);
    assert(pleach_speech_set_cue_timing(speech, &timing) == PLEACH_OK);
    assert(pleach_speech_set_cue_timing(speech, &negative_gap) == PLEACH_ERROR_INVALID_ARGUMENT);
    assert(pleach_speech_write_subtitles(speech, PLEACH_SUBTITLES_VTT, NULL, buffer, sizeof buffer, NULL) == PLEACH_OK);
    assert(strcmp(buffer, "WEBVTT\n\n00:00:01.000 --> 00:00:03.000\n<v Ann><i>Yes</i>.</v>\n\n") == 0);
    assert(pleach_speech_set_cue_timing(speech, NULL) == PLEACH_OK);
    assert(pleach_speech_write_subtitles(speech, PLEACH_SUBTITLES_SRT, NULL, buffer, sizeof buffer, NULL) == PLEACH_OK);
    assert(strcmp(buffer, "1\n00:00:01,000 --> 00:00:01,834\n<i>Yes</i>.\n\n") == 0);
    assert(pleach_speech_parse_subtitles(speech, "owls", 4, NULL) == PLEACH_ERROR_INVALID_INPUT);
    assert(strstr(pleach_last_error(), "text:1: expected a timing line"));
}

static void test_speakers_and_languages(pleach_speech *speech, pleach_result *result) {
    const pleach_timed_word words[] = {{"Ja.", 3, 0, 1}, {"Nein.", 5, 1, 2}};
    const pleach_speaker_turn turns[] = {{0, NULL, 0}, {1, "Bo", 2}};
    char buffer[256];

    assert(pleach_speech_set_language(speech, "German") == PLEACH_ERROR_INVALID_ARGUMENT);
    assert(pleach_speech_set_language(speech, "de") == PLEACH_OK);
    assert(pleach_speech_parse_turns(speech, words, 2, turns, 2, false, result) == PLEACH_OK);
    assert(pleach_result_count(result) == 2 && pleach_result_outcome(result, 1) == PLEACH_OUTCOME_UNKNOWN_WORD);
    assert(pleach_speech_write_subtitles(speech, PLEACH_SUBTITLES_VTT, NULL, buffer, sizeof buffer, NULL) == PLEACH_OK);
    assert(strstr(buffer, "00:00:00.916\nJa.\n\n") && strstr(buffer, "\n<v Bo>Nein.</v>\n"));
    assert(pleach_speech_parse_turns(speech, words, 1, turns, 2, false, result) == PLEACH_ERROR_INVALID_INPUT);
}

void test_speech(void) {
    pleach_timed_word words[] = {
        {"they", 4, 0, 0.25}, {"don't", 5, 0.25, 0.5}, {"hunt", 4, 0.5, 1}, {"mice", 4, 4, 4.5}, {"hide", 4, 4.5, 5}};
    const pleach_cue_limits no_lines = {42, 0, 7};
    pleach_speech *speech;
    pleach_result *result;
    pleach_timing timing;
    char buffer[256];
    size_t count;

    assert(pleach_speech_new(NULL, NULL, &speech) == PLEACH_OK);
    assert(pleach_result_new(&result) == PLEACH_OK);
    assert(pleach_speech_parse(speech, words, 5, false, result) == PLEACH_OK);
    assert(pleach_result_count(result) == 2);
    assert(pleach_result_outcome(result, 1) == PLEACH_OUTCOME_PARSED);
    assert(pleach_speech_timing(speech, 0, 4, &timing) == PLEACH_OK);
    assert(timing.label.length == 2 && memcmp(timing.label.data, "VP", 2) == 0);
    assert(timing.word_start == 1 && timing.word_end == 3 && timing.start == 0.25 && timing.end == 1);
    assert(pleach_speech_timing(speech, 1, 0, &timing) == PLEACH_OK && timing.word_start == 3);
    assert(pleach_speech_timing(speech, 1, 99, &timing) == PLEACH_ERROR_INVALID_ARGUMENT);

    const float *costs = pleach_speech_break_costs(speech, &count);
    assert(count == 5 && costs[0] >= 1 && costs[1] > costs[0] && costs[2] == 0 && costs[4] == 0);
    assert(pleach_speech_write_subtitles(speech, PLEACH_SUBTITLES_VTT, NULL, buffer, sizeof buffer, &count) == PLEACH_OK);
    assert(strstr(buffer, "00:00:04.000 --> 00:00:05.000\nmice hide\n") && count == strlen(buffer));
    assert(pleach_speech_write_subtitles(speech, PLEACH_SUBTITLES_SRT, &no_lines, buffer, sizeof buffer, NULL) ==
           PLEACH_ERROR_INVALID_ARGUMENT);

    assert(pleach_speech_parse(speech, words, 5, true, result) == PLEACH_OK && pleach_result_count(result) == 1);
    words[3].start = NAN;
    assert(pleach_speech_parse(speech, words, 5, false, result) == PLEACH_ERROR_INVALID_INPUT);
    assert(strstr(pleach_last_error(), "word 3") && pleach_result_count(result) == 0);
    assert(pleach_speech_break_costs(speech, &count) == NULL && count == 0);
    assert(pleach_speech_parse(speech, NULL, 0, false, NULL) == PLEACH_OK);
    test_subtitle_files(speech);
    test_speakers_and_languages(speech, result);
    pleach_speech_free(speech);
    pleach_result_free(result);
}
