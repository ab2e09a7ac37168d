/* Prints the stack that calls use, and fails if one exceeds the limit that pleach.h states.
 * The argument is a grammar file. */
#define _DEFAULT_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <pleach.h>

enum { KILOBYTE = 1024, STACK_SIZE = 1024 * KILOBYTE, FILL_BYTE = 0xA5 };

static const char *grammar_path;
static pleach_grammar *grammar;
static pleach_options *options;
static pleach_parser *parser;
static pleach_result *result;

static void check_status(pleach_status status) {
    if (status != PLEACH_OK) {
        fprintf(stderr, "%s\n", pleach_last_error());
        exit(EXIT_FAILURE);
    }
}

static void do_nothing(void) {}

static void open_grammar(void) { check_status(pleach_grammar_open(grammar_path, &grammar)); }

static void create_parser(void) {
    check_status(pleach_parser_new(grammar, options, &parser));
    check_status(pleach_parser_reserve(parser, 4, 50, 500));
}

static void parse_text(void) {
    const char *text = "The owl (a barn owl) caught a mouse that had hidden under the leaves. ) of the";
    check_status(pleach_parse_text(parser, text, strlen(text), result));
}

static void write_tree(void) {
    static char buffer[1 << 20];
    check_status(pleach_result_write(result, 0, PLEACH_FORMAT_JSON, buffer, sizeof buffer, NULL));
}

static void *run_call(void *call) {
    (*(void (**)(void))call)();
    return NULL;
}

/* Runs `call` on a new thread, and returns the bytes of its stack that were overwritten. */
static size_t measure_stack(void (*call)(void)) {
    static _Alignas(4096) unsigned char stack[STACK_SIZE];
    memset(stack, FILL_BYTE, sizeof stack);
    pthread_attr_t attributes;
    pthread_t thread;
    if (pthread_attr_init(&attributes) || pthread_attr_setstack(&attributes, stack, sizeof stack) ||
        pthread_create(&thread, &attributes, run_call, &call) || pthread_join(thread, NULL)) {
        fputs("cannot run a thread\n", stderr);
        exit(EXIT_FAILURE);
    }
    size_t unused_bytes = 0;
    while (stack[unused_bytes] == FILL_BYTE) unused_bytes++;
    return sizeof stack - unused_bytes;
}

static bool check_stack(const char *name, void (*call)(void), size_t limit) {
    size_t used_bytes = measure_stack(call) - measure_stack(do_nothing);
    printf("%s: %zu bytes of stack, limit %zu\n", name, used_bytes, limit);
    return used_bytes <= limit;
}

int main(int argc, char **argv) {
    if (argc != 2) return EXIT_FAILURE;
    grammar_path = argv[1];
    check_status(pleach_options_new(&options));
    check_status(pleach_options_set_posteriors(options, true));
    check_status(pleach_options_set_k_best(options, 3));
    check_status(pleach_options_set_samples(options, 3, 0));
    check_status(pleach_result_new(&result));
    bool is_within_limits = check_stack("opening a grammar", open_grammar, 32 * KILOBYTE);
    is_within_limits &= check_stack("creating a parser", create_parser, 16 * KILOBYTE);
    is_within_limits &= check_stack("parsing", parse_text, 64 * KILOBYTE);
    is_within_limits &= check_stack("writing a tree", write_tree, 16 * KILOBYTE);
    return is_within_limits ? EXIT_SUCCESS : EXIT_FAILURE;
}
