//! Every instruction set that this machine has, on several threads, against the scalar code on one.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use bearingfast_core::frame::{Frames, Normalize};
use bearingfast_core::knn::{Points, knn};
use bearingfast_core::vmd::{Options, Output, vmd};
use bearingfast_core::{Error, Real, Result, Runtime, fft};
use fearless_simd::Level;
use ndarray::ArrayView2;
use num_complex::Complex;

fn vector_levels() -> Vec<Level> {
    let best = Level::new();
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    let levels = [
        best.as_sse2().map(Level::Sse2),
        best.as_sse4_2().map(Level::Sse4_2),
        best.as_avx2().map(Level::Avx2),
        best.as_avx512().map(Level::Avx512),
    ];
    #[cfg(not(any(target_arch = "x86", target_arch = "x86_64")))]
    let levels = [Some(best)];
    levels.into_iter().flatten().collect()
}

fn runtime(level: Level, threads: usize) -> Runtime<'static> {
    let mut runtime = Runtime::new(threads, &|| false);
    runtime.level = level;
    runtime
}

/// Checks that each level's result is the same on any threads, and within `roundings` of the
/// scalar result's largest value. Returns the scalar result.
fn agree<T: Real>(roundings: f64, kernel: impl Fn(&Runtime) -> Vec<T>) -> Vec<T> {
    let epsilon = if size_of::<T>() == 4 { f32::EPSILON.into() } else { f64::EPSILON };
    let scalar = kernel(&runtime(Level::fallback(), 1));
    let bound = roundings * epsilon * scalar.iter().map(|x| x.wide().abs()).fold(0.0, f64::max);
    for level in vector_levels() {
        let result = kernel(&runtime(level, 1));
        assert!(result == kernel(&runtime(level, 5)), "{level:?} depends on the threads");
        for (i, (a, b)) in result.iter().zip(&scalar).enumerate() {
            assert!((a.wide() - b.wide()).abs() <= bound, "{level:?}: {a} for {b} at {i}");
        }
    }
    scalar
}

/// Uniform in -1..1.
fn noise<T: Real>(len: usize) -> Vec<T> {
    let mut state = len as u64;
    let mut next = || {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        T::of((state >> 11) as f64 / (1u64 << 52) as f64 - 1.0)
    };
    (0..len).map(|_| next()).collect()
}

/// An output buffer that shows any value left unwritten.
fn dirty<T: Real>(len: usize) -> Vec<T> {
    vec![T::of(f64::NAN); len]
}

fn transforms<T: Real>() {
    for (rows, n) in
        (1..80).map(|n| (2, n)).chain([(400, 1024), (3, 1001), (3, 1021), (2, 3125), (1, 3 * 1021)])
    {
        let (x, width) = (noise::<T>(rows * n), n / 2 + 1);
        let bins = agree(20.0, |runtime| {
            let mut bins = dirty::<T>(2 * rows * width);
            let x = ArrayView2::from_shape((rows, n), &x).unwrap();
            fft::rfft(runtime, x, bytemuck::cast_slice_mut(&mut bins)).unwrap();
            bins
        });
        let bins: &[Complex<T>] = bytemuck::cast_slice(&bins);
        let back = agree(20.0, |runtime| {
            let mut back = dirty(rows * n);
            let bins = ArrayView2::from_shape((rows, width), bins).unwrap();
            fft::irfft(runtime, bins, &mut back).unwrap();
            back
        });
        assert!(back.iter().zip(&x).all(|(a, b)| (a.wide() - b.wide()).abs() < 1e-5));
    }
}

fn frames<T: Real>() {
    for frame_length in [1, 5, 16, 33, 100, 1024] {
        for normalize in [None, Some(Normalize::MinMax), Some(Normalize::ZScore)] {
            let (signals, window) = (noise::<T>(frame_length + 199 * 7), noise(frame_length));
            let frames = Frames {
                signals: &signals,
                signal_length: signals.len(),
                frame_length,
                hop_length: 7,
                window: Some(&window),
                normalize,
            };
            agree(20.0, |runtime| {
                let mut out = dirty(200 * (frame_length + frame_length / 2 + 1));
                let (samples, spectra) = out.split_at_mut(200 * frame_length);
                frames.write(runtime, samples).unwrap();
                frames.write_spectra(runtime, spectra).unwrap();
                out
            });
        }
    }
}

/// The modes, followed by the residuals.
fn decompose<T: Real>(
    runtime: &Runtime,
    x: &[T],
    rows: usize,
    options: &Options,
) -> Result<Vec<T>> {
    let n_modes = options.start.len();
    let mut out = dirty((n_modes + 1) * x.len());
    let (modes, residual) = out.split_at_mut(n_modes * x.len());
    let output = Output {
        modes,
        residual,
        centers: &mut vec![0.0; rows * n_modes],
        n_iter: &mut vec![0; rows],
        converged: &mut vec![false; rows],
    };
    vmd(runtime, x, options, output).map(|()| out)
}

const OPTIONS: Options =
    Options { start: &[0.0, 0.2, 0.4], alpha: 2000.0, tau: 0.1, tol: 0.0, max_iter: 6, dc: false };

fn decompositions<T: Real>() {
    for (rows, n) in [(1, 7), (2, 59), (200, 1024), (1, 250_000)] {
        let x = noise::<T>(rows * n);
        // On every bin, and on the coarse grid where the length allows one.
        for tol in [0.0, 1e-6] {
            let options = Options { tol, ..OPTIONS };
            agree(300.0, |runtime| decompose(runtime, &x, rows, &options).unwrap());
        }
    }
}

fn neighbours<T: Real>() {
    let cases =
        [(900, 3, 0), (800, 70, 0), (61, 130, 0), (300, 41, 5), (300, 41, 70), (99, 20, 800)];
    for (n, dim, n_queries) in cases {
        let (values, queries, k) = (noise::<T>(n * dim), noise::<T>(n_queries * dim), 7);
        agree(0.0, |runtime| {
            let queries = (n_queries > 0).then_some(Points { values: &queries, dim });
            let len = k * if n_queries > 0 { n_queries } else { n };
            let (mut indices, mut distances) = (vec![-1; len], dirty(len));
            let points = Points { values: &values, dim };
            knn(runtime, points, queries, k, &mut indices, &mut distances).unwrap();
            distances.extend(indices.iter().map(|&index| T::of(index as f64)));
            distances
        });
    }
}

#[test]
fn transforms_agree() {
    transforms::<f32>();
    transforms::<f64>();
}

#[test]
fn frames_and_spectra_agree() {
    frames::<f32>();
    frames::<f64>();
}

#[test]
fn decompositions_agree() {
    decompositions::<f32>();
    decompositions::<f64>();
}

#[test]
fn neighbours_and_distances_are_identical() {
    neighbours::<f32>();
    neighbours::<f64>();
}

#[test]
fn every_level_finds_a_bad_sample_wherever_it_lies() {
    for level in vector_levels().into_iter().chain([Level::fallback()]) {
        for index in 0..150 {
            let mut x = noise::<f32>(150);
            x[index] = [f32::NAN, f32::INFINITY, f32::NEG_INFINITY][index % 3];
            assert!(!bearingfast_core::all_finite(&runtime(level, 1), &x));
            assert_eq!(decompose(&runtime(level, 1), &x, 1, &OPTIONS), Err(Error::NotFinite));
        }
    }
}

#[test]
fn an_interrupt_stops_every_thread() {
    let polls = AtomicUsize::new(0);
    let interrupted = || polls.fetch_add(1, Relaxed) == 1;
    let endless = Options { tol: -1.0, max_iter: usize::MAX, ..OPTIONS };
    let outcome = decompose(&Runtime::new(4, &interrupted), &noise::<f32>(64_000), 64, &endless);
    assert_eq!(outcome, Err(Error::Interrupted));
}
