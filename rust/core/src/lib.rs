//! Windowing, real FFTs, angular resampling, envelope analysis, variational mode decomposition and
//! exact KNN graphs.
//!
//! Each kernel is written once, for either float type and any vector width, and fills buffers that
//! the caller owns. Sizes and options are the caller's to check. No result depends on the number
//! of threads, or on the other rows of a batch.

#![forbid(unsafe_code)]

pub mod angle;
mod buffer;
pub mod envelope;
pub mod fft;
pub mod frame;
pub mod knn;
mod lanes;
mod real;
pub mod rows;
mod runtime;
pub mod vmd;

pub use real::{Real, all_finite};
pub use runtime::Runtime;

/// Why a kernel stopped early.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    /// The input holds a NaN or an infinity, or values so large that the result overflows.
    NotFinite,
    /// Working memory could not be allocated.
    OutOfMemory,
    /// The caller asked to stop.
    Interrupted,
}

pub type Result<T> = std::result::Result<T, Error>;
