//! Reads any bytes as CoNLL-U. Each sentence reads back as it was written, and a file of trees
//! scores 100 against itself.
#![no_main]

use libfuzzer_sys::fuzz_target;
use pleach::eval::score_dependencies;
use pleach::tree::{PennWord, Sentence, Tree, read_conllu};

fuzz_target!(|data: &[u8]| {
    let Ok(sentences) = read_conllu(data, "input") else { return };
    for sentence in &sentences {
        let mut words = Sentence::default();
        sentence.copy_words_to(&mut words).unwrap();
        assert!(words.words().eq(sentence.words().map(|word| word.form)));

        let leaves: String =
            words.words().map(|word| format!(" (NN {})", PennWord(word))).collect();
        let mut tree = Tree::from_penn(&format!("(S{leaves})")).unwrap();
        // The treebank reader removes or splits a few special words.
        if tree.sentence().len() != words.len() {
            continue;
        }
        if tree.set_dependencies(sentence).is_ok() {
            tree.write_arcs(&mut String::new()).unwrap();
            let copy = Tree::from_bytes(&tree.to_bytes().unwrap()).unwrap();
            assert_eq!(copy.dependencies(), tree.dependencies());
        }
        let (mut annotated, mut generated) = (String::new(), String::new());
        sentence.write_with_tree(&tree, 1, &mut annotated).unwrap();
        let copies = read_conllu(annotated.as_bytes(), "annotated").unwrap();
        assert_eq!(copies.len(), 1);
        assert!(copies[0].rows().map(|row| row.form).eq(sentence.rows().map(|row| row.form)));
        tree.write_conllu(1, &mut generated).unwrap();
        let copies = read_conllu(generated.as_bytes(), "generated").unwrap();
        assert_eq!((copies.len(), copies[0].word_count()), (1, words.len()));
    }
    let (first, second) = sentences.split_at(sentences.len() / 2);
    if let Ok(scores) = score_dependencies((first, "first"), (second, "second")) {
        assert!(scores.las.matched <= scores.words.matched);
    }
    if let Ok(scores) = score_dependencies((&sentences, "gold"), (&sentences, "test")) {
        for (name, counts) in scores.list_metrics() {
            assert_eq!((counts.matched, counts.test), (counts.gold, counts.gold), "{name}");
        }
    }
});
