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
