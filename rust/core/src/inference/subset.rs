//! The rows of a node, with their response centred and its parts made uncorrelated.

use crate::data::{Response, Table, Values, Weighting};
use crate::effects::{Effects, Model, Rows};
use crate::memory::{self, Room};

/// Arrays are padded to a multiple of this, with rows that weigh nothing, so vector loops need no tail.
pub const PADDING: usize = 8;

/// A column of the response adds nothing once the earlier ones explain all but this share of it.
const COLLINEAR: f64 = 1e-9;
const NO_CHANNEL: u32 = u32::MAX;

/// Sums of `weight × feature × response` are kept as one number a *channel*: a class, or a column of numbers.
#[derive(Default)]
pub struct Subset {
    len: usize,
    pub padded_rows: Vec<u32>,
    /// By row of the table, its position, once [`Subset::locate_rows`] has run. Sparse features gain from it.
    pub places: Vec<u32>,
    pub weights: Vec<f64>,
    pub counts: Vec<f64>,
    /// The sum of the weights.
    pub weight: f64,
    /// The sum of the counts.
    pub size: f64,
    /// For effects: the model that was fitted to these rows, and the articles that a side of a cut needs.
    pub model: Option<Box<Model>>,
    pub fewest_articles: usize,
    /// For numbers and for two classes: weight × centred response, channel after channel.
    weighted: Vec<f64>,
    /// For more classes: each row's channel.
    classes: Vec<u32>,
    channel_of_label: Vec<u32>,
    /// By channel: its mean, and one over its sum of squares.
    means: Vec<f64>,
    precisions: Vec<f64>,
}

impl Subset {
    pub fn new(response: Response, weighting: Weighting, rows: &[u32]) -> Self {
        let mut subset = Self::default();
        subset.fill(response, weighting, rows);
        subset
    }

    /// Reuses this subset's memory for other rows, of which there is at least one. Trees and forests get all
    /// their scores here.
    #[inline(always)]
    pub fn fill(&mut self, response: Response, weighting: Weighting, rows: &[u32]) {
        debug_assert!(!rows.is_empty() && rows.is_sorted(), "sparse features need ascending rows");
        self.len = rows.len();
        self.padded_rows.clear();
        self.padded_rows.with_room(rows.len() + PADDING).extend_from_slice(rows);
        self.padded_rows.resize(rows.len().next_multiple_of(PADDING), rows[0]);
        self.weight = gather_padded(weighting.weights, rows, &mut self.weights);
        self.size = gather_padded(weighting.counts, rows, &mut self.counts);
        self.weighted.clear();
        self.classes.clear();
        self.means.clear();
        self.precisions.clear();
        match response {
            Response::Effects(effects) => self.refit(effects, rows),
            Response::Classes { labels, count: ..=2 } => self.push_channel(|row| f64::from(labels[row])),
            Response::Classes { labels, count } => self.fill_classes(labels, count),
            Response::Numbers { values, width } => {
                for column in 0..width {
                    self.push_channel(|row| values[row * width + column]);
                }
            }
        }
    }

    #[inline(never)]
    fn refit(&mut self, effects: &Effects, rows: &[u32]) {
        let model = Model::roughly(Rows::of(effects, rows));
        self.weights[..rows.len()].copy_from_slice(&model.weights());
        self.weight = self.weights.iter().sum();
        if model.varies() {
            self.weighted.extend(&model.fit.scores);
            self.weighted.resize(self.weights.len(), 0.0);
            self.means.push(0.0);
            self.precisions.push(1.0 / model.fit.squares);
        }
        (self.model, self.fewest_articles) = (Some(Box::new(model)), effects.fewest_articles);
    }

    /// Must follow every later fill too. No row may repeat.
    pub fn locate_rows(&mut self, table: &Table) {
        if let Values::Sparse(_) = table.values() {
            self.places.resize(table.n_rows(), 0);
            let rows = self.padded_rows[..self.len].iter().enumerate();
            rows.for_each(|(position, &row)| self.places[row as usize] = position as u32);
        }
    }

    /// Adds a column of numbers, less what the earlier channels explain, unless nothing is left.
    #[inline(always)]
    fn push_channel(&mut self, value: impl Fn(usize) -> f64) {
        // Measured from one of its own values, a constant column is exactly zero.
        let (origin, start) = (value(self.padded_rows[0] as usize), self.weighted.len());
        self.weighted
            .with_room(start + self.padded_rows.len())
            .extend(self.padded_rows.iter().map(|&row| value(row as usize) - origin));
        let (earlier, centred) = self.weighted.split_at_mut(start);
        let weights = &self.weights[..centred.len()];
        let mean = sum_of_pairs(weights, centred, |weight, value| weight * value) / self.weight;
        centred.iter_mut().for_each(|value| *value -= mean);
        let original = sum_of_squares(weights, centred);
        for (channel, precision) in earlier.chunks(weights.len()).zip(&self.precisions) {
            let slope = precision * sum_of_pairs(channel, centred, |a, b| a * b);
            (0..self.len).for_each(|row| centred[row] -= slope * channel[row] / weights[row]);
        }
        let squares = if earlier.is_empty() { original } else { sum_of_squares(weights, centred) };
        if squares > COLLINEAR * original && squares > 1e-280 {
            centred.iter_mut().zip(weights).for_each(|(value, weight)| *value *= weight);
            self.means.push(0.0);
            self.precisions.push(1.0 / squares);
        } else {
            self.weighted.truncate(start);
        }
    }

    fn fill_classes(&mut self, labels: &[u32], count: usize) {
        self.channel_of_label.resize(count, NO_CHANNEL);
        let rows = &self.padded_rows[..self.len];
        for (&row, weight) in rows.iter().zip(&self.weights) {
            let channel = &mut self.channel_of_label[labels[row as usize] as usize];
            if *channel == NO_CHANNEL {
                *channel = self.means.len() as u32;
                self.means.push(0.0);
            }
            self.means[*channel as usize] += weight;
            self.classes.push(*channel);
        }
        rows.iter().for_each(|&row| self.channel_of_label[labels[row as usize] as usize] = NO_CHANNEL);
        if self.means.len() <= 2 {
            let first = labels[rows[0] as usize];
            self.means.clear();
            self.classes.clear();
            return self.push_channel(|row| f64::from(labels[row] != first));
        }
        self.precisions.extend(self.means.iter().map(|weight| 1.0 / weight));
        self.means.iter_mut().for_each(|weight| *weight /= self.weight);
    }

    #[inline(always)]
    pub fn rows(&self) -> &[u32] {
        &self.padded_rows[..self.len]
    }

    #[inline(always)]
    pub fn n_channels(&self) -> usize {
        self.precisions.len()
    }

    /// The dimension of the response in these rows: 0 if it is constant.
    #[inline(always)]
    pub fn rank(&self) -> usize {
        self.n_channels() - usize::from(!self.classes.is_empty())
    }

    /// For a response of one channel: weight × centred response, padded, and one over its sum of squares.
    #[inline(always)]
    pub fn single_channel(&self) -> Option<(&[f64], f64)> {
        (self.n_channels() == 1).then(|| (&self.weighted[..], self.precisions[0]))
    }

    /// Adds the row at `position`, whose feature scores `score`, to the channels' `sums`.
    #[inline(always)]
    pub fn accumulate(&self, position: usize, score: f64, sums: &mut [f64]) {
        if let Some(&channel) = self.classes.get(position) {
            sums[channel as usize] += score * self.weights[position];
        } else {
            for (channel, sum) in sums.iter_mut().enumerate() {
                *sum += score * self.weighted[channel * self.weights.len() + position];
            }
        }
    }

    /// `t' V⁺ t`, where `t` is `sums` centred, `total` the sum of `weight × score`, and `V` the response's
    /// sums of squares and products.
    #[inline(always)]
    pub fn norm(&self, sums: impl Iterator<Item = f64>, total: f64) -> f64 {
        let channels = sums.zip(&self.means).zip(&self.precisions);
        channels.map(|((sum, mean), precision)| (sum - total * mean).powi(2) * precision).sum()
    }

    /// The vector whose squared length is [`Subset::norm`].
    pub fn standardised(&self, sums: &[f64], total: f64) -> impl Iterator<Item = f64> {
        let channels = sums.iter().zip(&self.means).zip(&self.precisions);
        channels.map(move |((sum, mean), precision)| (sum - total * mean) * precision.sqrt())
    }

    /// The response as [`Subset::rank`] columns with weighted sums 0, sums of squares 1 and no correlation.
    pub fn orthonormal(&self) -> Vec<Vec<f64>> {
        memory::expect(8 * self.len * self.rank());
        if self.classes.is_empty() {
            let column = |(weighted, precision): (&[f64], &f64)| {
                (0..self.len).map(|row| weighted[row] / self.weights[row] * precision.sqrt()).collect()
            };
            return self.weighted.chunks(self.weights.len()).zip(&self.precisions).map(column).collect();
        }
        // Helmert's contrasts: each class against all earlier ones.
        let mut earlier_weight = 0.0;
        (1..self.n_channels())
            .map(|channel| {
                earlier_weight += 1.0 / self.precisions[channel - 1];
                let (earlier, own) = (1.0 / earlier_weight, self.precisions[channel]);
                let scores = [earlier, -own, 0.0].map(|score| score / (earlier + own).sqrt());
                self.classes
                    .iter()
                    .map(|&class| scores[((class as usize).cmp(&channel) as i32 + 1) as usize])
                    .collect()
            })
            .collect()
    }

    /// By channel, the skewness and the excess kurtosis of the response.
    pub fn shapes(&self) -> Vec<(f64, f64)> {
        if !self.classes.is_empty() {
            return self.means.iter().map(|&share| indicator_shape(share)).collect();
        }
        let moment = |column: &[f64], power| -> f64 {
            column.iter().zip(&self.weights).map(|(value, weight)| weight * value.powi(power)).sum()
        };
        let shape = |column: Vec<f64>| {
            (moment(&column, 3) * self.weight.sqrt(), moment(&column, 4) * self.weight - 3.0)
        };
        self.orthonormal().into_iter().map(shape).collect()
    }
}

/// The skewness and the excess kurtosis of a variable that is 1 in this share of rows, and otherwise 0.
pub fn indicator_shape(share: f64) -> (f64, f64) {
    let variance = share * (1.0 - share);
    ((1.0 - 2.0 * share) / variance.sqrt(), 1.0 / variance - 6.0)
}

/// Copies the rows' entries, 1 where there are none, pads with zeros, and returns the sum.
#[inline(always)]
fn gather_padded(by_row: Option<&[f64]>, rows: &[u32], out: &mut Vec<f64>) -> f64 {
    out.clear();
    out.with_room(rows.len() + PADDING);
    match by_row {
        Some(by_row) => out.extend(rows.iter().map(|&row| by_row[row as usize])),
        None => out.resize(rows.len(), 1.0),
    }
    out.resize(rows.len().next_multiple_of(PADDING), 0.0);
    if by_row.is_some() { sum_of_pairs(out, out, |value, _| value) } else { rows.len() as f64 }
}

#[inline(always)]
fn sum_of_squares(weights: &[f64], values: &[f64]) -> f64 {
    sum_of_pairs(weights, values, |weight, value| weight * value * value)
}

/// Sums in a fixed number of lanes, so that every vector width rounds alike.
#[inline(always)]
fn sum_of_pairs(a: &[f64], b: &[f64], term: impl Fn(f64, f64) -> f64) -> f64 {
    let mut sums = [0.0; PADDING];
    for (a, b) in a.as_chunks::<PADDING>().0.iter().zip(b.as_chunks::<PADDING>().0) {
        (0..PADDING).for_each(|lane| sums[lane] += term(a[lane], b[lane]));
    }
    add_whole_lanes(sums)
}

/// Compilers that see the last additions narrow the loop before them to two lanes.
#[inline(always)]
pub fn add_whole_lanes(lanes: [f64; PADDING]) -> f64 {
    add_lanes(std::hint::black_box(lanes))
}

#[inline(always)]
pub fn add_lanes([a, b, c, d, e, f, g, h]: [f64; PADDING]) -> f64 {
    ((a + e) + (c + g)) + ((b + f) + (d + h))
}
