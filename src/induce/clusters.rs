//! Induced phrase labels: clusters of span vectors, their names, and their file.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use xxhash_rust::xxh3::xxh3_64;

use super::binary::build_tree;
use super::parser::TAG;
use super::{Features, Model, binary_spans, kmeans};
use crate::arrays::Matrix;
use crate::error::check_range;
use crate::model_file::FileKind;
use crate::model_file::save::save_model_file;
use crate::model_file::storage::Storage;
use crate::model_file::{Reader, Strings, Table, UnknownSections, Writer, damaged, ensure};
use crate::tree::{Labels, ROOT, Tree};
use crate::{Error, Result};

const KIND: FileKind = FileKind::Clusters;

/// Named centroids, each of which labels the spans whose vectors are nearest to it.
#[derive(Clone, Debug, PartialEq)]
pub struct Clusters {
    features: Features,
    model_hash: u64,
    names: Vec<String>,
    centroids: Matrix,
    unknown_sections: UnknownSections<'static>,
}

/// The hash that identifies `model`; 0 for token vectors.
fn hash_model(model: Option<&Model>) -> u64 {
    model.map_or(0, |model| xxh3_64(model.as_bytes()))
}

impl Clusters {
    /// The maximum number of clusters.
    pub const MOST: usize = 4096;

    /// Runs k-means on [`span_vectors`](super::span_vectors) that have `features` and came from
    /// `model`, or else from token vectors. The clusters are named `C0`, `C1` and so on.
    pub fn fit(
        vectors: &Matrix,
        model: Option<&Model>,
        features: Features,
        count: usize,
        seed: u64,
    ) -> Result<Self> {
        check_range("clusters", count, 1..=Self::MOST)?;
        if vectors.rows() == 0 {
            return Err(Error::input("no tree has a span of two or more tokens"));
        }
        Ok(Self::with_numbered_names(
            kmeans::fit_centroids(vectors, count.min(vectors.rows()), seed)?,
            model,
            features,
        ))
    }

    /// A cluster for each of a model's codes, which holds the spans that score highest on it.
    pub fn of_codes(model: &Model) -> Result<Self> {
        model.require_codebook()?;
        let mut centroids = Matrix::zeros(model.codes(), model.codes())?;
        (0..model.codes()).for_each(|code| centroids.row_mut(code)[code] = 1.0);
        Ok(Self::with_numbered_names(centroids, Some(model), Features::Codes))
    }

    fn with_numbered_names(centroids: Matrix, model: Option<&Model>, features: Features) -> Self {
        let names = (0..centroids.rows()).map(|number| format!("C{number}")).collect();
        Self {
            features,
            model_hash: hash_model(model),
            names,
            centroids,
            unknown_sections: UnknownSections::default(),
        }
    }

    /// The features that its vectors are made of.
    pub fn features(&self) -> Features {
        self.features
    }

    /// The name of each cluster. Several may share one.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// Fails unless the clusters were made with this model, or with none.
    pub fn check_model(&self, model: Option<&Model>) -> Result<()> {
        match self.model_hash {
            expected if expected == hash_model(model) => Ok(()),
            0 => Err(Error::argument("the clusters were made from token vectors")),
            _ => Err(Error::argument("the clusters were made with another model")),
        }
    }

    /// The cluster of each row.
    pub fn assign(&self, vectors: &Matrix) -> Result<Vec<u32>> {
        let (expected, actual) = (self.centroids.columns(), vectors.columns());
        if expected != actual {
            return Err(Error::argument(format!(
                "vectors must have the dimension of the centroids, {expected}, got {actual}"
            )));
        }
        let nearest = kmeans::find_nearest(vectors, self.centroids.values())?;
        Ok(nearest.into_iter().map(|(cluster, _)| cluster).collect())
    }

    /// Names each cluster after the most frequent label among its gold phrases. `clusters` has the
    /// cluster of each span of the `gold` trees. A cluster without a gold phrase keeps its name.
    pub fn name_after(&mut self, gold: &[Tree], clusters: &[u32]) {
        let (mut votes, mut clusters) =
            (vec![BTreeMap::<&str, usize>::new(); self.names.len()], clusters.iter());
        for tree in gold {
            let span_clusters: BTreeMap<_, _> = binary_spans(tree)
                .into_iter()
                .map(|span| (span.start, span.end))
                .zip(&mut clusters)
                .collect();
            for node in tree.nodes().iter().skip(1) {
                let cluster =
                    span_clusters.get(&(node.token_start as usize, node.token_end as usize));
                if let Some(votes) = cluster.and_then(|&&cluster| votes.get_mut(cluster as usize)) {
                    *votes.entry(tree.label(node)).or_default() += 1;
                }
            }
        }
        for (name, votes) in self.names.iter_mut().zip(votes) {
            if let Some((label, _)) = votes.into_iter().min_by_key(|&(_, votes)| Reverse(votes)) {
                *name = label.to_owned();
            }
        }
    }

    /// The trees in binary form, labelled by the clusters of their spans. Words keep their tags.
    pub fn label(&self, trees: &[Tree], clusters: &[u32]) -> Result<Vec<Tree>> {
        let mut labels = Labels::default();
        let [_, default_tag] = [ROOT, TAG].map(|name| labels.intern(name));
        let ids: Vec<_> = self.names.iter().map(|name| labels.intern(name)).collect();
        let mut tags = Vec::new();
        for tree in trees {
            let mut token_tags = vec![default_tag; tree.sentence().len()];
            tree.nodes().iter().skip(1).filter(|node| node.is_tag()).for_each(|node| {
                token_tags[node.token_start as usize] = labels.intern(tree.label(node))
            });
            tags.push(token_tags);
        }
        let spans = tags.iter().map(|tags| tags.len().saturating_sub(1)).sum::<usize>();
        if clusters.len() != spans || clusters.iter().any(|&cluster| cluster as usize >= ids.len())
        {
            return Err(Error::argument(format!(
                "clusters must have an index below {} for each of the trees' {spans} spans, got {} values",
                ids.len(),
                clusters.len()
            )));
        }
        let (labels, mut ids) =
            (Arc::new(labels), clusters.iter().map(|&cluster| ids[cluster as usize]));
        let labelled = trees.iter().zip(tags).map(|(tree, tags)| {
            build_tree(
                tree.sentence(),
                &labels,
                binary_spans(tree).into_iter().zip(&mut ids),
                |token| tags[token],
            )
        });
        labelled.collect()
    }

    /// Writes the clusters to a temporary file and renames that to `path`. Fails if `path` is a
    /// non-empty file of another kind.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        save_model_file(path.as_ref(), KIND, &self.to_bytes()?)
    }

    /// The bytes of the cluster file.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut names = Strings::default();
        self.names.iter().for_each(|name| names.push(name));
        let mut writer = Writer::new(KIND)?;
        let features = Features::STORED.iter().position(|&features| features == self.features);
        writer.put("features", &(features.expect("all features are listed") as u32))?;
        writer.put("model_hash", &self.model_hash)?;
        writer.put("names", &names)?;
        let shape = [self.centroids.rows(), self.centroids.columns()];
        writer.put_tensor("centroids", &shape, self.centroids.values())?;
        writer.put_unknown(&self.unknown_sections)?;
        writer.finish()
    }

    /// Reads a cluster file.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        Storage::open(path)
            .and_then(|storage| Self::load(&storage))
            .map_err(|error| error.at(path.display()))
    }

    /// Reads the bytes of a cluster file.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Self::load(&Storage::copy(bytes)?)
    }

    fn load(storage: &Storage) -> Result<Self> {
        let mut reader = Reader::new(storage.bytes(), KIND)?;
        let (features, model_hash): (u32, u64) =
            (reader.get("features")?, reader.get("model_hash")?);
        let (names, centroids): (Strings, Table<f32>) =
            (reader.get("names")?, reader.get("centroids")?);
        let unknown_sections = reader.finish()?.try_to_owned()?;
        names.validate()?;
        let is_consistent =
            (1..=Self::MOST).contains(&names.len()) && centroids.len().is_multiple_of(names.len());
        ensure(is_consistent, "its centroids do not fit its names")?;
        let &features = Features::STORED
            .get(features as usize)
            .ok_or_else(|| damaged("its features are unknown"))?;
        let centroids =
            Matrix::new(centroids.to_vec(), centroids.len() / names.len()).map_err(damaged)?;
        let name = |index| {
            String::from_utf8(names.get(index).to_vec()).ok().filter(|name| !name.is_empty())
        };
        let names = (0..names.len())
            .map(name)
            .collect::<Option<_>>()
            .ok_or_else(|| damaged("a cluster name is empty or not UTF-8"))?;
        Ok(Self { features, model_hash, names, centroids, unknown_sections })
    }
}
