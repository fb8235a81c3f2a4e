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
    #[cfg(target_arch = "x86_64")]
    for line in 0..4 {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        let offset = size_of_val(items).min(64 * line);
        // SAFETY: a prefetch reads nothing, and x86-64 always has SSE.
        unsafe { _mm_prefetch::<_MM_HINT_T1>(items.as_ptr().cast::<i8>().wrapping_add(offset)) };
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = items;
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
}
