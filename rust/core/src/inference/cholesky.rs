//! Quadratic forms in the pseudo-inverse of a covariance matrix.

/// A component adds nothing once the earlier ones explain all but this share of its variance.
const COLLINEAR: f64 = 1e-9;
/// Variances this far below the largest are rounding errors.
const NEGLIGIBLE: f64 = 1e-14;

/// A Cholesky factor that skips the components that earlier ones determine.
#[derive(Default)]
pub struct Factor {
    kept: Vec<usize>,
    /// For each kept component, its row of the factor, which ends on the diagonal.
    rows: Vec<f64>,
}

impl Factor {
    /// Reads the lower triangle of `matrix`, which is `size` rows of `size`.
    pub fn fill(&mut self, matrix: &[f64], size: usize) {
        self.kept.clear();
        self.rows.clear();
        let largest = (0..size).map(|index| matrix[index * size + index]).fold(0.0, f64::max);
        let mut row = Vec::new();
        for (index, covariances) in matrix.chunks(size).enumerate() {
            self.solve(|other| covariances[other], &mut row);
            let left = covariances[index] - dot(&row, &row);
            if left > COLLINEAR * covariances[index] && left > NEGLIGIBLE * largest {
                self.rows.extend(&row);
                self.rows.push(left.sqrt());
                self.kept.push(index);
            }
        }
    }

    fn solve(&self, vector: impl Fn(usize) -> f64, out: &mut Vec<f64>) {
        out.clear();
        for (rank, &index) in self.kept.iter().enumerate() {
            let row = &self.rows[rank * (rank + 1) / 2..][..=rank];
            out.push((vector(index) - dot(row, out)) / row[rank]);
        }
    }

    pub fn rank(&self) -> usize {
        self.kept.len()
    }

    /// `t' C⁺ t`.
    pub fn norm(&self, t: &[f64]) -> f64 {
        let mut whitened = Vec::new();
        self.solve(|index| t[index], &mut whitened);
        dot(&whitened, &whitened)
    }

    /// The rows of a matrix `A` with `|A t|² = t' C⁺ t`, each as its non-zero columns and values.
    pub fn whitening(&self) -> Vec<Vec<(usize, f64)>> {
        let (mut rows, mut column) = (vec![Vec::new(); self.rank()], Vec::new());
        for &component in &self.kept {
            self.solve(|index| f64::from(index == component), &mut column);
            let filled = rows.iter_mut().zip(&column).filter(|(_, value)| **value != 0.0);
            filled.for_each(|(row, &value)| row.push((component, value)));
        }
        rows
    }
}

/// Over the length of the shorter one.
pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    let length = a.len().min(b.len());
    let ((a, a_rest), (b, b_rest)) = (a[..length].as_chunks::<4>(), b[..length].as_chunks::<4>());
    let mut sums = [0.0; 4];
    a.iter().zip(b).for_each(|(a, b)| (0..4).for_each(|lane| sums[lane] += a[lane] * b[lane]));
    sums.iter().sum::<f64>() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f64>()
}
