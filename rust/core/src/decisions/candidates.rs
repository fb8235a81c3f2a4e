//! From a model and its data to the rules that may become decisions.

use super::cuts::{Placed, votes};
use super::levels::{Cutting, Sorted, cut};
use super::taxa::{Clade, Merger, mergers};
use super::{Budget, Design, Extracted, Levels, Observations, Ranked, Resamples, Response, Source, extract};
use crate::data::Table;
use crate::ensemble::Tree;
use crate::parallel::Job;
use crate::{Result, ensure};

const MOST_LEVELS_BY_ROWS: usize = 20_000_000_000;

/// What to explain. All but the two tables have their rows in ascending order of the response.
pub struct Request<'a> {
    pub trees: &'a [Tree],
    /// The columns that the trees test, and the features that those become.
    pub columns: Table<'a>,
    pub features: Table<'a>,
    pub sources: Vec<Source>,
    pub cuttings: Vec<Cutting<'a>>,
    pub clades: Vec<Clade>,
    /// The place of each row of the tables in that order.
    pub places: Vec<u32>,
    pub response: Response,
    pub resamples: Resamples,
    pub design: Option<Design>,
    pub most_rules: usize,
}

/// Every rule that some thresholds could keep, and what it takes to measure and test it.
pub struct Candidates {
    /// Only of the features that the trees test, or that may stand in for those.
    pub levels: Levels,
    /// The levels of all features that vary.
    pub n_levels: usize,
    pub data: Observations,
    /// The model's rules, until they are ranked.
    pub extracted: Extracted,
    pub ranked: Ranked,
}

impl Candidates {
    pub fn new(request: Request, job: &Job) -> Result<(Self, Vec<Merger>)> {
        let (n_rows, n_features) = (request.features.n_rows(), request.features.n_features());
        request.check()?;
        let mut needed = vec![false; n_features];
        for tree in request.trees {
            let splits = (0..tree.n_nodes()).filter_map(|node| tree.split(node));
            splits.for_each(|split| needed[request.sources[split.feature].feature] = true);
        }
        for (ancestor, descendants) in &request.clades {
            descendants.iter().chain([ancestor]).for_each(|&feature| needed[feature] = true);
        }
        let divide = |cuttings: &[Cutting]| -> Result<_> {
            let mut all = cut(&request.features, cuttings, job)?;
            let features = all.chunk_by(|a, b| a.feature == b.feature);
            let n_levels = features.map(<[_]>::len).filter(|&count| count > 1).sum::<usize>();
            all.retain(|level| needed[level.feature]);
            ensure!(
                all.len() * n_rows <= MOST_LEVELS_BY_ROWS,
                "{} levels by {n_rows} rows is above the limit of {MOST_LEVELS_BY_ROWS}. Use fewer bins, or a \
                 sample of the rows.",
                all.len()
            );
            let levels = Levels::new(all)?;
            let sets = levels.row_sets(&request.features, &request.places, job)?;
            Ok((mergers(&request.clades, &levels, &sets), levels, sets, n_levels))
        };

        let mut cuttings = request.cuttings.clone();
        if cuttings.iter().any(|cutting| matches!(cutting, Cutting::Usual)) {
            let alike = if request.clades.is_empty() { Vec::new() } else { divide(&cuttings)?.0 };
            request.choose_cuts(&alike, &mut cuttings, job)?;
        }
        let (merged, levels, sets, n_levels) = divide(&cuttings)?;
        let (stand_ins, mut sources) = (stand_ins(&merged, n_features), request.sources);
        sources.iter_mut().for_each(|source| source.named = stand_ins[source.feature]);
        let budget = Budget::new(request.most_rules, n_rows, request.response.classes);
        let extracted = extract(request.trees, &sources, &levels, &sets, budget, job)?;
        let Request { response, resamples, design, .. } = request;
        let data = Observations { sets, response, resamples, design };
        Ok((Self { levels, n_levels, data, extracted, ranked: Ranked::default() }, merged))
    }
}

impl Request<'_> {
    fn check(&self) -> Result<()> {
        let (n_rows, n_features) = (self.features.n_rows(), self.features.n_features());
        let named =
            self.clades.iter().flat_map(|(ancestor, descendants)| descendants.iter().chain([ancestor]));
        ensure!(
            self.sources.len() == self.columns.n_features()
                && self.cuttings.len() == n_features
                && named.chain(self.sources.iter().map(|source| &source.feature)).all(|&at| at < n_features),
            "each column needs a feature, and each feature a way of cutting"
        );
        ensure!(
            [self.columns.n_rows(), self.places.len(), self.response.values.len()] == [n_rows; 3]
                && self.places.iter().all(|&place| (place as usize) < n_rows),
            "the tables and the response must have the same rows"
        );
        self.design.as_ref().map_or(Ok(()), |design| design.check(n_rows))
    }

    /// Moves the usual cuts to the model's own thresholds. Taxa that are `alike` are cut at the same ranks.
    fn choose_cuts(&self, alike: &[Merger], cuttings: &mut [Cutting], job: &Job) -> Result<()> {
        // Within strata, lest the cuts that best mark a study be chosen.
        let scores = self
            .design
            .as_ref()
            .map_or(self.response.values.clone(), |design| design.for_covariates.centred());
        let by_row: Vec<f64> = self.places.iter().map(|&place| scores[place as usize]).collect();
        let mut by_feature = vec![Vec::new(); cuttings.len()];
        for vote in votes(self.trees, &self.columns, &by_row, job)? {
            by_feature[self.sources[vote.column].feature].push(vote);
        }
        let mut families = vec![Vec::new(); cuttings.len()];
        for (feature, stand_in) in stand_ins(alike, cuttings.len()).into_iter().enumerate() {
            if matches!(cuttings[feature], Cutting::Usual) {
                families[stand_in].push(feature);
            }
        }
        families.retain(|family| family.iter().any(|&feature| !by_feature[feature].is_empty()));
        let chosen = job.map(&families, |family| {
            let columns: Vec<_> = family.iter().map(|&feature| Sorted::of(&self.features, feature)).collect();
            let placed = family.iter().zip(&columns).flat_map(|(&feature, column)| {
                let votes = by_feature[feature].iter();
                votes.map(|vote| Placed { below: column.count_up_to(vote.threshold), weight: vote.weight })
            });
            let usual = columns[0].below_usual_cut();
            Ok(usual.and_then(|usual| super::cuts::choose(placed.collect(), usual, columns[0].len())))
        })?;
        for (family, places) in families.iter().zip(chosen) {
            for &feature in family {
                cuttings[feature] = places.clone().map_or(Cutting::Usual, Cutting::Chosen);
            }
        }
        Ok(())
    }
}

/// For each feature, the one that rules name in its place.
fn stand_ins(merged: &[Merger], n_features: usize) -> Vec<usize> {
    let mut stand_ins: Vec<usize> = (0..n_features).collect();
    merged.iter().for_each(|merger| stand_ins[merger.ancestor] = merger.descendant);
    stand_ins
}
