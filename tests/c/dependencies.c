/* Tests of dependencies and function tags. `path` is the grammar compiled from owls.pcfg. */
#undef NDEBUG
#include <assert.h>
#include <string.h>

#include "pleach.h"

void test_dependencies(const char *path);

static bool is_equal(pleach_string text, const char *expected) {
    return text.length == strlen(expected) && memcmp(text.data, expected, text.length) == 0;
}

void test_dependencies(const char *path) {
    static const char text[] = "Go. The owl caught a mouse.";
    const uint32_t subject_mask = pleach_function_tag_get_mask("SBJ", 3);
    pleach_grammar *english, *rules;
    pleach_options *options;
    pleach_parser *parser;
    pleach_result *result;
    const pleach_dependency *tokens;
    char buffer[4096];
    size_t count;

    assert(is_equal(pleach_function_tag_get_name(subject_mask), "SBJ"));
    assert(pleach_function_tag_get_mask("NP", 2) == 0 && pleach_function_tag_get_mask(NULL, 2) == 0);
    assert(pleach_function_tag_get_name(0).length == 0 && pleach_function_tag_get_name(1u << 31).length == 0);

    assert(pleach_grammar_english(&english) == PLEACH_OK && pleach_grammar_open(path, &rules) == PLEACH_OK);
    assert(pleach_grammar_has_dependencies(english) && pleach_grammar_has_function_tags(english));
    assert(!pleach_grammar_has_dependencies(rules) && !pleach_grammar_has_function_tags(NULL));
    assert(pleach_result_new(&result) == PLEACH_OK && pleach_options_new(&options) == PLEACH_OK);
    assert(pleach_options_set_dependencies(options, true) == PLEACH_OK);
    assert(pleach_options_set_function_tags(options, true) == PLEACH_OK);
    assert(pleach_options_set_dependencies(NULL, true) == PLEACH_ERROR_NULL);
    assert(pleach_parser_new(rules, options, &parser) == PLEACH_ERROR_UNSUPPORTED);

    assert(pleach_parser_new(english, options, &parser) == PLEACH_OK);
    assert(pleach_parse_text(parser, text, strlen(text), result) == PLEACH_OK);
    pleach_parser_free(parser);
    tokens = pleach_result_get_dependencies(result, 1, &count);
    assert(count == 6 && tokens[1].head == 2 && tokens[2].head == PLEACH_NONE);
    assert(is_equal(pleach_result_get_dependency_label_name(result, 1, tokens[1].relation), "nsubj"));
    assert(is_equal(pleach_result_get_dependency_label_name(result, 1, tokens[1].upos), "NOUN"));
    assert(pleach_result_get_dependency_label_name(result, 1, PLEACH_NONE).length == 0);
    assert(pleach_result_get_dependencies(result, 2, &count) == NULL && count == 0);
    assert(pleach_result_get_function_tags(result, 1, 2) == subject_mask);
    assert(pleach_result_get_function_tags(result, 1, 1000) == 0);
    assert(pleach_result_write(result, 1, PLEACH_FORMAT_CONLLU, buffer, sizeof buffer, NULL) == PLEACH_OK);
    assert(strstr(buffer, "# sent_id = 2\n") == buffer && strstr(buffer, "\t3\tnsubj\t"));
    assert(pleach_result_write(result, 1, PLEACH_FORMAT_ARCS, buffer, sizeof buffer, NULL) == PLEACH_OK);
    assert(strstr(buffer, ">nsubj</text>"));

    /* A reused result keeps nothing of the earlier parser's output. */
    assert(pleach_parser_new(english, NULL, &parser) == PLEACH_OK);
    assert(pleach_parse_text(parser, text, strlen(text), result) == PLEACH_OK);
    assert(pleach_result_get_dependencies(result, 1, &count) == NULL && count == 0);
    assert(pleach_result_get_function_tags(result, 1, 2) == 0);
    assert(pleach_result_write(result, 1, PLEACH_FORMAT_CONLLU, buffer, sizeof buffer, NULL) ==
           PLEACH_ERROR_INVALID_ARGUMENT);

    pleach_parser_free(parser);
    pleach_result_free(result);
    pleach_options_free(options);
    pleach_grammar_free(rules);
    pleach_grammar_free(english);
}
