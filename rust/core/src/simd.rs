//! Chooses vector instructions at run time. Kernels are written once, against [`pulp::Simd`].

use std::sync::LazyLock;

use pulp::{Arch, WithSimd};

/// An instruction set that this processor can run.
#[derive(Debug, Clone, Copy)]
pub struct Width {
    pub name: &'static str,
    arch: Arch,
}

#[cfg(target_arch = "x86_64")]
pulp::simd_type!({
    /// AVX-512 with a vector population count, which bit sets gain from.
    struct Avx512Popcount {
        popcnt: f!("popcnt"),
        bmi1: f!("bmi1"),
        bmi2: f!("bmi2"),
        lzcnt: f!("lzcnt"),
        avx512f: f!("avx512f"),
        avx512bw: f!("avx512bw"),
        avx512cd: f!("avx512cd"),
        avx512dq: f!("avx512dq"),
        avx512vl: f!("avx512vl"),
        avx512vpopcntdq: f!("avx512vpopcntdq"),
    }
});

/// Asks for the first few cache lines, where the processor has an instruction for it.
#[inline(always)]
pub fn prefetch<T>(items: &[T]) {
    (0..4).for_each(|line| prefetch_at(items, size_of_val(items).min(64 * line)));
}

#[inline(always)]
pub fn prefetch_all<T>(items: &[T]) {
    (0..size_of_val(items)).step_by(64).for_each(|offset| prefetch_at(items, offset));
}

/// The index may lie outside.
#[inline(always)]
pub fn prefetch_item<T>(items: &[T], index: usize) {
    prefetch_at(items, index * size_of::<T>());
}

#[inline(always)]
fn prefetch_at<T>(items: &[T], offset: usize) {
    let address = items.as_ptr().cast::<i8>().wrapping_add(offset);
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch reads nothing, and x86-64 always has SSE.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(address)
    };
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

impl Width {
    /// Widest first.
    pub fn available() -> Vec<Self> {
        let mut widths = Vec::new();
        #[cfg(target_arch = "x86_64")]
        {
            widths.extend(pulp::x86::V4::try_new().map(|simd| Self { name: "avx512", arch: Arch::V4(simd) }));
            widths.extend(pulp::x86::V3::try_new().map(|simd| Self { name: "avx2", arch: Arch::V3(simd) }));
        }
        #[cfg(target_arch = "aarch64")]
        widths
            .extend(pulp::aarch64::Neon::try_new().map(|simd| Self { name: "neon", arch: Arch::Neon(simd) }));
        widths.push(Self { name: "portable", arch: Arch::Scalar });
        widths
    }

    /// The widest, unless the environment variable `HOHKIT_SIMD` names another available one.
    pub fn chosen() -> Self {
        static CHOSEN: LazyLock<Width> = LazyLock::new(|| {
            let widths = Width::available();
            let wanted = std::env::var("HOHKIT_SIMD").unwrap_or_default();
            *widths.iter().find(|width| width.name == wanted).unwrap_or(&widths[0])
        });
        *CHOSEN
    }

    /// Runs a kernel. Whatever it calls in its loops must be `#[inline(always)]`.
    #[inline(always)]
    pub fn dispatch<K: WithSimd>(self, kernel: K) -> K::Output {
        self.arch.dispatch(kernel)
    }

    /// Compiles plain loops for this width. Mark the closure and what it calls `#[inline(always)]`.
    #[inline(always)]
    pub fn vectorize<T>(self, work: impl FnOnce() -> T) -> T {
        #[cfg(target_arch = "x86_64")]
        if let (Arch::V4(_), Some(simd)) = (self.arch, Avx512Popcount::try_new()) {
            return simd.vectorize(work);
        }
        self.arch.dispatch(work)
    }

    /// The same for loops that call the width's own methods, in which it is then a constant.
    #[inline(always)]
    pub fn specialise<T>(self, work: impl FnOnce(Self) -> T) -> T {
        match self.arch {
            #[cfg(target_arch = "x86_64")]
            Arch::V4(simd) => simd.vectorize(
                #[inline(always)]
                || work(Self { arch: Arch::V4(simd), ..self }),
            ),
            #[cfg(target_arch = "x86_64")]
            Arch::V3(simd) => simd.vectorize(
                #[inline(always)]
                || work(Self { arch: Arch::V3(simd), ..self }),
            ),
            _ => work(self),
        }
    }

    /// How many of `numbers` are less than `value`.
    #[inline(always)]
    pub fn count_below(self, numbers: &[f64; 8], value: f64) -> u32 {
        // Compilers find this for the other widths.
        #[cfg(target_arch = "x86_64")]
        if let Arch::V4(simd) = self.arch {
            return simd.cmp_lt_f64x8(pulp::cast(*numbers), simd.splat_f64x8(value)).0.count_ones();
        }
        numbers.iter().map(|&number| u32::from(number < value)).sum()
    }
}
