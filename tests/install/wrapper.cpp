// Tests pleach.hpp. The argument is the path of models/english.pleach in the source tree.
#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <type_traits>

#include <pleach.hpp>

#define EXPECT(...) expect((__VA_ARGS__), #__VA_ARGS__, __LINE__)
#define EXPECT_THROWS(status, ...) EXPECT(get_status([&] { __VA_ARGS__; }) == (status))

using namespace pleach;

static_assert(std::is_nothrow_move_constructible_v<Parser> && !std::is_copy_constructible_v<Parser>);
static_assert(std::is_nothrow_move_assignable_v<Result> && std::is_copy_constructible_v<Grammar>);

static void expect(bool condition, const char *expression, int line) {
    if (condition) return;
    std::cerr << "wrapper.cpp:" << line << ": check failed: " << expression << '\n';
    std::exit(EXIT_FAILURE);
}

template <class Call> static pleach_status get_status(Call call) {
    try {
        call();
        return PLEACH_OK;
    } catch (const Error &error) {
        EXPECT(*error.what() != '\0');
        return error.status();
    }
}

static std::string format_brackets(Node node) {
    std::string text = "(" + std::string(node.label());
    if (node.is_tag()) text += " " + std::string(node.text());
    for (Node child : node.children()) {
        EXPECT(child.parent()->index() == node.index());
        text += " " + format_brackets(child);
    }
    return text + ")";
}

static bool has_phrase(Tree tree, std::string_view label, std::string_view text) {
    return std::any_of(tree.begin(), tree.end(),
                       [&](Node node) { return node.label() == label && node.text() == text; });
}

static void views_outlive_the_parser_and_a_move() {
    Result first = Parser(Grammar::english()).parse_text("The owl caught a mouse. It flew home.");
    Tree tree = first[1];
    Result moved = std::move(first);
    EXPECT(moved.size() == 2 && tree.parsed() && tree.message().empty());
    EXPECT(tree.root().text() == "It flew home." && tree.root()->byte_start == 24);
    EXPECT(!tree.root().parent() && tree.tokens().size() == 4 && tree.text(1, 2) == "flew");
    EXPECT(static_cast<size_t>(std::distance(tree.begin(), tree.end())) == tree.size());
    for (Tree other : moved) EXPECT(format_brackets(other.root()) == other.str());
}

static void tokens_come_from_any_range(Parser &parser) {
    Result listed = parser.parse_tokens({"Owls", "hunt", "mice", "."});
    Result reused;
    parser.parse_tokens(std::vector<std::string>{"Owls", "hunt", "mice", "."}, reused);
    EXPECT(listed[0].str() == reused[0].str() && listed[0].log_probability() < 0);

    // This tree is longer than the first buffer that str() tries.
    std::string word(3000, 'o');
    parser.parse_tokens({"Owls", "say", word}, reused);
    EXPECT(format_brackets(reused[0].root()) == reused[0].str());
}

static void empty_input_is_no_error(Parser &parser) {
    EXPECT(parser.parse_text({}).empty());
    Result result = parser.parse_tokens(std::vector<std::string>{});
    Tree tree = result[0];
    EXPECT(tree.outcome() == PLEACH_OUTCOME_EMPTY && tree.begin() == tree.end());
    EXPECT_THROWS(PLEACH_ERROR_INVALID_ARGUMENT, tree.root());
    EXPECT_THROWS(PLEACH_ERROR_INVALID_ARGUMENT, result[1]);
}

static void failures_throw_their_status(Parser &parser) {
    EXPECT_THROWS(PLEACH_ERROR_IO, Grammar::open("no such file"));
    EXPECT_THROWS(PLEACH_ERROR_INVALID_ARGUMENT, Parser(parser.grammar(), Options().speed(9)));
    EXPECT_THROWS(PLEACH_ERROR_INVALID_ARGUMENT, parser.grammar().label_id("no such label"));
    EXPECT_THROWS(PLEACH_ERROR_INVALID_INPUT, parser.parse_text("\xff"));
    EXPECT_THROWS(PLEACH_ERROR_INVALID_INPUT, parser.parse_tokens({"Owls", ""}));
}

static void constraints_and_posteriors(const Grammar &grammar) {
    Parser parser(grammar, Options().posteriors());
    Input input(grammar);
    input.add_sentence("The owl caught a mouse.");
    input.forbid(input.add_sentence("The owl caught a mouse."), 3, 5, grammar.label_id("NP"));
    input.tag(input.add_tokens({"Owls", "hunt", "mice"}), 1, "NN");
    input.require(input.add_sentence("I saw owls with binoculars."), 2, 5, grammar.label_id("NP"));
    input.root(input.add_sentence("Owls hunt mice"), grammar.label_id("NP"));
    EXPECT(input.size() == 5 && input.tokens(2)[1].byte_start == 5);

    Result result = parser.parse(input);
    EXPECT(has_phrase(result[0], "NP", "a mouse") && !has_phrase(result[1], "NP", "a mouse"));
    EXPECT(has_phrase(result[2], "NN", "hunt"));
    EXPECT(has_phrase(result[3], "NP", "owls with binoculars") && result[4][1].label() == "NP");
    for (Node node : result[0]) {
        float posterior = result[0].span_posterior(node->token_start, node->token_end, node->label);
        if (node.label() == "NP") EXPECT(posterior > 0.5f && posterior == node->posterior);
    }
    EXPECT(std::isfinite(result[0].log_partition()) && !result[0].spans().empty());
}

static void phrases_heads_and_span_scores(const Grammar &grammar) {
    Parser parser(grammar, Options().head_rules("* left"));
    Result result = parser.parse_text("The owl caught a mouse.");
    auto phrases = result[0].phrases(grammar.label_id("NP"));
    EXPECT(phrases.size() == 2 && phrases[1].text() == "a mouse" && result[0][0]->head_token == 0);

    const float values[9] = {0, 0, 0, 0, 0, 2, 0, 0, 0};
    const pleach_scores scores = {values, 1, 3, 1, nullptr};
    SpanDecoder decoder;
    decoder.best(scores);
    EXPECT(decoder.score(0) == 2 && decoder.spans(0)[2].start == 1 && decoder.spans(0)[2].end == 3);
    EXPECT(std::abs(decoder.sum(scores)[0] - std::log(1 + std::exp(2.0))) < 1e-4);
}

static void speech_returns_trees() {
    Speech speech;
    Result trees = speech.parse({{"owls", 4, 0, 0.5}, {"hunt", 4, 0.5, 1}});
    EXPECT(trees.size() == 1 && trees[0].root().label() == "ROOT");
    Node last = trees[0][trees[0].size() - 1];
    EXPECT(last.is_tag() && last.text() == "hunt" && !last.label().empty());
    EXPECT(speech.timing(last).start == 0.5 && speech.timing(trees[0].root()).word_end == 2);
    EXPECT(speech.break_costs().size() == 2 && speech.subtitles().find("owls hunt") != std::string::npos);
    speech.set_language("en");
    speech.set_cue_timing({2.0, 20.0, 0.0});
    EXPECT(speech.parse_subtitles("1\n00:00:01,000 --> 00:00:01,200\n<i>Yes.</i>\n").size() == 1);
    EXPECT(speech.subtitles() == "1\n00:00:01,000 --> 00:00:03,000\n<i>Yes.</i>\n\n" && speech.get_word(0).start == 1);
    EXPECT(speech.parse_turns({{"yes", 3, 0, 1}, {"no", 2, 1, 2}}, {{1, "Bo", 2}}).size() == 2);
}

template <class Nodes> static std::string join_labels(const Nodes &nodes) {
    std::string labels;
    for (Node node : nodes) labels += (labels.empty() ? "" : " ") + std::string(node.label());
    return labels;
}

static void nodes_navigate(Parser &parser) {
    Result result = parser.parse_text("The owl caught a mouse.");
    Node root = result[0].root(), object = result[0].phrases(parser.grammar().label_id("NP"))[1];
    Node predicate = *object.parent();
    EXPECT(object.str() == "(NP (DT a) (NN mouse))" && root.str() == result[0].str());
    EXPECT(join_labels(object.ancestors()) == "VP S ROOT" && root.ancestors().empty());
    EXPECT(join_labels(predicate.descendants()) == "VBD NP DT NN");
    EXPECT(join_labels(predicate.siblings()) == "NP ." && root.siblings().empty());
    EXPECT(predicate.previous_sibling()->text() == "The owl" && predicate.next_sibling()->text() == ".");
    EXPECT(!root.previous_sibling() && !object.next_sibling());
    EXPECT(!object.previous_sibling()->previous_sibling());
    EXPECT(root.head_word() == "caught" && root.tag() == "VBD" && object.tag() == "NN");
    EXPECT(root.head_child()->label() == "S" && object.head()->str() == "(NN mouse)");
    EXPECT(object.head()->descendants().empty() && object.head()->tag() == "NN");
}

static void childless_phrase_is_not_a_tag(const std::string &path) {
    Result result = Parser(Grammar::open(path)).parse_tokens({"barn", "owls", "hunt"});
    Node phrase = result[0][2], verb = result[0][3];
    EXPECT(phrase.str() == "(NP barn owls)" && phrase.children().empty());
    EXPECT(!phrase.is_tag() && !phrase.head() && phrase.tag().empty() && verb.is_tag());
}

static void unknown_constraint_labels_throw(const Grammar &grammar) {
    Input input(grammar);
    input.add_sentence("The owl caught a mouse.");
    EXPECT_THROWS(PLEACH_ERROR_INVALID_ARGUMENT, input.forbid(0, 2, 5, "vp"));
    EXPECT_THROWS(PLEACH_ERROR_INVALID_ARGUMENT, input.require(0, 2, 5, "vp"));
    EXPECT_THROWS(PLEACH_ERROR_INVALID_ARGUMENT, input.root(0, "s"));
    EXPECT_THROWS(PLEACH_ERROR_INVALID_ARGUMENT, input.forbid(0, 2, 5, PLEACH_NONE));
    input.forbid(0, 3, 5);
    input.require(0, 0, 2, "NP");
    Result result = Parser(grammar).parse(input);
    EXPECT(has_phrase(result[0], "NP", "The owl") && !has_phrase(result[0], "NP", "a mouse"));
}

static void grammars_open_by_path_and_by_name(const std::string &path) {
    const Result expected = Parser(Grammar::map(path)).parse_tokens({"Owls"});
    const std::string copy = "wrapper-copy.pleach";
    std::filesystem::copy_file(path, copy, std::filesystem::copy_options::overwrite_existing);
    Grammar opened = Grammar::open(copy);
    std::ofstream(copy) << "truncated";
    for (const Grammar &grammar : {opened, Grammar::bundled("english")}) {
        Result result = Parser(grammar).parse_tokens({"Owls"});
        EXPECT(result[0].str() == expected[0].str());
    }
    std::filesystem::remove(copy);
    EXPECT(Grammar::bundled("spoken-english").find_label("NP").has_value());
    EXPECT_THROWS(PLEACH_ERROR_INVALID_ARGUMENT, Grammar::bundled("klingon"));
}

static void parses_can_be_cancelled(const Grammar &grammar) {
    Cancel cancel;
    Parser parser(grammar, Options().cancel(cancel).time_limit(INFINITY));
    cancel.set();
    EXPECT_THROWS(PLEACH_ERROR_CANCELLED, parser.parse_text("Owls hunt."));
    cancel.set(false);
    EXPECT(parser.parse_text("Owls hunt.").size() == 1);
    EXPECT_THROWS(PLEACH_ERROR_TIMED_OUT, Parser(grammar, Options().time_limit(0)).parse_text("Owls"));
    EXPECT_THROWS(PLEACH_ERROR_INVALID_ARGUMENT, Options().time_limit(NAN));
    Result result = Parser(grammar, Options().sentence_timeout(0)).parse_text("Owls hunt.");
    EXPECT(result[0].outcome() == PLEACH_OUTCOME_TIMED_OUT);
}

static void search_finds_nodes_and_words(Parser &parser) {
    Result result = parser.parse_text("The owl caught a mouse. The vole hid.");
    const auto matches = result[0].search("VP < (VBD < __=verb) < NP=object ?< PP=modifier");
    EXPECT(matches.size() == 1 && matches[0].root.label() == "VP" && matches[0].nodes.size() == 2);
    const MatchNode verb = matches[0].nodes.at("verb"), object = matches[0].nodes.at("object");
    EXPECT(verb.is_word() && verb.label() == "caught" && verb.node().label() == "VBD");
    EXPECT(!object.is_word() && object.text() == "a mouse" && object->byte_start == 15);
    Matcher matcher(Pattern("NP < __"));
    EXPECT(matcher.search(result[0]).size() == 4);
    EXPECT(matcher.search(result[1], PLEACH_MATCH_FIRST_PER_ROOT).size() == 1);
    EXPECT_THROWS(PLEACH_ERROR_INVALID_ARGUMENT, result[0].search("NP <"));
}

static void tokens_have_dependencies_and_nodes_have_function_tags(Parser &plain_parser) {
    const Grammar &grammar = plain_parser.grammar();
    EXPECT(grammar.has_dependencies() && grammar.has_function_tags());
    const char *text = "The owl caught a mouse.";
    Result result = Parser(grammar, Options().dependencies().function_tags()).parse_text(text);
    const auto range = result[0].dependencies();
    const std::vector<Dependency> tokens(range.begin(), range.end());
    EXPECT(tokens.size() == 6 && tokens[1].relation() == "nsubj" && tokens[1].upos() == "NOUN");
    EXPECT(tokens[1].head()->text() == "caught" && tokens[1]->head == 2 && !tokens[2].head());
    EXPECT(tokens[2].dependents().size() == 3 && tokens[2].dependents()[1].index() == 4);
    const Node subject = result[0][2];
    EXPECT(subject.label() == "NP" && subject.function_tags() == std::vector<std::string_view>{"SBJ"});
    EXPECT(subject.has_function_tag("SBJ") && !subject.has_function_tag("TMP"));
    result = plain_parser.parse_text(text);
    EXPECT(result[0].dependencies().empty() && result[0][2].function_tags().empty());
    EXPECT_THROWS(PLEACH_ERROR_INVALID_ARGUMENT, result[0].str(PLEACH_FORMAT_CONLLU));
}

int main(int, char **argv) {
    EXPECT(version() == PLEACH_VERSION);
    const std::string source = std::filesystem::path(argv[1]).parent_path().parent_path().string();
    Parser parser(Grammar::open(argv[1]));
    views_outlive_the_parser_and_a_move();
    tokens_come_from_any_range(parser);
    empty_input_is_no_error(parser);
    failures_throw_their_status(parser);
    constraints_and_posteriors(parser.grammar());
    phrases_heads_and_span_scores(parser.grammar());
    speech_returns_trees();
    nodes_navigate(parser);
    tokens_have_dependencies_and_nodes_have_function_tags(parser);
    search_finds_nodes_and_words(parser);
    childless_phrase_is_not_a_tag(source + "/tests/c/bare_words.pleach");
    unknown_constraint_labels_throw(parser.grammar());
    grammars_open_by_path_and_by_name(argv[1]);
    parses_can_be_cancelled(parser.grammar());
    std::cout << "passed\n";
}
