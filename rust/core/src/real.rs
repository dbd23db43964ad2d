//! The two float types, and reductions over slices of them.

use bytemuck::Pod;
use fearless_simd::{SimdFloatElement, dispatch, prelude::*};
use rustfft::FftNum;

use crate::{Error, Result, Runtime};

/// `f32` or `f64`.
pub trait Real: FftNum + SimdFloatElement + Pod {
    /// The widest vector of this type that the instruction set `S` has.
    type Vector<S: Simd>: SimdFloat<S, Element = Self>;
    /// `2^LARGEST_EXPONENT` and its reciprocal are both normal numbers.
    const LARGEST_EXPONENT: i32;

    fn of(value: f64) -> Self;
    fn wide(self) -> f64;
    fn narrow(self) -> f32;
}

macro_rules! real {
    ($float:ident, $vector:ident) => {
        impl Real for $float {
            type Vector<S: Simd> = S::$vector;
            const LARGEST_EXPONENT: i32 = $float::MAX_EXP - 2;

            #[inline(always)]
            fn of(value: f64) -> Self {
                value as Self
            }
            #[inline(always)]
            fn wide(self) -> f64 {
                self as f64
            }
            #[inline(always)]
            fn narrow(self) -> f32 {
                self as f32
            }
        }
    };
}
real!(f32, f32s);
real!(f64, f64s);

/// `floor(log2(|value|))`; below -1022 for zero.
fn exponent(value: f64) -> i32 {
    (value.abs().to_bits() >> 52) as i32 - 1023
}

/// `2^exponent`, or the nearest power of two that `T` can hold. Scaling by it is exact.
pub fn power_of_two<T: Real>(exponent: i32) -> T {
    let exponent = exponent.clamp(-T::LARGEST_EXPONENT, T::LARGEST_EXPONENT);
    T::of(f64::from_bits(((exponent + 1023) as u64) << 52))
}

/// Whether `x` is free of NaNs and infinities.
pub fn all_finite<T: Real>(runtime: &Runtime, x: &[T]) -> bool {
    dispatch!(runtime.level, _ => {
        x.iter().fold(true, |finite, &value| finite & (value * T::zero() == T::zero()))
    })
}

/// The least and the greatest of some values.
#[derive(Clone, Copy)]
pub struct Extent<T> {
    pub low: T,
    pub high: T,
}

impl<T: Real> Extent<T> {
    /// Fails if a value is not finite.
    #[inline(always)]
    pub fn of<S: Simd>(simd: S, x: &[T]) -> Result<Self> {
        let lanes = T::Vector::<S>::LEN;
        let first = T::Vector::splat(simd, x[0]);
        let zero = T::Vector::splat(simd, T::zero());
        // Four of each, to hide the latency. `poison` turns to NaN at the first bad value.
        let (mut low, mut high, mut poison) = ([first; 4], [first; 4], [zero; 4]);
        let mut chunks = x.chunks_exact(4 * lanes);
        for chunk in &mut chunks {
            for i in 0..4 {
                let value = T::Vector::from_slice(simd, &chunk[i * lanes..][..lanes]);
                low[i] = low[i].min(value);
                high[i] = high[i].max(value);
                poison[i] = value.mul_add(zero, poison[i]);
            }
        }
        let mut low = low[0].min(low[1]).min(low[2].min(low[3])).reduce_min();
        let mut high = high[0].max(high[1]).max(high[2].max(high[3])).reduce_max();
        let mut finite = (poison[0] + poison[1] + poison[2] + poison[3]).reduce_sum().is_zero();
        for &value in chunks.remainder() {
            low = if value < low { value } else { low };
            high = if value > high { value } else { high };
            finite &= (value * T::zero()).is_zero();
        }
        if finite { Ok(Self { low, high }) } else { Err(Error::NotFinite) }
    }

    /// The binary exponent of the greatest magnitude.
    pub fn exponent(self) -> i32 {
        exponent(self.high.wide().max(-self.low.wide()))
    }

    /// A power of two that brings the greatest magnitude near 1, where squares are safe.
    pub fn unit_scale(self) -> T {
        power_of_two(-self.exponent())
    }
}
