//! Arithmetic on eight numbers at once, in as many registers as that takes.

use std::f64::consts::{LN_2, LOG2_E};
use std::ops::{Add, Div, Mul, Sub};

use pulp::Simd;

pub const LANES: usize = 8;

/// Eight numbers in memory: one cache line.
#[derive(Clone, Copy, Default)]
#[repr(C, align(64))]
pub struct Block(pub [f64; LANES]);

impl Block {
    pub const ONES: Self = Self([1.0; LANES]);
}

#[derive(Clone, Copy)]
pub struct Lanes<S> {
    simd: S,
    pub block: Block,
}

/// Applies one of [`Simd`]'s operations to each register of its operands.
macro_rules! by_register {
    ($operation:ident, $first:ident $(, $other:ident)*) => {{
        let mut out = $first;
        for (index, register) in S::as_mut_simd_f64s(&mut out.block.0).0.iter_mut().enumerate() {
            *register = $first.simd.$operation(*register $(, S::as_simd_f64s(&$other.block.0).0[index])*);
        }
        out
    }};
}

macro_rules! operator {
    ($trait:ident, $method:ident, $operation:ident) => {
        impl<S: Simd> $trait for Lanes<S> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                by_register!($operation, self, other)
            }
        }
    };
}

operator!(Add, add, add_f64s);
operator!(Sub, sub, sub_f64s);
operator!(Mul, mul, mul_f64s);
operator!(Div, div, div_f64s);

impl<S: Simd> Lanes<S> {
    /// Whether eight numbers take one register, which leaves room for larger tiles.
    pub const IN_ONE_REGISTER: bool = S::F64_LANES == LANES;

    #[inline(always)]
    pub fn load(simd: S, block: &Block) -> Self {
        Self { simd, block: *block }
    }

    #[inline(always)]
    pub fn splat(simd: S, value: f64) -> Self {
        let mut block = Block::default();
        for register in S::as_mut_simd_f64s(&mut block.0).0 {
            *register = simd.splat_f64s(value);
        }
        Self { simd, block }
    }

    #[inline(always)]
    fn constant(self, value: f64) -> Self {
        Self::splat(self.simd, value)
    }

    #[inline(always)]
    pub fn mul_add(self, factor: Self, addend: Self) -> Self {
        by_register!(mul_add_e_f64s, self, factor, addend)
    }

    #[inline(always)]
    pub fn min(self, other: Self) -> Self {
        by_register!(min_f64s, self, other)
    }

    #[inline(always)]
    pub fn max(self, other: Self) -> Self {
        by_register!(max_f64s, self, other)
    }

    #[inline(always)]
    pub fn sum(self) -> f64 {
        let [a, b, c, d, e, f, g, h] = self.block.0;
        ((a + e) + (c + g)) + ((b + f) + (d + h))
    }

    /// The exponential as a numerator and a denominator, so that a logistic function needs one division.
    ///
    /// This is the [5/5] Padé approximant after taking out a power of two. Arguments are held within ±300,
    /// so that the square of a probability is never subnormal, which is slow.
    #[inline(always)]
    pub fn exp_fraction(self) -> (Self, Self) {
        // Adding this leaves no bits for a fraction.
        let rounder = self.constant(1.5 * (1u64 << 52) as f64);
        let x = self.max(self.constant(-300.0)).min(self.constant(300.0));
        let power = x.mul_add(self.constant(LOG2_E), rounder) - rounder;
        let rest = power.mul_add(self.constant(-LN_2), x);
        let square = rest * rest;
        let even = square
            .mul_add(self.constant(30.0), self.constant(3360.0))
            .mul_add(square, self.constant(30240.0));
        let odd = (square + self.constant(420.0)).mul_add(square, self.constant(15120.0)) * rest;
        ((even + odd) * power.exp2_of_whole(), even - odd)
    }

    #[inline(always)]
    fn exp2_of_whole(self) -> Self {
        // The sum has the biased exponent at the foot of its upper half, and zeros in its lower half.
        let biased = self + self.constant(f64::from((1 << 20) + 1023));
        let mut halves: [u32; 2 * LANES] = pulp::cast(biased.block.0);
        for register in S::as_mut_simd_u32s(&mut halves).0 {
            *register = self.simd.wrapping_dyn_shl_u32s(*register, self.simd.splat_u32s(20));
        }
        Self { simd: self.simd, block: Block(pulp::cast(halves)) }
    }
}

#[cfg(test)]
mod tests {
    use pulp::WithSimd;

    use super::*;
    use crate::simd::Width;

    struct Exp(f64);

    impl WithSimd for Exp {
        type Output = f64;

        fn with_simd<S: Simd>(self, simd: S) -> f64 {
            let (numerator, denominator) = Lanes::splat(simd, self.0).exp_fraction();
            (numerator / denominator).sum() / LANES as f64
        }
    }

    #[test]
    fn the_exponential_is_accurate_at_every_width() {
        for width in Width::available() {
            for x in (-3000..=3000).map(|step| f64::from(step) * 0.0999) {
                let error = width.dispatch(Exp(x)) / x.exp() - 1.0;
                assert!(error.abs() < 2e-15 * (1.0 + x.abs()), "{} at {x}: {error}", width.name);
            }
        }
    }
}
