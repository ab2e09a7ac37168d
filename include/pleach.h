/* Pleach, a constituency parser. SPDX-License-Identifier: MIT OR Apache-2.0
 * Generated from src/ffi by the crate in tests/header; edit it there.
 *
 * Open a grammar, create a parser and a result, and reuse them for every call:
 *
 *     pleach_grammar_english(&grammar);
 *     pleach_parser_new(grammar, NULL, &parser);
 *     pleach_result_new(&result);
 *     pleach_parse_text(parser, text, strlen(text), result);
 *     for (size_t i = 0; i < pleach_result_count(result); i++)
 *         nodes = pleach_result_nodes(result, i, &node_count);
 *
 * Errors. A call that can fail returns a pleach_status, and pleach_last_error() then names the
 * cause. Outputs are written only on success, unless a call says otherwise. A sentence that has no
 * proper tree is no failure of the call: see pleach_outcome. The library never exits, prints
 * nothing (but Rust's own line if a bug panics), starts no thread to parse and leaves the
 * floating-point mode alone.
 *
 * Pointers. NULL is always checked. Where a call does not give it a meaning, it yields
 * PLEACH_ERROR_NULL, or an empty value from a call that returns no status; an index out of range
 * is treated alike. Any other pointer must be valid for what the call says it reads or writes.
 *
 * Text is UTF-8, passed as a pointer and a length in bytes, and is copied. Ranges of tokens and of
 * bytes are half-open and count from 0.
 *
 * Ownership. Each handle is released by its own _free call, which accepts NULL. Handles may be
 * freed in any order, since each keeps alive what it needs of the grammar. A returned pointer
 * belongs to the handle that it came from, and is valid until that handle is changed or freed.
 *
 * Threads. Any number of threads may pass one handle as const at once. A call that takes it
 * without const must be the only one using it. So share a grammar, and give each thread a parser
 * and a result of its own. Any handle may move between threads.
 *
 * Memory. Handles keep their memory for reuse. After the _reserve calls, parsing within the
 * reserved sizes allocates nothing. If a buffer cannot grow, the call returns
 * PLEACH_ERROR_OUT_OF_MEMORY and its handles stay usable.
 *
 * Stack. In a release build, pleach_parser_new() and writing a tree need at most 16 KB, loading a
 * grammar 32 KB, and parsing 64 KB. For exact parsing with a grammar of 1,024 symbols or more,
 * pleach_parser_new() needs 32 KB.
 */

#ifndef PLEACH_H
#define PLEACH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Define PLEACH_NO_ENGLISH if the library was built without its `english` feature. */
#if !defined(PLEACH_NO_ENGLISH) && !defined(PLEACH_HAS_ENGLISH)
#define PLEACH_HAS_ENGLISH 1
#endif

/* Define PLEACH_HAS_QUERY, PLEACH_HAS_TRAIN or PLEACH_HAS_INDUCE if the library has that feature. */

/* The release that this header belongs to. See also pleach_version(). */
#define PLEACH_VERSION_MAJOR 0
#define PLEACH_VERSION_MINOR 1
#define PLEACH_VERSION_PATCH 0
#define PLEACH_VERSION "0.1.0"

#ifdef __cplusplus
extern "C" {
#endif

/* ==== Status codes and versions =============================================================== */

// The status of a call: PLEACH_OK or a PLEACH_ERROR_ code. Later releases may add codes.
typedef int32_t pleach_status;

// Success.
#define PLEACH_OK 0

// A required pointer is NULL.
#define PLEACH_ERROR_NULL 1

// An argument or option is out of range.
#define PLEACH_ERROR_INVALID_ARGUMENT 2

// Text is not UTF-8, or a token is empty.
#define PLEACH_ERROR_INVALID_INPUT 3

// Memory could not be allocated.
#define PLEACH_ERROR_OUT_OF_MEMORY 4

// The input exceeds a size limit.
#define PLEACH_ERROR_LIMIT 5

// The caller's buffer is too small.
#define PLEACH_ERROR_BUFFER_TOO_SMALL 6

// A file could not be read.
#define PLEACH_ERROR_IO 7

// The file is not a Pleach grammar.
#define PLEACH_ERROR_FOREIGN_FILE 8

// The grammar file is truncated.
#define PLEACH_ERROR_TRUNCATED_FILE 9

// The grammar file comes from a later release.
#define PLEACH_ERROR_NEWER_FILE 10

// The grammar file is corrupt.
#define PLEACH_ERROR_CORRUPT_FILE 11

// This processor or build does not support the request.
#define PLEACH_ERROR_UNSUPPORTED 12

// A bug in Pleach was caught. Free the handles that the call could modify, and report the bug.
#define PLEACH_ERROR_PANIC 13

// The parse was cancelled.
#define PLEACH_ERROR_CANCELLED 14

// The parse exceeded its time limit.
#define PLEACH_ERROR_TIMED_OUT 15

// The release of the library that is linked, as in PLEACH_VERSION. The string is static.
const char *pleach_version(void);

// The newest version of the grammar file format that the library reads.
uint32_t pleach_format_version(void);

// A short description of `status`. The string is static, and never NULL.
const char *pleach_status_message(pleach_status status);

// The location and cause of the last failure on this thread, or "" if there has been none. The
// string is valid until another call fails on this thread, or the thread ends.
const char *pleach_last_error(void);

/* ==== Value types ============================================================================= */

// No node, or no label: the result of a failed look-up.
#define PLEACH_NONE 4294967295

// Text that belongs to a handle. It does not end in a NUL, and `data` is never NULL.
typedef struct {
    // The first byte.
    const char *data;
    // The number of bytes.
    size_t length;
} pleach_string;

// The byte range of a token in its source text.
typedef struct {
    // The first byte.
    size_t byte_start;
    // One past the last byte.
    size_t byte_end;
} pleach_token;

// A phrase, or a part-of-speech tag. Words are not nodes: a tag is a node over one token, without
// children. With a rule-based grammar, a phrase may also cover tokens that none of its children
// covers, and may have no children.
typedef struct {
    // The id of the label; see pleach_grammar_label_name().
    uint32_t label;
    // The index of the parent, or PLEACH_NONE for the root.
    uint32_t parent;
    // The index of the first child, or PLEACH_NONE.
    uint32_t first_child;
    // The index of the parent's next child, or PLEACH_NONE.
    uint32_t next_sibling;
    // The first token.
    uint32_t token_start;
    // One past the last token.
    uint32_t token_end;
    // The first byte.
    size_t byte_start;
    // One past the last byte.
    size_t byte_end;
    // The probability of this label over these tokens; -1 without pleach_options_set_posteriors().
    float posterior;
    // The index of the child that heads the phrase; PLEACH_NONE for a tag, or if the head is a
    // token that no child covers.
    uint32_t head_child;
    // The token of the head word. See pleach_options_set_head_rules().
    uint32_t head_token;
} pleach_node;

// A token's arc in the dependency tree, and its universal part-of-speech tag.
typedef struct {
    // The index of the head token, or PLEACH_NONE for the root.
    uint32_t head;
    // The id of the relation to the head; see pleach_result_get_dependency_label_name().
    uint32_t relation;
    // The id of the UPOS tag; see pleach_result_get_dependency_label_name().
    uint32_t upos;
} pleach_dependency;

// A labelled span of tokens and its posterior probability.
typedef struct {
    // The first token.
    uint32_t start;
    // One past the last token.
    uint32_t end;
    // The id of the label.
    uint32_t label;
    // The probability that the sentence's tree has this label over these tokens.
    float posterior;
} pleach_span;

// A span of a tree that was decoded from span scores.
typedef struct {
    // The first token.
    uint32_t start;
    // One past the last token.
    uint32_t end;
    // The label's index among the scores.
    uint32_t label;
} pleach_labelled_span;

/* ==== pleach_grammar ========================================================================== */

// A grammar. It is immutable, so any number of threads and parsers may share it.
typedef struct pleach_grammar pleach_grammar;

#if defined(PLEACH_HAS_ENGLISH)
// The bundled English grammar.
pleach_status pleach_grammar_english(pleach_grammar **out);
#endif

// Opens the bundled grammar called `name`, which ends in a NUL: "english" or "spoken-english".
pleach_status pleach_grammar_open_bundled(const char *name, pleach_grammar **out);

// Reads a private copy of a grammar file and validates it, so later changes to the file have no
// effect. `path` ends in a NUL, and is UTF-8 on Windows.
pleach_status pleach_grammar_open(const char *path, pleach_grammar **out);

// Maps a grammar file into memory and validates it. Nothing is copied, and processes share its
// pages. While the grammar is in use the file may be deleted or replaced by renaming, but
// overwriting or truncating it in place can crash the process.
pleach_status pleach_grammar_map(const char *path, pleach_grammar **out);

// The same as pleach_grammar_open().
pleach_status pleach_grammar_read(const char *path, pleach_grammar **out);

// Loads a copy of the `size` bytes of a grammar file at `data`.
pleach_status pleach_grammar_copy(const void *data, size_t size, pleach_grammar **out);

// Uses the `size` bytes of a grammar file at `data` in place. They must be aligned to 64 bytes,
// and stay unchanged until the grammar and every parser and input created from it are freed.
//
// To align them, declare an embedded array with `alignas(64)` (`_Alignas(64)` in C11), or allocate
// with `aligned_alloc(64, (size + 63) / 64 * 64)` or, on Windows, `_aligned_malloc(size, 64)`. A
// mapping of a whole file is aligned already. pleach_grammar_copy() accepts any alignment.
pleach_status pleach_grammar_borrow(const void *data, size_t size, pleach_grammar **out);

// Frees a grammar. Parsers, inputs and results that came from it stay valid.
void pleach_grammar_free(pleach_grammar *grammar);

// The number of phrase labels and tags. Their ids count from 0.
uint32_t pleach_grammar_label_count(const pleach_grammar *grammar);

// The name of a label, ended by a NUL, or NULL if the grammar has no such id. The intermediate
// symbols of binarised trees have as many ids again, from pleach_grammar_label_count() on.
const char *pleach_grammar_label_name(const pleach_grammar *grammar, uint32_t label);

// The id of the label called `name`, or PLEACH_NONE if the grammar has none. The constraint calls
// reject PLEACH_NONE, so a misspelt name is an error there.
uint32_t pleach_grammar_label_id(const pleach_grammar *grammar, const char *name, size_t length);

/* ==== pleach_cancel =========================================================================== */

// A cancellation token that stops parsers. Any thread may set it at any time.
typedef struct pleach_cancel pleach_cancel;

// Creates a cancellation token that is not set.
pleach_status pleach_cancel_new(pleach_cancel **out);

// Frees a cancellation token. Parsers that use it keep its last state.
void pleach_cancel_free(pleach_cancel *cancel);

// Sets or resets the token. While it is set, its parsers' running and later calls return
// PLEACH_ERROR_CANCELLED.
void pleach_cancel_set(const pleach_cancel *cancel, bool on);

/* ==== pleach_options ========================================================================== */

// Settings for new parsers. pleach_parser_new() checks and copies them.
typedef struct pleach_options pleach_options;

// A set of vector instructions: a PLEACH_BACKEND_ value. On one back end, results are identical
// whatever else is in a batch and whatever was parsed before.
typedef uint32_t pleach_backend;

// A decoding algorithm: a PLEACH_DECODER_ value.
typedef uint32_t pleach_decoder;

// The back end that the environment variable PLEACH_SIMD names, or else the fastest there is.
#define PLEACH_BACKEND_AUTO 0

// Target-independent code, compiled to the baseline instructions, such as SSE2 or simd128.
#define PLEACH_BACKEND_PORTABLE 1

// AVX2.
#define PLEACH_BACKEND_AVX2 2

// AVX-512.
#define PLEACH_BACKEND_AVX512 3

// NEON on 64-bit ARM, with the dot-product instructions if the processor has them.
#define PLEACH_BACKEND_NEON 4

// Max-rule for a latent grammar, and Viterbi for any other.
#define PLEACH_DECODER_AUTO 0

// The tree of the most probable derivation.
#define PLEACH_DECODER_VITERBI 1

// The tree that maximises the posteriors of its rules.
#define PLEACH_DECODER_MAX_RULE 2

// Whether this processor can run a back end.
bool pleach_backend_available(pleach_backend backend);

// A back end's name, such as "avx2", or NULL for an unknown value. The string is static.
const char *pleach_backend_name(pleach_backend backend);

// Creates options that hold the defaults.
pleach_status pleach_options_new(pleach_options **out);

// Frees options.
void pleach_options_free(pleach_options *options);

// Turns pruning off, so that the decoder chooses among all trees. The default is to prune.
pleach_status pleach_options_set_exact(pleach_options *options, bool exact);

// Trades accuracy for speed: from 1, the most accurate, to 5, the fastest. The default is 2.
pleach_status pleach_options_set_speed(pleach_options *options, uint32_t speed);

// Prunes labelled spans whose probability in the first pass is below `threshold`, between 0 and 1.
// A higher one is faster and less accurate. The default comes from the grammar and the speed.
pleach_status pleach_options_set_threshold(pleach_options *options, float threshold);

// Sets the decoding algorithm.
pleach_status pleach_options_set_decoder(pleach_options *options, pleach_decoder decoder);

// Parses a sentence of more than `tokens` tokens in pieces. From 1 to 4096; 500 by default.
pleach_status pleach_options_set_max_length(pleach_options *options, size_t tokens);

// Parses a sentence in pieces if its charts would take more than `bytes` bytes. 2 GiB by default.
pleach_status pleach_options_set_memory_limit(pleach_options *options, size_t bytes);

// Keeps what pleach_result_spans() and pleach_result_log_partition() return. Off by default.
pleach_status pleach_options_set_posteriors(pleach_options *options, bool posteriors);

// Chooses the back end. If the processor lacks it, pleach_parser_new() returns
// PLEACH_ERROR_UNSUPPORTED.
pleach_status pleach_options_set_backend(pleach_options *options, pleach_backend backend);

// Finds up to `k` of the best distinct trees, from 1, the default, to 10,000.
pleach_status pleach_options_set_k_best(pleach_options *options, size_t k);

// Samples up to 10,000 trees from the posterior distribution; none by default. The same seed and words give the
// same trees.
pleach_status pleach_options_set_samples(pleach_options *options,
                                         size_t samples,
                                         uint64_t seed);

// Keeps the intermediate nodes that binarise a node X, labelled @X. The id of that label is X's
// plus pleach_grammar_label_count(). Off by default.
pleach_status pleach_options_set_binarised(pleach_options *options, bool binarised);

// Also counts each sentence's trees, which needs a rule-based grammar. Off by default.
pleach_status pleach_options_set_count(pleach_options *options, bool count);

// Replaces the English head rules with those in the `length` bytes of UTF-8 at `rules`. A line
// such as "VP left VBD VBN|VBG VP" holds a label, the side to search from, and children's labels in
// order of preference. A syntax error gives PLEACH_ERROR_INVALID_INPUT, with its line in the message.
pleach_status pleach_options_set_head_rules(pleach_options *options,
                                            const char *rules,
                                            size_t length);

// Gives new parsers a cancellation token. NULL, the default, means none.
pleach_status pleach_options_set_cancel(pleach_options *options, const pleach_cancel *cancel);

// Makes a call that has parsed for `seconds` return PLEACH_ERROR_TIMED_OUT. The default is
// INFINITY.
pleach_status pleach_options_set_time_limit(pleach_options *options, double seconds);

// Limits the time spent on each sentence. A sentence that exceeds `seconds` gets fragments and
// PLEACH_OUTCOME_TIMED_OUT, and the call continues. The default is INFINITY.
pleach_status pleach_options_set_sentence_timeout(pleach_options *options, double seconds);

/* ==== pleach_input ============================================================================ */

// The wildcard label of pleach_input_forbid() and pleach_input_require().
#define PLEACH_ANY_LABEL 4294967294

// A reusable list of tokenised sentences and their constraints, for pleach_parse(). It needs no
// parser, so it also serves to tokenise text alone. A call that fails leaves it as it was.
typedef struct pleach_input pleach_input;

// Creates an empty input for parsers of `grammar`. Text is tokenised as that grammar's treebank was.
pleach_status pleach_input_new(const pleach_grammar *grammar,
                               pleach_input **out);

// Frees an input.
void pleach_input_free(pleach_input *input);

// Reserves memory for `sentences` sentences, each of up to `tokens` tokens and `bytes` bytes.
pleach_status pleach_input_reserve(pleach_input *input,
                                   size_t sentences,
                                   size_t tokens,
                                   size_t bytes);

// Removes every sentence, and keeps the memory.
void pleach_input_clear(pleach_input *input);

// Splits running text into any number of sentences, tokenises them and appends them. Their byte
// ranges count from `text`.
pleach_status pleach_input_add_text(pleach_input *input, const char *text, size_t length);

// Tokenises text as exactly one sentence, even if it is empty, and appends it. Its byte ranges
// count from `text`.
pleach_status pleach_input_add_sentence(pleach_input *input, const char *text, size_t length);

// Appends a sentence of `count` tokens, which may hold any characters but may not be empty.
// `lengths` has their lengths, or is NULL if each ends in a NUL. Byte ranges count in the text
// that has one space between each two tokens.
pleach_status pleach_input_add_tokens(pleach_input *input,
                                      const char *const *tokens,
                                      const size_t *lengths,
                                      size_t count);

// The number of sentences.
size_t pleach_input_count(const pleach_input *input);

// The tokens of a sentence, or NULL if it has none. Their number is always stored in `count`.
const pleach_token *pleach_input_tokens(const pleach_input *input, size_t sentence, size_t *count);

// Forbids a phrase with the id `label` over tokens `start..end` of a sentence, or with
// PLEACH_ANY_LABEL every phrase.
pleach_status pleach_input_forbid(pleach_input *input,
                                  size_t sentence,
                                  uint32_t start,
                                  uint32_t end,
                                  uint32_t label);

// Requires a phrase with the id `label` over tokens `start..end` of a sentence, or with
// PLEACH_ANY_LABEL any node. A sentence whose required spans cross gets
// PLEACH_OUTCOME_INVALID_CONSTRAINT.
pleach_status pleach_input_require(pleach_input *input,
                                   size_t sentence,
                                   uint32_t start,
                                   uint32_t end,
                                   uint32_t label);

// Requires that the only child of a sentence's ROOT has the id `label`. A rule-based grammar derives
// the sentence from that symbol, instead of its start symbol.
pleach_status pleach_input_root(pleach_input *input,
                                size_t sentence,
                                uint32_t label);

// Constrains the part-of-speech tag of a token, by name. A token with several such constraints may
// take any of the tags. An unknown tag does not fail this call: the sentence gets
// PLEACH_OUTCOME_UNKNOWN_TAG.
pleach_status pleach_input_tag(pleach_input *input,
                               size_t sentence,
                               uint32_t token,
                               const char *tag,
                               size_t length);

/* ==== pleach_result =========================================================================== */

// The trees of the last call that parsed into it, one for each sentence. Any parser may reuse it.
typedef struct pleach_result pleach_result;

// The status of one sentence: a PLEACH_OUTCOME_ value. Later releases may add values. Unless it is
// empty, every sentence has a tree over all its tokens, under a root labelled ROOT.
typedef uint32_t pleach_outcome;

// An output format for trees: a PLEACH_FORMAT_ value.
typedef uint32_t pleach_format;

// The sentence has a tree of the grammar.
#define PLEACH_OUTCOME_PARSED 0

// The sentence has no token, so its tree has no node.
#define PLEACH_OUTCOME_EMPTY 1

// The grammar allows no tree. Fragments under the root cover every token.
#define PLEACH_OUTCOME_FRAGMENTS 2

// The sentence exceeds the length or memory limit, and was parsed in pieces under one root.
#define PLEACH_OUTCOME_PIECES 3

// A rule-based grammar lacks one of the words.
#define PLEACH_OUTCOME_UNKNOWN_WORD 4

// The grammar lacks a tag that was given.
#define PLEACH_OUTCOME_UNKNOWN_TAG 5

// No tree satisfies the constraints.
#define PLEACH_OUTCOME_UNSATISFIABLE 6

// The refined grammar found no tree, so this is the tree of its coarsest level.
#define PLEACH_OUTCOME_COARSE 7

// A constraint does not fit the sentence or the grammar.
#define PLEACH_OUTCOME_INVALID_CONSTRAINT 8

// The sentence exceeded pleach_options_set_sentence_timeout(). Fragments cover every token.
#define PLEACH_OUTCOME_TIMED_OUT 9

// The result has no sentence of that index.
#define PLEACH_OUTCOME_NONE 4294967295

// Penn brackets on one line.
#define PLEACH_FORMAT_PENN 0

// A drawing in box characters (UTF-8) for a terminal of 80 columns.
#define PLEACH_FORMAT_PRETTY 1

// A JSON object on one line, with ranges, the log probability and the outcome.
#define PLEACH_FORMAT_JSON 2

// Penn brackets, indented over several lines.
#define PLEACH_FORMAT_INDENTED 3

// A visualization of the tree: an SVG document on one line.
#define PLEACH_FORMAT_SVG 4

// A triangle of span posteriors: an SVG document on one line. Without
// pleach_options_set_posteriors(), or above 100 tokens, the document says why it has no chart.
#define PLEACH_FORMAT_CHART 5

// CoNLL-U, with the blank line that ends the sentence. Its sent_id is the sentence's index plus 1.
// It needs pleach_options_set_dependencies().
#define PLEACH_FORMAT_CONLLU 6

// A visualization of the dependencies: an SVG document on one line. It needs
// pleach_options_set_dependencies().
#define PLEACH_FORMAT_ARCS 7

// Creates an empty result.
pleach_status pleach_result_new(pleach_result **out);

// Frees a result.
void pleach_result_free(pleach_result *result);

// Reserves memory for the trees of `sentences` sentences, each of up to `tokens` tokens and `bytes`
// bytes.
pleach_status pleach_result_reserve(pleach_result *result,
                                    size_t sentences,
                                    size_t tokens,
                                    size_t bytes);

// The number of sentences.
size_t pleach_result_count(const pleach_result *result);

// The outcome of a sentence.
pleach_outcome pleach_result_outcome(const pleach_result *result, size_t sentence);

// Why a sentence has no proper tree, naming the offending word or tag. Empty on success.
pleach_string pleach_result_message(const pleach_result *result, size_t sentence);

// The nodes of a sentence's tree in pre-order, so that the root is first, or NULL if there are
// none. Their number is always stored in `count`.
const pleach_node *pleach_result_nodes(const pleach_result *result, size_t sentence, size_t *count);

// The tokens of a sentence, or NULL if it has none. Their number is always stored in `count`.
const pleach_token *pleach_result_tokens(const pleach_result *result,
                                         size_t sentence,
                                         size_t *count);

// The text of tokens `start..end` of a sentence, such as a node's, as the caller wrote it.
pleach_string pleach_result_text(const pleach_result *result,
                                 size_t sentence,
                                 uint32_t start,
                                 uint32_t end);

// The index of a sentence's first node, from index `from` on, that has the id `label`, or
// PLEACH_NONE if there is no more. Unless `text` is NULL it gets the node's text. To list phrases,
// start from 0, and go on from each index plus 1.
uint32_t pleach_result_next_phrase(const pleach_result *result,
                                   size_t sentence,
                                   uint32_t label,
                                   uint32_t from,
                                   pleach_string *text);

// The name of the id `label` in a sentence's tree, or empty text if there is no such label. Unlike
// pleach_grammar_label_name() it needs no grammar, so it also serves speech and induced trees.
pleach_string pleach_result_get_label_name(const pleach_result *result,
                                           size_t sentence,
                                           uint32_t label);

// The natural log of the probability of a sentence's tree under the grammar: minus infinity for
// fragments, and NaN if there is no such sentence.
double pleach_result_log_probability(const pleach_result *result, size_t sentence);

// What the decoder maximised to choose the tree, or NaN if there is no such sentence.
double pleach_result_score(const pleach_result *result, size_t sentence);

// The natural log of a sentence's probability summed over its trees, or NaN if that was not
// computed. See pleach_options_set_posteriors().
double pleach_result_log_partition(const pleach_result *result, size_t sentence);

// The posteriors of a sentence's labelled spans, or NULL if there are none. Pruned spans are left
// out. Their number is always stored in `count`. See pleach_options_set_posteriors().
const pleach_span *pleach_result_spans(const pleach_result *result, size_t sentence, size_t *count);

// The probability that a sentence's tree has the id `label` over tokens `start..end`: 0 if that was
// pruned, or without pleach_options_set_posteriors().
float pleach_result_span_posterior(const pleach_result *result,
                                   size_t sentence,
                                   uint32_t start,
                                   uint32_t end,
                                   uint32_t label);

// Writes a sentence's tree and a NUL into the `capacity` bytes at `buffer`, as snprintf() does.
// Unless `length` is NULL it gets the length of the whole text without the NUL, also when the
// status is PLEACH_ERROR_BUFFER_TOO_SMALL. So a NULL buffer of capacity 0 queries the length.
pleach_status pleach_result_write(const pleach_result *result,
                                  size_t sentence,
                                  pleach_format format,
                                  char *buffer,
                                  size_t capacity,
                                  size_t *length);

// Writes the subtree of the node with index `node` in Penn brackets on one line. The buffer is
// treated as in pleach_result_write().
pleach_status pleach_result_write_subtree(const pleach_result *result,
                                          size_t sentence,
                                          size_t node,
                                          char *buffer,
                                          size_t capacity,
                                          size_t *length);

/* ==== pleach_result: k-best lists, samples and counts ========================================= */

// One of a sentence's lists of trees: a PLEACH_LIST_ value.
typedef uint32_t pleach_list;

// The kind of a tree count: a PLEACH_COUNT_ value.
typedef uint32_t pleach_count;

// The best distinct trees, best first. See pleach_options_set_k_best().
#define PLEACH_LIST_BEST 0

// The sampled trees. See pleach_options_set_samples().
#define PLEACH_LIST_SAMPLES 1

// The trees were not counted: counting is off, or the sentence exceeds the length or memory limit.
#define PLEACH_COUNT_NONE 0

// The number is exact. 0 means that the sentence is not in the language.
#define PLEACH_COUNT_EXACT 1

// The number is finite, but too large to count in 64 bits.
#define PLEACH_COUNT_SATURATED 2

// A tree passes through a cycle of unary rules.
#define PLEACH_COUNT_INFINITE 3

// Fills `trees`, which must be another result, with one of a sentence's lists. Each tree is then
// read as if it were a sentence, with its own nodes, score and log probability.
pleach_status pleach_result_list(const pleach_result *result,
                                 size_t sentence,
                                 pleach_list list,
                                 pleach_result *trees);

// The kind of a sentence's tree count. Unless `number` is NULL it gets that number
// if it is exact, 0 if there is none, and UINT64_MAX otherwise.
pleach_count pleach_result_tree_count(const pleach_result *result,
                                      size_t sentence,
                                      uint64_t *number);

/* ==== Dependencies and function tags ========================================================== */

// Whether a grammar can predict dependencies.
bool pleach_grammar_has_dependencies(const pleach_grammar *grammar);

// Whether a grammar can predict function tags.
bool pleach_grammar_has_function_tags(const pleach_grammar *grammar);

// Also predicts each token's head, relation and UPOS tag. Off by default. If the grammar cannot,
// pleach_parser_new() returns PLEACH_ERROR_UNSUPPORTED.
pleach_status pleach_options_set_dependencies(pleach_options *options, bool dependencies);

// Also predicts each node's function tags, which pleach_result_write() then writes, as in NP-SBJ.
// Label ids do not change. Off by default. If the grammar cannot, pleach_parser_new() returns
// PLEACH_ERROR_UNSUPPORTED.
pleach_status pleach_options_set_function_tags(pleach_options *options, bool function_tags);

// One entry for each token of a sentence, or NULL if there are none. They form a tree with one
// root. Their number is always stored in `count`. See pleach_options_set_dependencies().
const pleach_dependency *pleach_result_get_dependencies(const pleach_result *result,
                                                        size_t sentence,
                                                        size_t *count);

// The name of `label`, the `relation` or `upos` of one of a sentence's dependencies, or empty text
// if there is no such label. All results of one grammar use the same ids.
pleach_string pleach_result_get_dependency_label_name(const pleach_result *result,
                                                      size_t sentence,
                                                      uint32_t label);

// The function tags of the node with index `node`, as a bit mask. It is 0 if there are none. See
// pleach_options_set_function_tags().
uint32_t pleach_result_get_function_tags(const pleach_result *result, size_t sentence, size_t node);

// The bit mask of the function tag called `name`, such as "SBJ", or 0 if there is no such tag.
uint32_t pleach_function_tag_get_mask(const char *name, size_t length);

// The name of the function tag of the lowest bit of `mask`, or empty text if there is none. The
// text is static.
pleach_string pleach_function_tag_get_name(uint32_t mask);

/* ==== pleach_parser =========================================================================== */

// A grammar, its settings and the working memory for parsing. It serves one thread at a time.
typedef struct pleach_parser pleach_parser;

// Creates a parser. NULL as the options means the defaults.
pleach_status pleach_parser_new(const pleach_grammar *grammar,
                                const pleach_options *options,
                                pleach_parser **out);

// Frees a parser.
void pleach_parser_free(pleach_parser *parser);

// Reserves memory to parse sentences of up to `tokens` tokens. `sentences` and `bytes` concern only
// pleach_parse_text() and pleach_parse_tokens(): the most sentences in a call, and the most bytes
// in a sentence. Constraints, posteriors and a lower threshold may need more, which is allocated
// when first needed and then kept.
pleach_status pleach_parser_reserve(pleach_parser *parser,
                                    size_t sentences,
                                    size_t tokens,
                                    size_t bytes);

// The back end that a parser runs on.
pleach_backend pleach_parser_backend(const pleach_parser *parser);

// Parses a batch. `result` then has one sentence for each of the input's, in order, or none if the
// call failed. Batches of 256 sentences or more are the fastest. The input must have been created for
// the parser's grammar.
pleach_status pleach_parse(pleach_parser *parser,
                           const pleach_input *input,
                           pleach_result *result);

// Parses running text: pleach_input_add_text() and pleach_parse() in one call.
pleach_status pleach_parse_text(pleach_parser *parser,
                                const char *text,
                                size_t length,
                                pleach_result *result);

// Parses one tokenised sentence: pleach_input_add_tokens() and pleach_parse() in one call.
pleach_status pleach_parse_tokens(pleach_parser *parser,
                                  const char *const *tokens,
                                  const size_t *lengths,
                                  size_t count,
                                  pleach_result *result);

// Counts the trees of each of the input's sentences under a rule-based grammar, far faster than
// parsing with a large one. The result has outcomes and counts, but no nodes or scores.
pleach_status pleach_count_trees(pleach_parser *parser,
                                 const pleach_input *input,
                                 pleach_result *result);

// Stores the natural log of the probability of the tree in `length` bytes of Penn brackets, with
// nothing pruned: minus infinity if the grammar cannot derive it.
pleach_status pleach_tree_log_probability(pleach_parser *parser,
                                          const char *penn,
                                          size_t length,
                                          double *out);

/* ==== pleach_span_decoder ===================================================================== */

// The working memory for decoding span scores, and the last best trees. It needs no grammar.
typedef struct pleach_span_decoder pleach_span_decoder;

// Scores that another model gave to labelled spans. A tree over n tokens is binary, has 2n - 1
// spans with one label each, and scores their sum.
typedef struct {
    // `sentences * width * width * labels` values, indexed `[sentence][first][last][label]` by a
    // span's first and last token. Only entries with first <= last < length are read. -INFINITY
    // rules a labelled span out; NaN, or 1e20 or more, is an error.
    const float *values;
    // The number of sentences.
    size_t sentences;
    // The maximum token count of a sentence, up to 4096.
    size_t width;
    // The number of labels, at least 1.
    size_t labels;
    // Each sentence's number of tokens, or NULL if all have `width`.
    const size_t *lengths;
} pleach_scores;

// Creates a decoder of span scores.
pleach_status pleach_span_decoder_new(pleach_span_decoder **out);

// Frees a decoder of span scores.
void pleach_span_decoder_free(pleach_span_decoder *decoder);

// Finds and keeps each sentence's best tree; a failure leaves none. Of equal trees, each span
// takes the shortest left child and the lowest label.
pleach_status pleach_span_decoder_best(pleach_span_decoder *decoder, const pleach_scores *scores);

// The spans of a sentence's best tree in pre-order, and their number in `count`. There are none
// if the sentence is empty or every tree is ruled out.
const pleach_labelled_span *pleach_span_decoder_spans(const pleach_span_decoder *decoder,
                                                      size_t sentence,
                                                      size_t *count);

// The score of a sentence's best tree: -INFINITY if every tree is ruled out, and NaN if there is
// no such sentence.
double pleach_span_decoder_score(const pleach_span_decoder *decoder, size_t sentence);

// Writes one log partition for each sentence. Unless NULL, `marginals` has the size and layout of
// the scores, and gets each labelled span's probability, and 0 in the other entries. The arrays
// must not overlap, and a failure may leave both outputs partly written.
pleach_status pleach_span_decoder_sum(pleach_span_decoder *decoder,
                                      const pleach_scores *scores,
                                      double *log_partitions,
                                      float *marginals);

/* ==== pleach_speech =========================================================================== */

// A parser of timed words, and its last result. It serves one thread at a time, and allocates as
// it parses.
typedef struct pleach_speech pleach_speech;

// The timing rules of subtitles. A cue is extended into the silence around it to meet the first two.
typedef struct {
    // The minimum duration of a cue, from 0 to 60 seconds; 5/6 by default.
    double min_duration;
    // The maximum characters per second; 20 by default, and INFINITY for no limit.
    double reading_speed;
    // The minimum gap between two cues, from 0 to 60 seconds; 2/24 by default.
    double min_gap;
} pleach_cue_timing;

// A word from a speech recogniser.
typedef struct {
    // Its text, with any punctuation that is attached to it.
    const char *text;
    // The length of the text in bytes.
    size_t length;
    // The start time in seconds.
    double start;
    // The end time in seconds.
    double end;
} pleach_timed_word;

// The start of one speaker's consecutive words.
typedef struct {
    // The index of the turn's first word.
    size_t first_word;
    // The speaker's name, for WebVTT's voice tags. It may be NULL.
    const char *name;
    // The length of the name in bytes; 0 if there is none.
    size_t name_length;
} pleach_speaker_turn;

// The label of a node, the words under it, and their times.
typedef struct {
    // The name of the label, which is valid as long as the parser.
    pleach_string label;
    // The first word, among all that were parsed.
    size_t word_start;
    // One past the last word.
    size_t word_end;
    // The start time of the first word, in seconds.
    double start;
    // The end time of the last word.
    double end;
} pleach_timing;

// A kind of subtitle file: a PLEACH_SUBTITLES_ value.
typedef uint32_t pleach_subtitles;

// The limits of a subtitle. Only a single word may exceed them.
typedef struct {
    // The maximum columns of a line, from 1 to 200.
    size_t width;
    // The maximum lines of a cue, from 1 to 4.
    size_t lines;
    // The maximum duration of a cue, in seconds.
    double duration;
} pleach_cue_limits;

// SubRip.
#define PLEACH_SUBTITLES_SRT 0

// WebVTT.
#define PLEACH_SUBTITLES_VTT 1

// Creates a parser of timed words. NULL as the options means the defaults. NULL as the grammar means
// the bundled ones: written English for words with case and punctuation, and spoken for others.
pleach_status pleach_speech_new(const pleach_grammar *grammar,
                                const pleach_options *options,
                                pleach_speech **out);

// Frees a parser of timed words.
void pleach_speech_free(pleach_speech *speech);

// Sets the language of the words: "auto", or a tag such as "en" or "pt-BR". Sentences that are not
// English are not parsed: they get flat trees, and break at punctuation and pauses. The default is
// "auto" with the bundled grammars. A grammar that was given to pleach_speech_new() parses all words.
pleach_status pleach_speech_set_language(pleach_speech *speech,
                                         const char *language);

// Sets the timing rules of pleach_speech_write_subtitles(). NULL restores the defaults.
pleach_status pleach_speech_set_cue_timing(pleach_speech *speech, const pleach_cue_timing *timing);

// Parses one speaker's `count` words, which are in order of their starts. Unless `one_sentence`
// they are first segmented into sentences. Unless NULL, `result` gets each sentence's tree, with NaN for
// its scores. A failure leaves no words and no trees.
pleach_status pleach_speech_parse(pleach_speech *speech,
                                  const pleach_timed_word *words,
                                  size_t count,
                                  bool one_sentence,
                                  pleach_result *result);

// As pleach_speech_parse(), for several speakers. `turns` are in order of their first words. A
// sentence and a subtitle line end where the speaker changes.
pleach_status pleach_speech_parse_turns(pleach_speech *speech,
                                        const pleach_timed_word *words,
                                        size_t count,
                                        const pleach_speaker_turn *turns,
                                        size_t turn_count,
                                        bool one_sentence,
                                        pleach_result *result);

// Reads the `length` bytes of a SubRip or WebVTT file in UTF-8, and parses its words as
// pleach_speech_parse() does. pleach_speech_write_subtitles() then keeps their styles and speakers.
pleach_status pleach_speech_parse_subtitles(pleach_speech *speech,
                                            const char *text,
                                            size_t length,
                                            pleach_result *result);

// Stores one of the last words. Its text has no NUL, and is valid until the next parse.
// pleach_speech_break_costs() gives their number.
pleach_status pleach_speech_get_word(const pleach_speech *speech,
                                     size_t index,
                                     pleach_timed_word *out);

// Stores the label, words and times of a node of one of the last sentences. Tokens of one word, such as
// "do" and "n't", each have the whole word.
pleach_status pleach_speech_timing(const pleach_speech *speech,
                                   size_t sentence,
                                   size_t node,
                                   pleach_timing *out);

// For each of the last words, the number of constituents that a break after it is expected to split:
// 0 after a sentence, and at least 1 within one. Their number is always stored in `count`.
const float *pleach_speech_break_costs(const pleach_speech *speech,
                                       size_t *count);

// Writes the last words as a subtitle file, in the way of pleach_result_write(). NULL as the limits
// means 42 columns, 2 lines and 7 seconds.
pleach_status pleach_speech_write_subtitles(const pleach_speech *speech,
                                            pleach_subtitles format,
                                            const pleach_cue_limits *limits,
                                            char *buffer,
                                            size_t capacity,
                                            size_t *length);

/* ==== pleach_pattern and pleach_matcher ======================================================= */

#if defined(PLEACH_HAS_QUERY)

// The caches for one pattern, and the matches of the last search.
typedef struct pleach_matcher pleach_matcher;

// A compiled Tregex pattern.
typedef struct pleach_pattern pleach_pattern;

// Which matches a search keeps: a PLEACH_MATCH_ value.
typedef uint32_t pleach_match_mode;

// A node of a match. Patterns treat words as nodes, so it may be a word.
typedef struct {
    // The index in pleach_result_nodes() of the node, or of a word's parent. It is PLEACH_NONE for
    // a name that the match leaves unbound.
    uint32_t node;
    // Whether it is the word of token `token_start`.
    bool is_word;
    // The first token.
    uint32_t token_start;
    // One past the last token.
    uint32_t token_end;
    // The first byte.
    size_t byte_start;
    // One past the last byte.
    size_t byte_end;
} pleach_match_node;

// Every way of satisfying the pattern. One node can be the root of several.
#define PLEACH_MATCH_ALL 0

// The first match at each root.
#define PLEACH_MATCH_FIRST_PER_ROOT 1

// The first match in the tree.
#define PLEACH_MATCH_FIRST_PER_TREE 2

// Compiles a pattern. An invalid one is PLEACH_ERROR_INVALID_ARGUMENT, and the message names the
// column.
pleach_status pleach_pattern_new(const char *text, size_t length, pleach_pattern **out);

// Frees a pattern.
void pleach_pattern_free(pleach_pattern *pattern);

// The number of node names that the pattern declares.
size_t pleach_pattern_get_name_count(const pleach_pattern *pattern);

// A node name. Names are in order of first appearance in the pattern.
pleach_string pleach_pattern_get_name(const pleach_pattern *pattern, size_t index);

// Creates a matcher for a pattern.
pleach_status pleach_matcher_new(const pleach_pattern *pattern, pleach_matcher **out);

// Frees a matcher.
void pleach_matcher_free(pleach_matcher *matcher);

// Replaces the matcher's matches with those in a sentence's tree, whose roots are in pre-order.
// After a failure it has none.
pleach_status pleach_matcher_search(pleach_matcher *matcher,
                                    const pleach_result *result,
                                    size_t sentence,
                                    pleach_match_mode mode);

// The number of matches of the last search.
size_t pleach_matcher_get_match_count(const pleach_matcher *matcher);

// The nodes of a match: its root, and then one for each of the pattern's names. Their number is
// stored in `count` unless that is NULL.
const pleach_match_node *pleach_matcher_get_nodes(const pleach_matcher *matcher,
                                                  size_t match_index,
                                                  size_t *count);

#endif

/* ==== pleach_grammar: re-estimation =========================================================== */

#if defined(PLEACH_HAS_TRAIN)

// The last iteration of pleach_grammar_reestimate().
typedef struct {
    // Counts from 1.
    size_t number;
    // The natural logarithm of the parsed sentences' probability, by the weights that the
    // iteration started with.
    double log_likelihood;
    // The number of sentences that were used.
    size_t parsed;
    // The number that have no parse.
    size_t unparsed;
    // The number that exceed the length or memory limit.
    size_t too_long;
} pleach_iteration;

// Creates a grammar with the rules of a rule-based one, and weights under which the input's sentences
// are more probable, by at most `iterations` iterations of inside-outside EM. The input's constraints
// are not used. `last` may be NULL.
pleach_status pleach_grammar_reestimate(const pleach_grammar *grammar,
                                        const pleach_input *input,
                                        size_t iterations,
                                        pleach_iteration *last,
                                        pleach_grammar **out);

// Writes a grammar to a temporary file and renames that to `path`, which ends in a NUL.
pleach_status pleach_grammar_save(const pleach_grammar *grammar, const char *path);

#endif

/* ==== pleach_diora and pleach_diora_parser ==================================================== */

#if defined(PLEACH_HAS_INDUCE)

// The label id of every phrase of an induced tree, `X`. That of the root is 0.
#define PLEACH_DIORA_PHRASE 1

// The label id of the node over each of its words, `T`.
#define PLEACH_DIORA_WORD 2

// A flag: each model's tree is found by true CKY, and not greedily.
#define PLEACH_DIORA_CKY 1

// A flag: a sentence's last punctuation mark stays where the model puts it.
#define PLEACH_DIORA_NO_TRAILING_PUNCTUATION 2

// A flag: spans do not cross punctuation, and follow the training text's branching direction.
#define PLEACH_DIORA_PRIOR 4

// A model of `pleach induce train`: DIORA or a PCFG. It is immutable, so any number of threads and
// parsers may share it.
typedef struct pleach_diora pleach_diora;

// One or more DIORA models, and the working memory for parsing. It serves one thread at a time.
typedef struct pleach_diora_parser pleach_diora_parser;

// Reads a private copy of a model file and validates it, as pleach_grammar_open() does.
pleach_status pleach_diora_open(const char *path, pleach_diora **out);

// Maps a model file into memory, under the conditions of pleach_grammar_map().
pleach_status pleach_diora_map(const char *path, pleach_diora **out);

// Loads a copy of the `size` bytes of a model file at `data`.
pleach_status pleach_diora_copy(const void *data, size_t size, pleach_diora **out);

// Frees a model.
void pleach_diora_free(pleach_diora *model);

// The dimension of a span's vector: a DIORA model's inside vector and then its outside one, or
// a PCFG's features.
size_t pleach_diora_vector_size(const pleach_diora *model);

// Creates a parser of `count` models, which gives the tree that agrees most with all of theirs.
// `flags` is 0, or PLEACH_DIORA_ flags joined by `|`. Unlike a grammar's parser, it allocates as
// it parses.
pleach_status pleach_diora_parser_new(const pleach_diora *const *models,
                                      size_t count,
                                      uint32_t flags,
                                      pleach_diora_parser **out);

// Gives the parser's later calls a time limit and a cancellation token, as pleach_options_set_time_limit() and
// pleach_options_set_cancel() do. INFINITY and NULL mean none, which is the default.
pleach_status pleach_diora_parser_set_stop(pleach_diora_parser *parser,
                                           double seconds,
                                           const pleach_cancel *cancel);

// Frees a parser of DIORA models.
void pleach_diora_parser_free(pleach_diora_parser *parser);

// Parses running text into binary trees, which are read as any result's are. They have no heads,
// and their scores and probabilities are NaN. A sentence of over 100 tokens is parsed in pieces.
pleach_status pleach_diora_parse_text(pleach_diora_parser *parser,
                                      const char *text,
                                      size_t length,
                                      pleach_result *result);

// The same for one sentence, whose tokens are given as to pleach_input_add_tokens().
pleach_status pleach_diora_parse_tokens(pleach_diora_parser *parser,
                                        const char *const *tokens,
                                        const size_t *lengths,
                                        size_t count,
                                        pleach_result *result);

// Writes the vectors of the spans of a sentence's tree to the `capacity` floats at `vectors`. A tree
// over n tokens has n - 1: its phrases in pre-order, once it is binarised to the right.
pleach_status pleach_diora_span_vectors(const pleach_diora *model,
                                        const pleach_result *result,
                                        size_t sentence,
                                        float *vectors,
                                        size_t capacity);

#endif

#ifdef __cplusplus
}
#endif

#endif /* PLEACH_H */
