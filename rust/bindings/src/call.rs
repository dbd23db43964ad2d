//! What every call shares: releasing the GIL, choosing threads, and raising errors.

use std::sync::LazyLock;

use bearingfast_core::{Error, Runtime};
use pyo3::exceptions::PyFloatingPointError;
use pyo3::prelude::*;

pyo3::import_exception!(bearingfast.errors, BearingfastError);

/// Runs a kernel without the GIL, and lets Python handle signals meanwhile.
pub fn run<R: Send>(
    py: Python<'_>,
    n_threads: Option<usize>,
    kernel: impl FnOnce(&Runtime) -> Result<R, Error> + Send,
) -> PyResult<R> {
    let threads = n_threads.map_or_else(default_threads, |n| n.min(cores()));
    let raised = std::sync::OnceLock::new();
    let interrupted = || {
        let outcome = Python::try_attach(|py| py.check_signals());
        outcome.and_then(Result::err).map(|error| raised.set(error)).is_some()
    };
    let result = py.detach(|| kernel(&Runtime::new(threads, &interrupted)));
    if let Some(error) = raised.into_inner() {
        return Err(error);
    }
    result.map_err(|error| match error {
        // The Python side has the names and shapes to say where.
        Error::NotFinite => PyFloatingPointError::new_err("not finite"),
        Error::OutOfMemory => {
            BearingfastError::new_err("not enough memory; process less at a time")
        }
        Error::Interrupted => unreachable!("an interrupt comes with its exception"),
    })
}

/// How many threads a kernel uses unless it is told.
#[pyfunction]
pub fn default_threads() -> usize {
    openmp_threads().map_or(cores(), |n| n.min(cores()))
}

/// joblib, Dask and job schedulers set this variable to keep their workers from competing.
fn openmp_threads() -> Option<usize> {
    let value = std::env::var("OMP_NUM_THREADS").ok()?;
    value.split(',').next()?.trim().parse().ok().filter(|&n| n > 0)
}

fn cores() -> usize {
    static CORES: LazyLock<usize> =
        LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
    *CORES
}
