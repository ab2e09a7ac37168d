/* Parses the lines of standard input as one batch of space-separated tokens, and prints each tree.
 * The argument is a grammar file. */
#define _DEFAULT_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <pleach.h>

enum { MAX_TOKENS = 4096 };

static void check_status(pleach_status status) {
    if (status != PLEACH_OK) {
        fprintf(stderr, "%s\n", pleach_last_error());
        exit(EXIT_FAILURE);
    }
}

int main(int argc, char **argv) {
    pleach_grammar *grammar;
    pleach_parser *parser;
    pleach_input *input;
    pleach_result *result;
    check_status(pleach_grammar_map(argc > 1 ? argv[1] : NULL, &grammar));
    check_status(pleach_parser_new(grammar, NULL, &parser));
    check_status(pleach_input_new(grammar, &input));
    check_status(pleach_result_new(&result));

    char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, stdin) > 0) {
        const char *tokens[MAX_TOKENS];
        size_t count = 0;
        while (count < MAX_TOKENS && (tokens[count] = strtok(count ? NULL : line, " \n"))) count++;
        check_status(pleach_input_add_tokens(input, tokens, NULL, count));
    }
    check_status(pleach_parse(parser, input, result));
    for (size_t sentence = 0; sentence < pleach_result_count(result); sentence++) {
        static char tree[1 << 20];
        check_status(pleach_result_write(result, sentence, PLEACH_FORMAT_PENN, tree, sizeof tree, NULL));
        puts(tree);
    }
    return EXIT_SUCCESS;
}
