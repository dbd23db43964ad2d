//! Vectors over slices of any length, so that no loop needs a scalar twin for its end.

use std::ops::{Add, Mul, Sub};

use bytemuck::{cast_slice, cast_slice_mut};
use fearless_simd::prelude::*;
use num_complex::Complex;

use crate::Real;

/// The lanes of the widest vector.
pub const WIDEST: usize = 16;

/// Runs `$body` on spans of `$count` items from `$start` that cover `0..$len`.
///
/// A span fills a vector unless `$len` is too short for one. The last span overlaps the one before
/// it, so the body must not read what it writes.
macro_rules! for_spans {
    (($start:ident, $count:ident) in $len:expr, $lanes:expr => $body:block) => {{
        let (len, lanes): (usize, usize) = ($len, $lanes);
        if len >= lanes {
            for i in 0..len.div_ceil(lanes) {
                let ($start, $count) = ((i * lanes).min(len - lanes), lanes);
                $body
            }
        } else {
            let ($start, $count) = (0, len);
            $body
        }
    }};
}
pub(crate) use for_spans;

/// The start of `x` as a vector, with zeros after its end.
#[inline(always)]
pub fn load<S: Simd, T: Real>(simd: S, x: &[T]) -> T::Vector<S> {
    match x.get(..T::Vector::<S>::LEN) {
        Some(full) => T::Vector::from_slice(simd, full),
        None => {
            let mut vector = T::Vector::splat(simd, T::zero());
            vector.as_mut_slice()[..x.len()].copy_from_slice(x);
            vector
        }
    }
}

/// Writes as many lanes as `x` has room for.
#[inline(always)]
pub fn store<S: Simd, T: Real>(vector: T::Vector<S>, x: &mut [T]) {
    match x.get_mut(..T::Vector::<S>::LEN) {
        Some(full) => vector.store_slice(full),
        None => x.copy_from_slice(&vector.to_array().as_ref()[..x.len()]),
    }
}

/// Reverses the first `count` lanes.
#[inline(always)]
pub fn flip<S: Simd, T: Real>(vector: T::Vector<S>, count: usize) -> T::Vector<S> {
    if count == T::Vector::<S>::LEN {
        return vector.reverse();
    }
    let mut lanes = vector.to_array();
    lanes.as_mut()[..count].reverse();
    T::Vector::load_array(vector.token(), lanes)
}

/// A vector of complex numbers.
#[derive(Clone, Copy)]
pub struct Lanes<S: Simd, T: Real> {
    pub re: T::Vector<S>,
    pub im: T::Vector<S>,
}

impl<S: Simd, T: Real> Lanes<S, T> {
    #[inline(always)]
    pub fn load(simd: S, z: &[Complex<T>]) -> Self {
        let x: &[T] = cast_slice(z);
        let (front, back) = x.split_at(x.len().min(T::Vector::<S>::LEN));
        let (re, im) = load(simd, front).deinterleave(load(simd, back));
        Self { re, im }
    }

    #[inline(always)]
    pub fn store(self, z: &mut [Complex<T>]) {
        let x: &mut [T] = cast_slice_mut(z);
        let (front, back) = x.split_at_mut(x.len().min(T::Vector::<S>::LEN));
        let (first, second) = self.re.interleave(self.im);
        store::<S, T>(first, front);
        store::<S, T>(second, back);
    }

    #[inline(always)]
    pub fn flip(self, count: usize) -> Self {
        Self { re: flip::<S, T>(self.re, count), im: flip::<S, T>(self.im, count) }
    }

    #[inline(always)]
    pub fn conj(self) -> Self {
        Self { re: self.re, im: -self.im }
    }

    #[inline(always)]
    pub fn scale(self, factor: T) -> Self {
        Self { re: self.re * factor, im: self.im * factor }
    }
}

impl<S: Simd, T: Real> Add for Lanes<S, T> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self { re: self.re + other.re, im: self.im + other.im }
    }
}

impl<S: Simd, T: Real> Sub for Lanes<S, T> {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self { re: self.re - other.re, im: self.im - other.im }
    }
}

impl<S: Simd, T: Real> Mul for Lanes<S, T> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        Self {
            re: self.re.mul_sub(other.re, self.im * other.im),
            im: self.re.mul_add(other.im, self.im * other.re),
        }
    }
}
