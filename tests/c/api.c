/* Tests of the C interface. The argument is the grammar compiled from owls.pcfg. */
#define _POSIX_C_SOURCE 200809L

#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "pleach.h"

#define CHECK(condition) ((condition) ? (void)0 : fail(__LINE__, #condition))
#define OK(call) CHECK((call) == PLEACH_OK)
#define TEXT(literal) literal, sizeof literal - 1

static const char *const WORDS[] = {"owls", "hunt", "mice", "in", "barns"};
static const char HIGH[] =
    "(S (NP (N owls)) (VP (VP (V hunt) (NP (N mice))) (PP (P in) (NP (N barns)))))";
static const char LOW[] =
    "(S (NP (N owls)) (VP (V hunt) (NP (NP (N mice)) (PP (P in) (NP (N barns))))))";

static const char *path;

/* The handles that each test starts with. */
typedef struct {
    pleach_grammar *grammar;
    pleach_options *options;
    pleach_parser *parser;
    pleach_input *input;
    pleach_result *result;
} fixture;

static void fail(int line, const char *condition) {
    fprintf(stderr, "api.c:%d: %s\nlast error: %s\n", line, condition, pleach_last_error());
    abort();
}

static bool equals(pleach_string string, const char *text) {
    return string.length == strlen(text) && memcmp(string.data, text, string.length) == 0;
}

static bool has_tree(const pleach_result *result, size_t sentence, const char *tree) {
    char buffer[512];
    OK(pleach_result_write(result, sentence, PLEACH_FORMAT_PENN, buffer, sizeof buffer, NULL));
    return strstr(buffer, tree) != NULL;
}

static void apply_options(fixture *f) {
    pleach_parser_free(f->parser);
    OK(pleach_parser_new(f->grammar, f->options, &f->parser));
}

static void check_ambiguous_sentence(pleach_parser *parser, pleach_result *result) {
    OK(pleach_parse_tokens(parser, WORDS, NULL, 5, result));
    CHECK(pleach_result_count(result) == 1 && has_tree(result, 0, HIGH));
    CHECK(pleach_result_outcome(result, 0) == PLEACH_OUTCOME_PARSED);
    CHECK(pleach_result_message(result, 0).length == 0);
    CHECK(fabs(pleach_result_log_probability(result, 0) - log(0.00384)) < 1e-4);
    CHECK(fabs(pleach_result_score(result, 0) - log(0.00384)) < 1e-4);
}

static void versions_and_messages(fixture *f) {
    char version[32];
    (void)f;
    snprintf(version, sizeof version, "%d.%d.%d", PLEACH_VERSION_MAJOR, PLEACH_VERSION_MINOR,
             PLEACH_VERSION_PATCH);
    CHECK(strcmp(pleach_version(), PLEACH_VERSION) == 0);
    CHECK(strncmp(pleach_version(), version, strlen(version)) == 0);
    CHECK(pleach_format_version() >= 1);
    for (pleach_status status = PLEACH_OK; status <= PLEACH_ERROR_PANIC; status++)
        CHECK(strcmp(pleach_status_message(status), pleach_status_message(-1)) != 0);
}

static void check_and_free(pleach_grammar *grammar, pleach_result *result) {
    pleach_parser *parser;
    OK(pleach_parser_new(grammar, NULL, &parser));
    pleach_grammar_free(grammar);
    check_ambiguous_sentence(parser, result);
    pleach_parser_free(parser);
}

static void every_loader(fixture *f) {
    enum { CAPACITY = 1 << 20 };
    pleach_grammar *grammar = NULL;
    void *memory;
    CHECK(posix_memalign(&memory, 64, CAPACITY) == 0);
    char *bytes = memory;
    FILE *file = fopen(path, "rb");
    size_t size = fread(bytes, 1, CAPACITY, file);
    fclose(file);

    CHECK(pleach_grammar_open("no such file", &grammar) == PLEACH_ERROR_IO);
    CHECK(strstr(pleach_last_error(), "no such file"));
    CHECK(pleach_grammar_copy(HIGH, sizeof HIGH, &grammar) == PLEACH_ERROR_FOREIGN_FILE);
    CHECK(pleach_grammar_copy(bytes, size - 1, &grammar) == PLEACH_ERROR_TRUNCATED_FILE);
    bytes[size / 2] ^= 1;
    CHECK(pleach_grammar_copy(bytes, size, &grammar) == PLEACH_ERROR_CORRUPT_FILE);
    bytes[size / 2] ^= 1;
    CHECK(grammar == NULL);

    OK(pleach_grammar_read(path, &grammar));
    check_and_free(grammar, f->result);
    OK(pleach_grammar_borrow(bytes, size, &grammar));
    check_and_free(grammar, f->result);

    memmove(bytes + 1, bytes, size);
    CHECK(pleach_grammar_borrow(bytes + 1, size, &grammar) == PLEACH_ERROR_INVALID_ARGUMENT);
    OK(pleach_grammar_copy(bytes + 1, size, &grammar));
    free(bytes);
    check_and_free(grammar, f->result);
    /* The result outlives its grammar and its parser. */
    CHECK(has_tree(f->result, 0, HIGH));
}

static void opened_grammar_survives_changes_to_its_file(fixture *f) {
    char copy[4096];
    pleach_grammar *opened, *mapped;
    snprintf(copy, sizeof copy, "%s.copy", path);
    OK(pleach_grammar_save(f->grammar, copy));
    OK(pleach_grammar_open(copy, &opened));
    CHECK(fclose(fopen(copy, "wb")) == 0);
    check_and_free(opened, f->result);

    /* A mapped file may be deleted. */
    OK(pleach_grammar_save(f->grammar, copy));
    OK(pleach_grammar_map(copy, &mapped));
    CHECK(remove(copy) == 0);
    check_and_free(mapped, f->result);
    CHECK(pleach_grammar_map(copy, &mapped) == PLEACH_ERROR_IO);
}

static void misspelt_label_is_an_error(fixture *f) {
    const uint32_t misspelt = pleach_grammar_label_id(f->grammar, TEXT("vp"));
    OK(pleach_input_add_tokens(f->input, WORDS, NULL, 5));
    CHECK(pleach_input_forbid(f->input, 0, 1, 3, misspelt) == PLEACH_ERROR_INVALID_ARGUMENT);
    CHECK(strstr(pleach_last_error(), "PLEACH_ANY_LABEL"));
    CHECK(pleach_input_require(f->input, 0, 2, 5, misspelt) == PLEACH_ERROR_INVALID_ARGUMENT);
    CHECK(pleach_input_root(f->input, 0, PLEACH_ANY_LABEL) == PLEACH_ERROR_INVALID_ARGUMENT);
    OK(pleach_parse(f->parser, f->input, f->result));
    CHECK(has_tree(f->result, 0, HIGH));
}

static void result_names_labels_and_writes_subtrees(fixture *f) {
    char buffer[64];
    size_t count;
    check_ambiguous_sentence(f->parser, f->result);
    const pleach_node *nodes = pleach_result_nodes(f->result, 0, &count);
    CHECK(equals(pleach_result_get_label_name(f->result, 0, nodes[2].label), "NP"));
    CHECK(equals(pleach_result_get_label_name(f->result, 0, PLEACH_NONE), ""));
    OK(pleach_result_write_subtree(f->result, 0, 2, buffer, sizeof buffer, NULL));
    CHECK(strcmp(buffer, "(NP (N owls))") == 0);
    CHECK(pleach_result_write_subtree(f->result, 0, count, buffer, sizeof buffer, NULL) ==
          PLEACH_ERROR_INVALID_ARGUMENT);
}

static void node_links_are_consistent(fixture *f) {
    size_t count;
    OK(pleach_parse_text(f->parser, TEXT(" owls  hunt mice"), f->result));
    const pleach_node *nodes = pleach_result_nodes(f->result, 0, &count);
    CHECK(nodes[0].parent == PLEACH_NONE && nodes[0].token_end == 3);
    size_t children = 0;
    for (uint32_t i = 0; i < count; i++)
        for (uint32_t c = nodes[i].first_child; c != PLEACH_NONE; c = nodes[c].next_sibling) {
            CHECK(nodes[c].parent == i);
            children++;
        }
    CHECK(children == count - 1);

    const pleach_node *phrase = &nodes[count - 4];
    CHECK(strcmp(pleach_grammar_label_name(f->grammar, phrase->label), "VP") == 0);
    CHECK(phrase->label == pleach_grammar_label_id(f->grammar, TEXT("VP")));
    CHECK(phrase->token_start == 1 && phrase->byte_start == 7 && phrase->byte_end == 16);
    CHECK(equals(pleach_result_text(f->result, 0, 0, 2), "owls  hunt"));
    CHECK(pleach_result_tokens(f->result, 0, &count)[2].byte_start == 12 && count == 3);
}

static void tokenising_needs_no_parser(fixture *f) {
    size_t count;
    OK(pleach_input_add_text(f->input, TEXT("Owls hunt. The caf\xc3\xa9 closed.")));
    OK(pleach_input_add_sentence(f->input, TEXT("Owls hunt. Mice hide.")));
    CHECK(pleach_input_count(f->input) == 3);
    const pleach_token *tokens = pleach_input_tokens(f->input, 1, &count);
    CHECK(count == 4 && tokens[1].byte_start == 15 && tokens[1].byte_end == 20);
    pleach_input_clear(f->input);
    CHECK(pleach_input_tokens(f->input, 0, &count) == NULL && count == 0);
}

static void each_sentence_has_its_outcome(fixture *f) {
    const char *const joined[] = {"owlshuntmice", "huntmice", "mice"};
    const size_t lengths[] = {4, 4, 4};
    OK(pleach_input_add_tokens(f->input, joined, lengths, 3));
    OK(pleach_input_add_tokens(f->input, NULL, NULL, 0));
    OK(pleach_input_add_sentence(f->input, TEXT("hunt hunt")));
    OK(pleach_input_add_sentence(f->input, TEXT("owls hunt voles")));
    OK(pleach_input_add_tokens(f->input, WORDS, NULL, 3));
    OK(pleach_input_tag(f->input, 4, 0, TEXT("ZZZ")));
    OK(pleach_input_add_tokens(f->input, WORDS, NULL, 3));
    OK(pleach_input_forbid(f->input, 5, 1, 3, PLEACH_ANY_LABEL));
    OK(pleach_input_add_sentence(f->input, TEXT("owls hunt mice mice hunt owls")));
    OK(pleach_options_set_max_length(f->options, 3));
    apply_options(f);
    OK(pleach_parse(f->parser, f->input, f->result));

    const pleach_outcome expected[] = {
        PLEACH_OUTCOME_PARSED,       PLEACH_OUTCOME_EMPTY,       PLEACH_OUTCOME_FRAGMENTS,
        PLEACH_OUTCOME_UNKNOWN_WORD, PLEACH_OUTCOME_UNKNOWN_TAG, PLEACH_OUTCOME_UNSATISFIABLE,
        PLEACH_OUTCOME_PIECES,       PLEACH_OUTCOME_NONE};
    for (size_t i = 0; i < sizeof expected / sizeof *expected; i++)
        CHECK(pleach_result_outcome(f->result, i) == expected[i]);
    char text[256];
    pleach_string message = pleach_result_message(f->result, 3);
    snprintf(text, sizeof text, "%.*s", (int)message.length, message.data);
    CHECK(strstr(text, "voles"));
}

static void required_spans_and_roots_hold(fixture *f) {
    uint32_t np = pleach_grammar_label_id(f->grammar, TEXT("NP"));
    for (int i = 0; i < 2; i++) OK(pleach_input_add_tokens(f->input, WORDS, NULL, 5));
    OK(pleach_input_add_tokens(f->input, WORDS + 2, NULL, 3));
    OK(pleach_input_require(f->input, 0, 2, 5, np));
    OK(pleach_input_require(f->input, 1, 0, 2, PLEACH_ANY_LABEL));
    OK(pleach_input_require(f->input, 1, 1, 3, PLEACH_ANY_LABEL));
    OK(pleach_input_root(f->input, 2, np));
    CHECK(pleach_input_root(f->input, 2, PLEACH_NONE) == PLEACH_ERROR_INVALID_ARGUMENT);
    OK(pleach_options_set_posteriors(f->options, true));
    apply_options(f);
    OK(pleach_parse(f->parser, f->input, f->result));
    CHECK(has_tree(f->result, 0, LOW));
    CHECK(pleach_result_span_posterior(f->result, 0, 2, 5, np) > 0.999f);
    CHECK(pleach_result_span_posterior(f->result, 0, 1, 3, np) == 0);
    CHECK(pleach_result_outcome(f->result, 1) == PLEACH_OUTCOME_INVALID_CONSTRAINT);
    size_t count;
    const pleach_node *nodes = pleach_result_nodes(f->result, 2, &count);
    CHECK(count > 1 && nodes[1].label == np && nodes[1].posterior > 0.999f);
}

static void forbidden_spans_change_the_tree(fixture *f) {
    for (int i = 0; i < 3; i++) OK(pleach_input_add_tokens(f->input, WORDS, NULL, 5));
    OK(pleach_input_forbid(f->input, 0, 1, 3, PLEACH_ANY_LABEL));
    OK(pleach_input_forbid(f->input, 1, 1, 3, pleach_grammar_label_id(f->grammar, TEXT("VP"))));
    OK(pleach_input_forbid(f->input, 2, 1, 3, pleach_grammar_label_id(f->grammar, TEXT("NP"))));
    OK(pleach_parse(f->parser, f->input, f->result));
    CHECK(has_tree(f->result, 0, LOW) && has_tree(f->result, 1, LOW));
    CHECK(has_tree(f->result, 2, HIGH));

    /* Clearing the input also clears its constraints. */
    pleach_input_clear(f->input);
    OK(pleach_input_add_tokens(f->input, WORDS, NULL, 5));
    OK(pleach_parse(f->parser, f->input, f->result));
    CHECK(has_tree(f->result, 0, HIGH));
}

static void posteriors(fixture *f) {
    size_t count;
    check_ambiguous_sentence(f->parser, f->result);
    CHECK(pleach_result_spans(f->result, 0, &count) == NULL && count == 0);

    OK(pleach_options_set_posteriors(f->options, true));
    OK(pleach_options_set_threshold(f->options, 1e-3f));
    apply_options(f);
    check_ambiguous_sentence(f->parser, f->result);
    CHECK(fabs(pleach_result_log_partition(f->result, 0) - log(0.00576)) < 1e-4);
    const pleach_span *spans = pleach_result_spans(f->result, 0, &count);
    double low = 0;
    for (size_t i = 0; i < count; i++)
        if (spans[i].start == 2 && spans[i].end == 5) {
            CHECK(spans[i].label == pleach_grammar_label_id(f->grammar, TEXT("NP")));
            low += spans[i].posterior;
        }
    CHECK(fabs(low - 1.0 / 3) < 1e-4);
}

static void every_back_end(fixture *f) {
    CHECK(pleach_backend_available(pleach_parser_backend(f->parser)));
    CHECK(strcmp(pleach_backend_name(PLEACH_BACKEND_AVX2), "avx2") == 0);
    OK(pleach_options_set_exact(f->options, true));
    for (pleach_backend b = PLEACH_BACKEND_PORTABLE; pleach_backend_name(b); b++) {
        OK(pleach_options_set_backend(f->options, b));
        if (!pleach_backend_available(b)) {
            CHECK(pleach_parser_new(f->grammar, f->options, &f->parser) == PLEACH_ERROR_UNSUPPORTED);
            continue;
        }
        apply_options(f);
        CHECK(pleach_parser_backend(f->parser) == b);
        check_ambiguous_sentence(f->parser, f->result);
    }
}

static void buffers_of_every_size(fixture *f) {
    size_t length, again;
    check_ambiguous_sentence(f->parser, f->result);
    for (pleach_format format = PLEACH_FORMAT_PENN; format <= PLEACH_FORMAT_JSON; format++) {
        CHECK(pleach_result_write(f->result, 0, format, NULL, 0, &length) ==
              PLEACH_ERROR_BUFFER_TOO_SMALL);
        for (size_t capacity = 1; capacity <= length + 1; capacity++) {
            char *buffer = malloc(capacity);
            pleach_status status = pleach_result_write(f->result, 0, format, buffer, capacity, &again);
            CHECK(status == (capacity > length ? PLEACH_OK : PLEACH_ERROR_BUFFER_TOO_SMALL));
            /* The text is truncated between characters, and a drawing's have three bytes. */
            const size_t lost = capacity - 1 - strlen(buffer);
            CHECK(again == length && lost <= (format == PLEACH_FORMAT_PRETTY ? 2 : 0));
            free(buffer);
        }
    }
}

static void invalid_input_is_located_and_adds_nothing(fixture *f) {
    const char *const empty[] = {"owls", ""}, *const broken[] = {"owls", "hunt", "\xff"};
    const char *const missing[] = {"owls", NULL};
    CHECK(pleach_input_add_tokens(f->input, empty, NULL, 2) == PLEACH_ERROR_INVALID_INPUT);
    CHECK(strstr(pleach_last_error(), "token 1"));
    CHECK(pleach_input_add_tokens(f->input, broken, NULL, 3) == PLEACH_ERROR_INVALID_INPUT);
    CHECK(strstr(pleach_last_error(), "token 2"));
    CHECK(pleach_input_add_tokens(f->input, missing, NULL, 2) == PLEACH_ERROR_NULL);
    CHECK(pleach_input_add_text(f->input, TEXT("Owls. \xff")) == PLEACH_ERROR_INVALID_INPUT);
    CHECK(strstr(pleach_last_error(), "byte 6"));
    CHECK(pleach_input_count(f->input) == 0);

    check_ambiguous_sentence(f->parser, f->result);
    CHECK(pleach_parse_tokens(f->parser, empty, NULL, 2, f->result) == PLEACH_ERROR_INVALID_INPUT);
    CHECK(pleach_result_count(f->result) == 0);
}

static void arguments_out_of_range(fixture *f) {
    const pleach_status invalid = PLEACH_ERROR_INVALID_ARGUMENT;
    uint32_t labels = pleach_grammar_label_count(f->grammar);
    char buffer[8];
    OK(pleach_input_add_tokens(f->input, WORDS, NULL, 5));
    OK(pleach_parse(f->parser, f->input, f->result));
    CHECK(pleach_input_forbid(f->input, 1, 0, 2, PLEACH_ANY_LABEL) == invalid);
    CHECK(pleach_input_forbid(f->input, 0, 2, 2, PLEACH_ANY_LABEL) == invalid);
    CHECK(pleach_input_forbid(f->input, 0, 2, 6, PLEACH_ANY_LABEL) == invalid);
    CHECK(pleach_input_forbid(f->input, 0, 0, 2, labels) == invalid);
    CHECK(pleach_input_tag(f->input, 0, UINT32_MAX, TEXT("N")) == invalid);
    CHECK(pleach_input_add_text(f->input, "owls", SIZE_MAX) == invalid);
    CHECK(pleach_input_reserve(f->input, SIZE_MAX, 1, 1) == PLEACH_ERROR_OUT_OF_MEMORY);
    CHECK(pleach_result_reserve(f->result, 1, SIZE_MAX, 1) == PLEACH_ERROR_OUT_OF_MEMORY);
    CHECK(pleach_result_write(f->result, 1, PLEACH_FORMAT_PENN, buffer, 8, NULL) == invalid);
    CHECK(pleach_result_write(f->result, 0, 99, buffer, 8, NULL) == invalid);
    CHECK(pleach_result_text(f->result, 0, 3, 2).length == 0);
    CHECK(pleach_result_text(f->result, 0, 0, 6).length == 0);
    CHECK(pleach_grammar_label_name(f->grammar, 2 * labels) == NULL);
    CHECK(pleach_grammar_label_id(f->grammar, TEXT("ZZZ")) == PLEACH_NONE);
    CHECK(pleach_options_set_backend(f->options, 99) == invalid && !pleach_backend_available(99));
    OK(pleach_options_set_speed(f->options, 6));
    CHECK(pleach_parser_new(f->grammar, f->options, &f->parser) == invalid);
    OK(pleach_options_set_speed(f->options, 5));
    CHECK(pleach_options_set_decoder(f->options, 99) == invalid);
    OK(pleach_options_set_threshold(f->options, NAN));
    CHECK(pleach_parser_new(f->grammar, f->options, &f->parser) == invalid);
}

static void null_pointers(fixture *f) {
    const pleach_status null = PLEACH_ERROR_NULL;
    size_t count = 1;
    CHECK(pleach_grammar_open(NULL, &f->grammar) == null && pleach_grammar_read(path, NULL) == null);
    CHECK(pleach_grammar_copy(NULL, 1, &f->grammar) == null);
    CHECK(pleach_options_new(NULL) == null && pleach_options_set_memory_limit(NULL, 1) == null);
    CHECK(pleach_parser_new(NULL, NULL, &f->parser) == null);
    CHECK(pleach_input_new(NULL, &f->input) == null && pleach_result_new(NULL) == null);
    CHECK(pleach_parser_reserve(NULL, 1, 1, 1) == null);
    CHECK(pleach_parse(NULL, f->input, f->result) == null);
    CHECK(pleach_parse(f->parser, NULL, f->result) == null);
    CHECK(pleach_parse(f->parser, f->input, NULL) == null);
    CHECK(strcmp(pleach_last_error(), "result is NULL") == 0);
    CHECK(pleach_parse_text(f->parser, NULL, 1, f->result) == null);
    OK(pleach_parse_text(f->parser, NULL, 0, f->result));
    OK(pleach_parse_tokens(f->parser, NULL, NULL, 0, f->result));
    CHECK(pleach_result_write(f->result, 0, PLEACH_FORMAT_PENN, NULL, 1, NULL) == null);
    CHECK(pleach_result_nodes(NULL, 0, &count) == NULL && count == 0);
    CHECK(pleach_result_tokens(NULL, 0, NULL) == NULL && pleach_result_count(NULL) == 0);
    CHECK(isnan(pleach_result_log_probability(NULL, 0)));
    CHECK(equals(pleach_result_message(NULL, 0), "") && pleach_grammar_label_name(NULL, 0) == NULL);
    pleach_input_clear(NULL);
    pleach_grammar_free(NULL);
    pleach_options_free(NULL);
    pleach_parser_free(NULL);
    pleach_input_free(NULL);
    pleach_result_free(NULL);
}

static void *parse_repeatedly(void *shared) {
    const fixture *f = shared;
    pleach_parser *parser;
    pleach_result *result;
    CHECK(strcmp(pleach_last_error(), "") == 0);
    OK(pleach_parser_new(f->grammar, f->options, &parser));
    OK(pleach_result_new(&result));
    for (int i = 0; i < 200; i++) check_ambiguous_sentence(parser, result);
    pleach_result_free(result);
    pleach_parser_free(parser);
    return NULL;
}

static void threads_share_a_grammar(fixture *f) {
    pthread_t threads[4];
    CHECK(pleach_result_new(NULL) == PLEACH_ERROR_NULL);
    for (int i = 0; i < 4; i++) CHECK(pthread_create(&threads[i], NULL, parse_repeatedly, f) == 0);
    for (int i = 0; i < 4; i++) CHECK(pthread_join(threads[i], NULL) == 0);
}

static void bundled_grammar(fixture *f) {
    pleach_grammar *english;
    pleach_parser *parser;
    OK(pleach_grammar_english(&english));
    OK(pleach_parser_new(english, NULL, &parser));
    OK(pleach_parse_text(parser, TEXT("The owl caught a mouse. It didn't eat."), f->result));
    CHECK(pleach_result_count(f->result) == 2);
    CHECK(has_tree(f->result, 0, "(NP (DT a) (NN mouse))") && has_tree(f->result, 1, "(RB n't)"));
    CHECK(pleach_result_nodes(f->result, 1, NULL)->byte_start == 24);
    CHECK(pleach_parse(parser, f->input, f->result) == PLEACH_ERROR_INVALID_ARGUMENT);
    pleach_parser_free(parser);
    pleach_grammar_free(english);

    OK(pleach_grammar_open_bundled("spoken-english", &english));
    CHECK(pleach_grammar_label_id(english, TEXT("NP")) != PLEACH_NONE);
    pleach_grammar_free(english);
    CHECK(pleach_grammar_open_bundled("English", &english) == PLEACH_ERROR_INVALID_ARGUMENT);
    CHECK(strstr(pleach_last_error(), "spoken-english"));
    CHECK(pleach_grammar_open_bundled(NULL, &english) == PLEACH_ERROR_NULL);
}

/* In the other files of this directory. */
void test_span_scores(void);
void test_speech(void);
void test_search(const char *path);
void test_dependencies(const char *path);
void test_reestimation(const char *path);
void test_alternatives(const char *path);
void test_induction(const char *grammar_path, const char *model_path);

static void heads_phrases_and_visualization(fixture *f) {
    const char *const phrases[] = {"owls", "mice", "barns"};
    const uint32_t np = pleach_grammar_label_id(f->grammar, TEXT("NP"));
    char buffer[8192];
    pleach_string text;
    size_t count;
    uint32_t from = 0;
    check_ambiguous_sentence(f->parser, f->result);
    const pleach_node *nodes = pleach_result_nodes(f->result, 0, &count);
    CHECK(nodes[0].head_token == 1 && nodes[0].head_child == 1);
    for (size_t i = 0; i < 3; i++) {
        const uint32_t found = pleach_result_next_phrase(f->result, 0, np, from, &text);
        CHECK(found < count && nodes[found].label == np && equals(text, phrases[i]));
        from = found + 1;
    }
    CHECK(pleach_result_next_phrase(f->result, 0, np, from, &text) == PLEACH_NONE && !text.length);
    CHECK(pleach_result_next_phrase(f->result, 0, np, PLEACH_NONE, NULL) == PLEACH_NONE);
    CHECK(pleach_result_next_phrase(NULL, 0, np, 0, NULL) == PLEACH_NONE);
    OK(pleach_result_write(f->result, 0, PLEACH_FORMAT_SVG, buffer, sizeof buffer, NULL));
    CHECK(strstr(buffer, ">barns</text>") != NULL);
    OK(pleach_result_write(f->result, 0, PLEACH_FORMAT_CHART, buffer, sizeof buffer, NULL));
    CHECK(strstr(buffer, "no posteriors") != NULL);

    CHECK(pleach_options_set_head_rules(f->options, TEXT("\nS up")) == PLEACH_ERROR_INVALID_INPUT);
    CHECK(strstr(pleach_last_error(), "rules:2:") != NULL);
    OK(pleach_options_set_head_rules(f->options, TEXT("* right")));
    apply_options(f);
    check_ambiguous_sentence(f->parser, f->result);
    CHECK(pleach_result_nodes(f->result, 0, &count)[0].head_token == 4);
}

int main(int argc, char **argv) {
    void (*const tests[])(fixture *) = {
        versions_and_messages,
        every_loader,
        opened_grammar_survives_changes_to_its_file,
        misspelt_label_is_an_error,
        result_names_labels_and_writes_subtrees,
        node_links_are_consistent,
        tokenising_needs_no_parser,
        each_sentence_has_its_outcome,
        forbidden_spans_change_the_tree,
        required_spans_and_roots_hold,
        posteriors,
        heads_phrases_and_visualization,
        every_back_end,
        buffers_of_every_size,
        invalid_input_is_located_and_adds_nothing,
        arguments_out_of_range,
        null_pointers,
        threads_share_a_grammar,
        bundled_grammar,
    };
    const size_t count = sizeof tests / sizeof *tests;
    CHECK(argc == 3);
    path = argv[1];
    for (size_t i = 0; i < count; i++) {
        fixture f;
        OK(pleach_grammar_open(path, &f.grammar));
        OK(pleach_options_new(&f.options));
        OK(pleach_parser_new(f.grammar, NULL, &f.parser));
        OK(pleach_input_new(f.grammar, &f.input));
        OK(pleach_result_new(&f.result));
        tests[i](&f);
        pleach_grammar_free(f.grammar);
        pleach_options_free(f.options);
        pleach_parser_free(f.parser);
        pleach_input_free(f.input);
        pleach_result_free(f.result);
    }
    test_span_scores();
    test_reestimation(path);
    test_alternatives(path);
    test_induction(path, argv[2]);
    test_speech();
    test_search(path);
    test_dependencies(path);
    printf("%s: %zu tests passed\n", argv[0], count + 7);
    return EXIT_SUCCESS;
}
