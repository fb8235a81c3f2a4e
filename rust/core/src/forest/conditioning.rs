//! For conditional importance: cells of rows that agree on the features that are related to a given one.
//!
//! They are the leaves of a conditional tree that predicts that feature from the others. The grid of all of a
//! deep tree's cuts would leave nearly every row alone in its cell, and so every feature without importance.

use super::buckets::Buckets;
use crate::Result;
use crate::data::{Response, Sample, Weights};
use crate::inference::{Data, Method, TestOptions, search};
use crate::parallel::Job;
use crate::random::Seed;
use crate::simd::Width;
use crate::tree::{TreeOptions, grow};

const MOST_RELATED: usize = 20;

pub struct Conditioning {
    of_row: Vec<u32>,
    members: Buckets,
}

impl Conditioning {
    /// Nothing if the feature is related to no other. `units` lists the rows, repeated by their frequencies.
    pub fn new(data: &Data, feature: usize, units: &[u32], job: &Job) -> Result<Option<Self>> {
        let (rows, mut scores) = (data.all_rows(), Vec::new());
        data.features[feature].gather(&rows, &mut scores);
        let known: Vec<u32> = rows.iter().copied().filter(|&row| !scores[row as usize].is_nan()).collect();
        let labels: Vec<u32> = scores.iter().map(|&score| score as u32).collect();
        let response = match data.features[feature].levels {
            Some(count) => Response::Classes { labels: &labels, count },
            None => Response::Numbers { values: &scores, width: 1 },
        };
        let weights = data.sample.weights.frequencies().map_or(Weights::Equal, Weights::Frequency);
        let mut others = Data {
            table: data.table.reborrow(),
            features: data.features.clone(),
            candidates: (0..data.features.len()).filter(|&other| other != feature).collect(),
            sample: Sample { response, weights, blocks: None, groups: None },
        };
        let options = TreeOptions {
            test: TestOptions { method: Method::Asymptotic, n_permutations: 0, width: Width::chosen() },
            alpha: 0.5,
            adjust: true,
            min_samples_split: 20.0,
            min_samples_leaf: 10.0,
            min_leaf_fraction: 0.0,
            max_depth: 30,
            keep_findings: false,
        };
        if known.is_empty() {
            return Ok(None);
        }
        // Few features pass this strict test, so the tree can then be lenient and follow them closely.
        let mut related = search(&others, &others.subset(&known), &options.test, None, Seed(0), job)?;
        related.retain(|finding| finding.p_adjusted < 0.05);
        related.sort_unstable_by(|a, b| a.by_strength(b, true));
        others.candidates = related.iter().take(MOST_RELATED).map(|finding| finding.feature).collect();
        let tree = grow(&others, known, &options, Seed(0), job)?.tree;

        Ok((tree.n_nodes() > 1).then(|| {
            let mut of_row = vec![0; rows.len()];
            tree.route(&data.table, rows.len(), |row| row, |row, leaf| of_row[row] = leaf as u32);
            let members = Buckets::new(tree.n_nodes(), units.iter().map(|&row| (of_row[row as usize], row)));
            Self { of_row, members }
        }))
    }

    #[inline]
    pub fn around(&self, row: usize) -> &[u32] {
        self.members.get(self.of_row[row] as usize)
    }
}
