//! Corrects an approximate Hessian by what the last steps showed (limited-memory BFGS).

use std::collections::VecDeque;

use super::information::Information;
use crate::linalg::{dot, subtract};

const MEMORY: usize = 6;

struct Secant {
    step: Vec<f64>,
    gradient_drop: Vec<f64>,
    curvature: f64,
}

/// Newest first.
#[derive(Default)]
pub struct Secants(VecDeque<Secant>);

impl Secants {
    pub fn forget(&mut self) {
        self.0.clear();
    }

    pub fn record(&mut self, step: Vec<f64>, gradient_drop: Vec<f64>) {
        let curvature = dot(&step, &gradient_drop);
        if curvature > 0.0 {
            self.0.truncate(MEMORY - 1);
            self.0.push_front(Secant { step, gradient_drop, curvature });
        } else {
            self.forget();
        }
    }

    /// The step to the maximum, if `information` with these corrections were the negative Hessian.
    pub fn step(&self, information: &Information, gradient: &[f64]) -> Vec<f64> {
        let mut step = gradient.to_vec();
        let mut shares = [0.0; MEMORY];
        for (secant, share) in self.0.iter().zip(&mut shares) {
            *share = dot(&secant.step, &step) / secant.curvature;
            subtract(&mut step, *share, &secant.gradient_drop);
        }
        information.solve(&mut step);
        for (secant, share) in self.0.iter().zip(shares).rev() {
            let excess = dot(&secant.gradient_drop, &step) / secant.curvature - share;
            subtract(&mut step, excess, &secant.step);
        }
        step
    }
}
