// Pleach, a constituency parser, for C++17. SPDX-License-Identifier: MIT OR Apache-2.0
//
//     pleach::Parser parser(pleach::Grammar::english());
//     for (pleach::Tree tree : parser.parse_text("The owl caught a mouse."))
//         for (pleach::Node node : tree)
//             std::cout << node.label() << ": " << node.text() << '\n';
//
// A thin layer over pleach.h, which describes each call and the rules for threads. A call that
// fails throws pleach::Error. Classes that own a handle free it, and lend it to C through get().
// A Tree, a Node, a Dependency, a Slice and a string_view are views: they are valid until their owner
// is changed or destroyed, and outlive a move of it.

#ifndef PLEACH_HPP
#define PLEACH_HPP

#include <initializer_list>
#include <iterator>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "pleach.h"

namespace pleach {

// A call that failed. what() names the location and the cause.
class Error : public std::runtime_error {
  public:
    Error(pleach_status status, const std::string &message)
        : std::runtime_error(message), status_(status) {}
    // A PLEACH_ERROR_ code.
    pleach_status status() const noexcept { return status_; }

  private:
    pleach_status status_;
};

// Throws unless a call of the C interface succeeded.
inline void check(pleach_status status) {
    if (status != PLEACH_OK) throw Error(status, pleach_last_error());
}

inline std::string_view version() noexcept { return pleach_version(); }
inline uint32_t format_version() noexcept { return pleach_format_version(); }

// An array that belongs to a handle.
template <class T> class Slice {
  public:
    Slice(const T *data, size_t size) noexcept : data_(data), size_(size) {}
    const T *begin() const noexcept { return data_; }
    const T *end() const noexcept { return data_ + size_; }
    size_t size() const noexcept { return size_; }
    bool empty() const noexcept { return size_ == 0; }
    const T &operator[](size_t index) const noexcept { return data_[index]; }

  private:
    const T *data_;
    size_t size_;
};

namespace detail {

// Calls a C function that stores its output through its last argument.
template <class T, class Call, class... Args> T call_with_output(Call call, Args... args) {
    T out{};
    check(call(args..., &out));
    return out;
}

// Calls a C function that returns an array and stores its length through its last argument.
template <class Call, class... Args> auto get_slice(Call call, Args... args) noexcept {
    size_t count = 0;
    const auto *data = call(args..., &count);
    return Slice(data, count);
}

// Calls a C function that writes text as snprintf() does.
template <class Call, class... Args> std::string write_string(Call call, Args... args) {
    std::string text(1023, '\0');
    size_t length = 0;
    pleach_status status = call(args..., text.data(), text.size() + 1, &length);
    text.resize(length);
    if (status == PLEACH_ERROR_BUFFER_TOO_SMALL)
        status = call(args..., text.data(), length + 1, &length);
    check(status);
    return text;
}

inline std::string_view to_view(pleach_string text) noexcept { return {text.data, text.length}; }
inline std::string_view to_view(const char *text) noexcept { return text ? text : ""; }

// The one owner of a C handle.
template <class T, auto Free> class Handle {
  public:
    T *get() noexcept { return handle_.get(); }
    const T *get() const noexcept { return handle_.get(); }

  protected:
    explicit Handle(T *handle) noexcept : handle_(handle) {}
    template <class Call, class... Args> static T *create_handle(Call call, Args... args) {
        return call_with_output<T *>(call, args...);
    }

  private:
    struct Deleter {
        void operator()(T *handle) const noexcept { Free(handle); }
    };
    std::unique_ptr<T, Deleter> handle_;
};

// Tokens as the two arrays that C takes.
struct Tokens {
    template <class Strings> explicit Tokens(const Strings &tokens) {
        for (const auto &token : tokens) {
            std::string_view text = token;
            lengths.push_back(text.size());
            bytes += text; // A range may yield temporaries.
        }
        const char *next = bytes.data();
        for (size_t length : lengths) data.push_back(std::exchange(next, next + length));
    }
    std::string bytes;
    std::vector<size_t> lengths;
    std::vector<const char *> data;
};

// How an iterator advances.
enum class Step { next_index, next_sibling, parent };

// Yields views by value.
template <class View, Step step = Step::next_index> class Iterator {
  public:
    using iterator_category = std::input_iterator_tag;
    using value_type = View;
    using difference_type = std::ptrdiff_t;
    using pointer = void;
    using reference = View;

    Iterator() = default;
    explicit Iterator(View view) noexcept : view_(view) {}
    View operator*() const noexcept { return view_; }
    Iterator &operator++() noexcept {
        if constexpr (step == Step::next_sibling) view_.index_ = view_->next_sibling;
        else if constexpr (step == Step::parent) view_.index_ = view_->parent;
        else ++view_.index_;
        return *this;
    }
    Iterator operator++(int) noexcept {
        Iterator previous = *this;
        ++*this;
        return previous;
    }
    bool operator==(const Iterator &other) const noexcept {
        return view_.index() == other.view_.index();
    }
    bool operator!=(const Iterator &other) const noexcept { return !(*this == other); }

  private:
    View view_{};
};

inline Error create_index_error(const std::string &name, size_t index, size_t count) {
    return Error(PLEACH_ERROR_INVALID_ARGUMENT, name + " must be an index below " +
                                                    std::to_string(count) + ", got " +
                                                    std::to_string(index));
}

template <class Iterator> struct Range {
    Iterator first, last;
    Iterator begin() const noexcept { return first; }
    Iterator end() const noexcept { return last; }
    bool empty() const noexcept { return first == last; }
};

} // namespace detail

inline bool backend_available(pleach_backend backend) noexcept {
    return pleach_backend_available(backend);
}
inline std::string_view backend_name(pleach_backend backend) noexcept {
    return detail::to_view(pleach_backend_name(backend));
}

// A grammar. Copies share it, and threads may too.
class Grammar {
  public:
#if defined(PLEACH_HAS_ENGLISH)
    static Grammar english() { return load(pleach_grammar_english); }
#endif
    // "english" or "spoken-english".
    static Grammar bundled(const std::string &name) {
        return load(pleach_grammar_open_bundled, name.c_str());
    }
    // Reads a private copy, so later changes to the file have no effect.
    static Grammar open(const std::string &path) { return load(pleach_grammar_open, path.c_str()); }
    // Shares the file's pages. It must not be overwritten or truncated in place while in use.
    static Grammar map(const std::string &path) { return load(pleach_grammar_map, path.c_str()); }
    // The same as open().
    static Grammar read(const std::string &path) { return load(pleach_grammar_read, path.c_str()); }
    static Grammar copy(const void *data, size_t size) {
        return load(pleach_grammar_copy, data, size);
    }
    // The bytes must be aligned to 64, and outlive every parser, input and result of the grammar.
    static Grammar borrow(const void *data, size_t size) {
        return load(pleach_grammar_borrow, data, size);
    }

    bool has_dependencies() const noexcept { return pleach_grammar_has_dependencies(get()); }
    bool has_function_tags() const noexcept { return pleach_grammar_has_function_tags(get()); }
    uint32_t label_count() const noexcept { return pleach_grammar_label_count(get()); }
    // Empty if there is no such label.
    std::string_view label_name(uint32_t label) const noexcept {
        return detail::to_view(pleach_grammar_label_name(get(), label));
    }
    std::optional<uint32_t> find_label(std::string_view name) const noexcept {
        uint32_t label = pleach_grammar_label_id(get(), name.data(), name.size());
        return label == PLEACH_NONE ? std::nullopt : std::optional(label);
    }
    // Throws if there is no such label.
    uint32_t label_id(std::string_view name) const {
        if (auto label = find_label(name)) return *label;
        throw Error(PLEACH_ERROR_INVALID_ARGUMENT,
                    "the grammar has no label \"" + std::string(name) + "\"");
    }
    const pleach_grammar *get() const noexcept { return handle_.get(); }

  private:
    Grammar() = default;
    template <class Call, class... Args> static Grammar load(Call call, Args... args) {
        Grammar grammar;
        grammar.handle_.reset(detail::call_with_output<pleach_grammar *>(call, args...), pleach_grammar_free);
        return grammar;
    }
    std::shared_ptr<pleach_grammar> handle_;
};

// A cancellation token that stops parsers, from any thread.
class Cancel : public detail::Handle<pleach_cancel, pleach_cancel_free> {
  public:
    Cancel() : Handle(create_handle(pleach_cancel_new)) {}
    void set(bool on = true) const noexcept { pleach_cancel_set(get(), on); }
};

// Settings for new parsers. The setters chain.
class Options : public detail::Handle<pleach_options, pleach_options_free> {
  public:
    Options() : Handle(create_handle(pleach_options_new)) {}
    Options &exact(bool exact = true) { return set(pleach_options_set_exact, exact); }
    Options &speed(uint32_t speed) { return set(pleach_options_set_speed, speed); }
    Options &threshold(float threshold) { return set(pleach_options_set_threshold, threshold); }
    Options &decoder(pleach_decoder decoder) { return set(pleach_options_set_decoder, decoder); }
    Options &max_length(size_t tokens) { return set(pleach_options_set_max_length, tokens); }
    Options &memory_limit(size_t bytes) { return set(pleach_options_set_memory_limit, bytes); }
    Options &posteriors(bool keep = true) { return set(pleach_options_set_posteriors, keep); }
    Options &dependencies(bool on = true) { return set(pleach_options_set_dependencies, on); }
    Options &function_tags(bool on = true) { return set(pleach_options_set_function_tags, on); }
    Options &k_best(size_t k) { return set(pleach_options_set_k_best, k); }
    Options &samples(size_t samples, uint64_t seed = 0) {
        return set(pleach_options_set_samples, samples, seed);
    }
    Options &binarised(bool show = true) { return set(pleach_options_set_binarised, show); }
    Options &count(bool count = true) { return set(pleach_options_set_count, count); }
    Options &head_rules(std::string_view rules) {
        return set(pleach_options_set_head_rules, rules.data(), rules.size());
    }
    Options &time_limit(double seconds) { return set(pleach_options_set_time_limit, seconds); }
    Options &sentence_timeout(double seconds) {
        return set(pleach_options_set_sentence_timeout, seconds);
    }
    Options &cancel(const Cancel &cancel) { return set(pleach_options_set_cancel, cancel.get()); }
    Options &backend(pleach_backend backend) { return set(pleach_options_set_backend, backend); }

  private:
    template <class Call, class... Args> Options &set(Call call, Args... args) {
        check(call(get(), args...));
        return *this;
    }
};

// A reusable batch of tokenised sentences and their constraints.
class Input : public detail::Handle<pleach_input, pleach_input_free> {
  public:
    explicit Input(const Grammar &grammar)
        : Handle(create_handle(pleach_input_new, grammar.get())), grammar_(grammar) {}
    void reserve(size_t sentences, size_t tokens, size_t bytes) {
        check(pleach_input_reserve(get(), sentences, tokens, bytes));
    }
    void clear() noexcept { pleach_input_clear(get()); }
    size_t size() const noexcept { return pleach_input_count(get()); }

    // Appends the sentences of running text.
    void add_text(std::string_view text) {
        check(pleach_input_add_text(get(), text.data(), text.size()));
    }
    // Appends exactly one sentence, and returns its index.
    size_t add_sentence(std::string_view text) {
        check(pleach_input_add_sentence(get(), text.data(), text.size()));
        return size() - 1;
    }
    // Appends a range of strings as one sentence, and returns its index.
    template <class Strings = std::initializer_list<std::string_view>>
    size_t add_tokens(const Strings &tokens) {
        detail::Tokens arrays(tokens);
        check(pleach_input_add_tokens(get(), arrays.data.data(), arrays.lengths.data(), arrays.data.size()));
        return size() - 1;
    }
    Slice<pleach_token> tokens(size_t sentence) const noexcept {
        return detail::get_slice(pleach_input_tokens, get(), sentence);
    }

    // These take a label by id or by name, and throw if the grammar has no such label.
    // Forbids a label, or else every phrase, over tokens start..end.
    void forbid(size_t sentence, uint32_t start, uint32_t end, uint32_t label = PLEACH_ANY_LABEL) {
        check(pleach_input_forbid(get(), sentence, start, end, label));
    }
    void forbid(size_t sentence, uint32_t start, uint32_t end, std::string_view label) {
        forbid(sentence, start, end, grammar_.label_id(label));
    }
    // Requires a label, or else any node, over tokens start..end.
    void require(size_t sentence, uint32_t start, uint32_t end, uint32_t label = PLEACH_ANY_LABEL) {
        check(pleach_input_require(get(), sentence, start, end, label));
    }
    void require(size_t sentence, uint32_t start, uint32_t end, std::string_view label) {
        require(sentence, start, end, grammar_.label_id(label));
    }
    // Requires a label just under ROOT.
    void root(size_t sentence, uint32_t label) { check(pleach_input_root(get(), sentence, label)); }
    void root(size_t sentence, std::string_view label) { root(sentence, grammar_.label_id(label)); }

    // A token that is given several tags may take any of them.
    void tag(size_t sentence, uint32_t token, std::string_view tag) {
        check(pleach_input_tag(get(), sentence, token, tag.data(), tag.size()));
    }

  private:
    Grammar grammar_;
};

// A phrase, or a part-of-speech tag. The fields of pleach_node are behind ->.
class Node {
    template <detail::Step step> using Range = detail::Range<detail::Iterator<Node, step>>;

  public:
    const pleach_node *operator->() const noexcept { return nodes_ + index_; }
    // The index in the tree's pre-order.
    uint32_t index() const noexcept { return index_; }
    std::string_view label() const noexcept {
        return detail::to_view(pleach_result_get_label_name(result_, sentence_, (*this)->label));
    }
    // Such as "SBJ". These need Options::function_tags().
    std::vector<std::string_view> function_tags() const {
        std::vector<std::string_view> names;
        uint32_t mask = pleach_result_get_function_tags(result_, sentence_, index_);
        for (; mask != 0; mask &= mask - 1)
            names.push_back(detail::to_view(pleach_function_tag_get_name(mask)));
        return names;
    }
    bool has_function_tag(std::string_view name) const noexcept {
        return (pleach_result_get_function_tags(result_, sentence_, index_) &
                pleach_function_tag_get_mask(name.data(), name.size())) != 0;
    }
    // The source text that the node covers.
    std::string_view text() const noexcept {
        return get_text((*this)->token_start, (*this)->token_end);
    }
    // The subtree in Penn brackets on one line.
    std::string str() const {
        return detail::write_string(pleach_result_write_subtree, result_, sentence_, size_t{index_});
    }
    // Whether it is a preterminal: a node over one token, without children.
    bool is_tag() const noexcept {
        const pleach_node &node = nodes_[index_];
        return node.first_child == PLEACH_NONE && node.token_end - node.token_start == 1;
    }

    std::optional<Node> parent() const noexcept { return find_node((*this)->parent); }
    // From left to right.
    Range<detail::Step::next_sibling> children() const noexcept {
        return create_range<detail::Step::next_sibling>((*this)->first_child, PLEACH_NONE);
    }
    std::optional<Node> next_sibling() const noexcept { return find_node((*this)->next_sibling); }
    std::optional<Node> previous_sibling() const noexcept {
        if (index_ == 0 || (*this)->parent == index_ - 1) return std::nullopt;
        uint32_t index = index_ - 1; // The last node of the previous sibling's subtree.
        while (nodes_[index].parent != (*this)->parent) index = nodes_[index].parent;
        return get_node(index);
    }
    // The parent's other children, from left to right.
    std::vector<Node> siblings() const {
        std::vector<Node> nodes;
        if (index_ == 0) return nodes;
        for (Node node : get_node((*this)->parent).children())
            if (node.index_ != index_) nodes.push_back(node);
        return nodes;
    }
    // From the parent up to the root.
    Range<detail::Step::parent> ancestors() const noexcept {
        return create_range<detail::Step::parent>((*this)->parent, PLEACH_NONE);
    }
    // All nodes below this one, in pre-order.
    Range<detail::Step::next_index> descendants() const noexcept {
        uint32_t last = index_;
        while (nodes_[last].first_child != PLEACH_NONE) {
            last = nodes_[last].first_child;
            while (nodes_[last].next_sibling != PLEACH_NONE) last = nodes_[last].next_sibling;
        }
        return create_range<detail::Step::next_index>(index_ + 1, last + 1);
    }

    // The child that heads the phrase: none for a tag, or if a bare word heads it.
    std::optional<Node> head_child() const noexcept { return find_node((*this)->head_child); }
    // The preterminal of the head word, which for a tag is the node itself.
    std::optional<Node> head() const noexcept {
        Node node = *this;
        while (node->head_child != PLEACH_NONE) node.index_ = node->head_child;
        return node.is_tag() ? std::optional(node) : std::nullopt;
    }
    // Empty if the tree has no heads.
    std::string_view head_word() const noexcept {
        const uint32_t token = (*this)->head_token;
        return token == PLEACH_NONE ? std::string_view() : get_text(token, token + 1);
    }
    // The label of head(), or empty if there is none.
    std::string_view tag() const noexcept {
        const std::optional<Node> node = head();
        return node ? node->label() : std::string_view();
    }

  private:
    friend class Speech;
    friend class Tree;
    template <class, detail::Step> friend class detail::Iterator;
    Node() = default;
    Node get_node(uint32_t index) const noexcept {
        Node node = *this;
        node.index_ = index;
        return node;
    }
    std::optional<Node> find_node(uint32_t index) const noexcept {
        return index == PLEACH_NONE ? std::nullopt : std::optional(get_node(index));
    }
    template <detail::Step step>
    Range<step> create_range(uint32_t first, uint32_t end) const noexcept {
        using Iterator = detail::Iterator<Node, step>;
        return {Iterator(get_node(first)), Iterator(get_node(end))};
    }
    std::string_view get_text(uint32_t start, uint32_t end) const noexcept {
        return detail::to_view(pleach_result_text(result_, sentence_, start, end));
    }
    const pleach_result *result_ = nullptr;
    const pleach_node *nodes_ = nullptr;
    size_t sentence_ = 0;
    uint32_t index_ = 0;
};

// A token of a dependency tree. The fields of pleach_dependency are behind ->.
class Dependency {
  public:
    const pleach_dependency *operator->() const noexcept { return dependencies_ + index_; }
    // The token's index in its sentence.
    uint32_t index() const noexcept { return index_; }
    std::string_view text() const noexcept {
        return detail::to_view(pleach_result_text(result_, sentence_, index_, index_ + 1));
    }
    // The relation to the head, such as "nsubj". The root's is "root".
    std::string_view relation() const noexcept { return get_label_name((*this)->relation); }
    // The universal part-of-speech tag, such as "NOUN".
    std::string_view upos() const noexcept { return get_label_name((*this)->upos); }
    // None for the root.
    std::optional<Dependency> head() const noexcept {
        const uint32_t head = (*this)->head;
        return head == PLEACH_NONE ? std::nullopt : std::optional(get_token(head));
    }
    // The tokens whose head is this one, from left to right.
    std::vector<Dependency> dependents() const {
        std::vector<Dependency> tokens;
        for (uint32_t index = 0; index < token_count_; index++)
            if (dependencies_[index].head == index_) tokens.push_back(get_token(index));
        return tokens;
    }

  private:
    friend class Tree;
    template <class, detail::Step> friend class detail::Iterator;
    Dependency() = default;
    Dependency(const pleach_result *result, size_t sentence) noexcept
        : result_(result), sentence_(sentence) {
        dependencies_ = pleach_result_get_dependencies(result, sentence, &token_count_);
    }
    Dependency get_token(size_t index) const noexcept {
        Dependency token = *this;
        token.index_ = static_cast<uint32_t>(index);
        return token;
    }
    std::string_view get_label_name(uint32_t label) const noexcept {
        return detail::to_view(pleach_result_get_dependency_label_name(result_, sentence_, label));
    }
    const pleach_result *result_ = nullptr;
    const pleach_dependency *dependencies_ = nullptr;
    size_t sentence_ = 0, token_count_ = 0;
    uint32_t index_ = 0;
};

#if defined(PLEACH_HAS_QUERY)
// A compiled Tregex pattern. Threads may share it.
class Pattern : public detail::Handle<pleach_pattern, pleach_pattern_free> {
  public:
    explicit Pattern(std::string_view text)
        : Handle(create_handle(pleach_pattern_new, text.data(), text.size())) {}
    // The node names, in order of first appearance.
    std::vector<std::string> names() const {
        std::vector<std::string> names;
        for (size_t i = 0; i < pleach_pattern_get_name_count(get()); i++)
            names.emplace_back(detail::to_view(pleach_pattern_get_name(get(), i)));
        return names;
    }
};

// A node of a match, which may be a word. The fields of pleach_match_node are behind ->.
class MatchNode {
  public:
    const pleach_match_node *operator->() const noexcept { return &fields_; }
    bool is_word() const noexcept { return fields_.is_word; }
    // The node itself, or a word's parent.
    Node node() const noexcept { return node_; }
    // The node's label, or the word.
    std::string_view label() const noexcept { return is_word() ? text_ : node_.label(); }
    std::string_view text() const noexcept { return text_; }

  private:
    friend class Matcher;
    MatchNode(pleach_match_node fields, Node node, std::string_view text) noexcept
        : fields_(fields), node_(node), text_(text) {}
    pleach_match_node fields_;
    Node node_;
    std::string_view text_;
};

// One way of satisfying a pattern. Its nodes are views of the result.
struct Match {
    MatchNode root;
    // The nodes of the names that the match binds.
    std::map<std::string, MatchNode> nodes;
};
#endif

// One sentence's result. It is a range of its nodes, in pre-order.
class Tree {
  public:
    // The sentence's index in its result.
    size_t index() const noexcept { return index_; }
    pleach_outcome outcome() const noexcept { return pleach_result_outcome(result_, index_); }
    bool parsed() const noexcept { return outcome() == PLEACH_OUTCOME_PARSED; }
    // Why the sentence has no proper tree.
    std::string_view message() const noexcept {
        return detail::to_view(pleach_result_message(result_, index_));
    }

    size_t size() const noexcept { return nodes().size(); }
    bool empty() const noexcept { return size() == 0; }
    auto begin() const noexcept { return detail::Iterator<Node>(get_node(0)); }
    auto end() const noexcept { return detail::Iterator<Node>(get_node(size())); }
    // These throw if there is no such node. An empty sentence has no root.
    Node operator[](size_t index) const {
        if (index < size()) return get_node(index);
        throw detail::create_index_error("node", index, size());
    }
    Node root() const { return (*this)[0]; }

    // The nodes with a label, in pre-order.
    std::vector<Node> phrases(uint32_t label) const {
        std::vector<Node> matches;
        for (uint32_t i = 0;
             (i = pleach_result_next_phrase(result_, index_, label, i, nullptr)) != PLEACH_NONE; i++)
            matches.push_back(get_node(i));
        return matches;
    }

#if defined(PLEACH_HAS_QUERY)
    // The matches, with their roots in pre-order. A Matcher is faster on many trees.
    std::vector<Match> search(const Pattern &pattern, pleach_match_mode mode = PLEACH_MATCH_ALL) const;
    std::vector<Match> search(std::string_view pattern, pleach_match_mode mode = PLEACH_MATCH_ALL) const {
        return search(Pattern(pattern), mode);
    }
#endif

    Slice<pleach_token> tokens() const noexcept {
        return detail::get_slice(pleach_result_tokens, result_, index_);
    }
    // A range of one Dependency for each token. It is empty without Options::dependencies().
    auto dependencies() const noexcept {
        using Iterator = detail::Iterator<Dependency>;
        const Dependency first(result_, index_);
        return detail::Range<Iterator>{Iterator(first), Iterator(first.get_token(first.token_count_))};
    }
    // The text of tokens start..end.
    std::string_view text(uint32_t start, uint32_t end) const noexcept {
        return detail::to_view(pleach_result_text(result_, index_, start, end));
    }
    std::string str(pleach_format format = PLEACH_FORMAT_PENN) const {
        return detail::write_string(pleach_result_write, result_, index_, format);
    }

    double log_probability() const noexcept { return pleach_result_log_probability(result_, index_); }
    double score() const noexcept { return pleach_result_score(result_, index_); }
    // Needs Options::count() or Parser::count(). See pleach_result_tree_count().
    pleach_count count(uint64_t *number = nullptr) const noexcept {
        return pleach_result_tree_count(result_, index_, number);
    }
    // These need Options::posteriors().
    double log_partition() const noexcept { return pleach_result_log_partition(result_, index_); }
    Slice<pleach_span> spans() const noexcept {
        return detail::get_slice(pleach_result_spans, result_, index_);
    }
    float span_posterior(uint32_t start, uint32_t end, uint32_t label) const noexcept {
        return pleach_result_span_posterior(result_, index_, start, end, label);
    }

  private:
    friend class Matcher;
    friend class Result;
    template <class, detail::Step> friend class detail::Iterator;
    Tree() = default;
    Tree(const pleach_result *result, size_t index) noexcept : result_(result), index_(index) {}
    Slice<pleach_node> nodes() const noexcept {
        return detail::get_slice(pleach_result_nodes, result_, index_);
    }
    Node get_node(size_t index) const noexcept {
        Node node;
        node.result_ = result_;
        node.nodes_ = nodes().begin();
        node.sentence_ = index_;
        node.index_ = static_cast<uint32_t>(index);
        return node;
    }
    const pleach_result *result_ = nullptr;
    size_t index_ = 0;
};

#if defined(PLEACH_HAS_QUERY)
// A pattern and the caches for matching it, for one thread at a time.
class Matcher : public detail::Handle<pleach_matcher, pleach_matcher_free> {
  public:
    explicit Matcher(const Pattern &pattern)
        : Handle(create_handle(pleach_matcher_new, pattern.get())), names_(pattern.names()) {}

    // The matches, with their roots in pre-order.
    std::vector<Match> search(Tree tree, pleach_match_mode mode = PLEACH_MATCH_ALL) {
        check(pleach_matcher_search(get(), tree.result_, tree.index(), mode));
        const auto wrap_node = [&](const pleach_match_node &node) {
            return MatchNode(node, tree[node.node], tree.text(node.token_start, node.token_end));
        };
        std::vector<Match> matches;
        for (size_t i = 0; i < pleach_matcher_get_match_count(get()); i++) {
            const auto nodes = detail::get_slice(pleach_matcher_get_nodes, get(), i);
            matches.push_back({wrap_node(nodes[0]), {}});
            for (size_t j = 1; j < nodes.size(); j++)
                if (nodes[j].node != PLEACH_NONE)
                    matches.back().nodes.emplace(names_[j - 1], wrap_node(nodes[j]));
        }
        return matches;
    }

  private:
    std::vector<std::string> names_;
};

inline std::vector<Match> Tree::search(const Pattern &pattern, pleach_match_mode mode) const {
    return Matcher(pattern).search(*this, mode);
}
#endif

// A range of trees, one for each sentence of the last call that parsed into it.
class Result : public detail::Handle<pleach_result, pleach_result_free> {
  public:
    Result() : Handle(create_handle(pleach_result_new)) {}
    void reserve(size_t sentences, size_t tokens, size_t bytes) {
        check(pleach_result_reserve(get(), sentences, tokens, bytes));
    }
    size_t size() const noexcept { return pleach_result_count(get()); }
    bool empty() const noexcept { return size() == 0; }
    auto begin() const noexcept { return detail::Iterator<Tree>(get_tree(0)); }
    auto end() const noexcept { return detail::Iterator<Tree>(get_tree(size())); }
    // Throws if there is no such sentence.
    Tree operator[](size_t index) const & {
        if (index < size()) return get_tree(index);
        throw detail::create_index_error("sentence", index, size());
    }
    // A tree of a temporary result would dangle: keep the result in a variable.
    Tree operator[](size_t) const && = delete;
    // A sentence's best trees, or its samples, as a result of their own.
    Result list(size_t index, pleach_list list = PLEACH_LIST_BEST) const {
        Result trees;
        check(pleach_result_list(get(), index, list, trees.get()));
        return trees;
    }

  private:
    Tree get_tree(size_t index) const noexcept { return Tree(get(), index); }
};

// A parser, for one thread at a time. Each call returns a new result or refills a given one.
class Parser : public detail::Handle<pleach_parser, pleach_parser_free> {
  public:
    explicit Parser(Grammar grammar, const Options &options = Options())
        : Handle(create_handle(pleach_parser_new, grammar.get(), options.get())),
          grammar_(std::move(grammar)) {}
    const Grammar &grammar() const noexcept { return grammar_; }
    pleach_backend backend() const noexcept { return pleach_parser_backend(get()); }
    void reserve(size_t sentences, size_t tokens, size_t bytes) {
        check(pleach_parser_reserve(get(), sentences, tokens, bytes));
    }

    void parse(const Input &input, Result &result) {
        check(pleach_parse(get(), input.get(), result.get()));
    }
    Result parse(const Input &input) {
        Result result;
        parse(input, result);
        return result;
    }

    // Counts each sentence's trees under a rule-based grammar, without choosing one.
    Result count(const Input &input) {
        Result result;
        check(pleach_count_trees(get(), input.get(), result.get()));
        return result;
    }

    // The natural log of the probability of a tree in Penn brackets.
    double log_probability(std::string_view penn) {
        return detail::call_with_output<double>(pleach_tree_log_probability, get(), penn.data(), penn.size());
    }

    // Parses running text.
    void parse_text(std::string_view text, Result &result) {
        check(pleach_parse_text(get(), text.data(), text.size(), result.get()));
    }
    Result parse_text(std::string_view text) {
        Result result;
        parse_text(text, result);
        return result;
    }

    // Parses a range of strings as one sentence.
    template <class Strings = std::initializer_list<std::string_view>>
    void parse_tokens(const Strings &tokens, Result &result) {
        detail::Tokens arrays(tokens);
        check(pleach_parse_tokens(get(), arrays.data.data(), arrays.lengths.data(), arrays.data.size(),
                                  result.get()));
    }
    template <class Strings = std::initializer_list<std::string_view>>
    Result parse_tokens(const Strings &tokens) {
        Result result;
        parse_tokens(tokens, result);
        return result;
    }

  private:
    Grammar grammar_;
};

// Parses timed words, for one thread at a time. The other calls concern the last words parsed.
class Speech : public detail::Handle<pleach_speech, pleach_speech_free> {
  public:
#if defined(PLEACH_HAS_ENGLISH)
    // With the bundled grammars, written and spoken.
    Speech() : Handle(create_handle(pleach_speech_new, nullptr, nullptr)) {}
#endif
    explicit Speech(const Grammar &grammar, const Options &options = Options())
        : Handle(create_handle(pleach_speech_new, grammar.get(), options.get())) {}

    // Returns one tree for each sentence.
    Result parse(const std::vector<pleach_timed_word> &words, bool one_sentence = false) {
        Result trees;
        check(pleach_speech_parse(get(), words.data(), words.size(), one_sentence, trees.get()));
        return trees;
    }
    // The same for several speakers.
    Result parse_turns(const std::vector<pleach_timed_word> &words, const std::vector<pleach_speaker_turn> &turns,
                       bool one_sentence = false) {
        Result trees;
        check(pleach_speech_parse_turns(get(), words.data(), words.size(), turns.data(), turns.size(), one_sentence,
                                        trees.get()));
        return trees;
    }
    // The same for the text of a SubRip or WebVTT file, which subtitles() then breaks anew.
    Result parse_subtitles(std::string_view text) {
        Result trees;
        check(pleach_speech_parse_subtitles(get(), text.data(), text.size(), trees.get()));
        return trees;
    }
    // "auto", or a language tag such as "en" or "pt-BR".
    void set_language(const std::string &language) { check(pleach_speech_set_language(get(), language.c_str())); }
    void set_cue_timing(const pleach_cue_timing &timing) { check(pleach_speech_set_cue_timing(get(), &timing)); }
    pleach_timed_word get_word(size_t index) const {
        return detail::call_with_output<pleach_timed_word>(pleach_speech_get_word, get(), index);
    }
    // The word range and the times of a node of the last result.
    pleach_timing timing(Node node) const {
        return detail::call_with_output<pleach_timing>(pleach_speech_timing, get(), node.sentence_,
                                             size_t{node.index_});
    }
    Slice<float> break_costs() const noexcept { return detail::get_slice(pleach_speech_break_costs, get()); }
    std::string subtitles(pleach_subtitles format = PLEACH_SUBTITLES_SRT,
                          const pleach_cue_limits *limits = nullptr) const {
        return detail::write_string(pleach_speech_write_subtitles, get(), format, limits);
    }
};

// Decodes the scores that another model gives to spans.
class SpanDecoder : public detail::Handle<pleach_span_decoder, pleach_span_decoder_free> {
  public:
    SpanDecoder() : Handle(create_handle(pleach_span_decoder_new)) {}
    // Finds each sentence's best tree, for spans() and score().
    void best(const pleach_scores &scores) { check(pleach_span_decoder_best(get(), &scores)); }
    Slice<pleach_labelled_span> spans(size_t sentence) const noexcept {
        return detail::get_slice(pleach_span_decoder_spans, get(), sentence);
    }
    double score(size_t sentence) const noexcept { return pleach_span_decoder_score(get(), sentence); }
    // Each sentence's log partition. Unless null, `marginals` is as large as the scores.
    std::vector<double> sum(const pleach_scores &scores, float *marginals = nullptr) {
        std::vector<double> log_partitions(scores.sentences);
        check(pleach_span_decoder_sum(get(), &scores, log_partitions.data(), marginals));
        return log_partitions;
    }
};

} // namespace pleach

#endif // PLEACH_HPP
