//! Dependencies and function tags.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use super::boundary::{borrow_str, export_array};
use super::grammar::pleach_grammar;
use super::options::{pleach_options, update_options};
use super::result::{get_parse, pleach_result};
use super::status::pleach_status;
use super::views::{pleach_dependency, pleach_string};
use crate::tree::FunctionTags;

/// Whether a grammar can predict dependencies.
#[unsafe(no_mangle)]
pub extern "C" fn pleach_grammar_has_dependencies(grammar: Option<&pleach_grammar>) -> bool {
    grammar.is_some_and(|grammar| grammar.grammar.has_dependencies())
}

/// Whether a grammar can predict function tags.
#[unsafe(no_mangle)]
pub extern "C" fn pleach_grammar_has_function_tags(grammar: Option<&pleach_grammar>) -> bool {
    grammar.is_some_and(|grammar| grammar.grammar.has_function_tags())
}

/// Also predicts each token's head, relation and UPOS tag. Off by default. If the grammar cannot,
/// pleach_parser_new() returns PLEACH_ERROR_UNSUPPORTED.
#[unsafe(no_mangle)]
pub extern "C" fn pleach_options_set_dependencies(
    options: Option<&mut pleach_options>,
    dependencies: bool,
) -> pleach_status {
    update_options(options, |options| options.dependencies = dependencies)
}

/// Also predicts each node's function tags, which pleach_result_write() then writes, as in NP-SBJ.
/// Label ids do not change. Off by default. If the grammar cannot, pleach_parser_new() returns
/// PLEACH_ERROR_UNSUPPORTED.
#[unsafe(no_mangle)]
pub extern "C" fn pleach_options_set_function_tags(
    options: Option<&mut pleach_options>,
    function_tags: bool,
) -> pleach_status {
    update_options(options, |options| options.function_tags = function_tags)
}

/// One entry for each token of a sentence, or NULL if there are none. They form a tree with one
/// root. Their number is always stored in `count`. See pleach_options_set_dependencies().
#[unsafe(no_mangle)]
pub extern "C" fn pleach_result_get_dependencies(
    result: Option<&pleach_result>,
    sentence: usize,
    count: Option<&mut MaybeUninit<usize>>,
) -> *const pleach_dependency {
    export_array(get_parse(result, sentence).map(|parse| parse.tree().dependencies()), count).cast()
}

/// The name of `label`, the `relation` or `upos` of one of a sentence's dependencies, or empty text
/// if there is no such label. All results of one grammar use the same ids.
#[unsafe(no_mangle)]
pub extern "C" fn pleach_result_get_dependency_label_name(
    result: Option<&pleach_result>,
    sentence: usize,
    label: u32,
) -> pleach_string {
    let labels = get_parse(result, sentence).and_then(|parse| parse.tree().dependency_labels());
    labels.filter(|labels| (label as usize) < labels.len()).map(|labels| labels.name(label)).into()
}

/// The function tags of the node with index `node`, as a bit mask. It is 0 if there are none. See
/// pleach_options_set_function_tags().
#[unsafe(no_mangle)]
pub extern "C" fn pleach_result_get_function_tags(
    result: Option<&pleach_result>,
    sentence: usize,
    node: usize,
) -> u32 {
    get_parse(result, sentence).map_or(0, |parse| parse.tree().get_function_tags(node).bits())
}

/// The bit mask of the function tag called `name`, such as "SBJ", or 0 if there is no such tag.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pleach_function_tag_get_mask(name: *const c_char, length: usize) -> u32 {
    // SAFETY: the header requires `length` readable bytes.
    let name = unsafe { borrow_str(name, length, "name") }.ok();
    name.and_then(FunctionTags::from_name).map_or(0, FunctionTags::bits)
}

/// The name of the function tag of the lowest bit of `mask`, or empty text if there is none. The
/// text is static.
#[unsafe(no_mangle)]
pub extern "C" fn pleach_function_tag_get_name(mask: u32) -> pleach_string {
    FunctionTags::from_bits(mask).iter().next().into()
}
