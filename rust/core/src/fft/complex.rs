//! RustFFT's complex transform, made to fail without aborting and to stop on request.

use std::sync::Arc;

use num_complex::Complex;
use rustfft::{Fft, FftPlanner};

use crate::buffer::{Buffer, require_memory};
use crate::{Real, Result, Runtime};

/// Above this many points, planning or one transform could hold up an interrupt noticeably.
const LONG: usize = 1 << 21;

pub struct ComplexFft<T>(Arc<dyn Fft<T>>);

impl<T: Real> ComplexFft<T> {
    pub fn new(runtime: &Runtime, len: usize) -> Result<Self> {
        // The tables and scratch of Bluestein's algorithm, the hungriest that may be chosen.
        require_memory(len.saturating_mul(8 * size_of::<Complex<T>>()))?;
        let plan = move || Self(FftPlanner::new().plan_fft_forward(len));
        if len > LONG { runtime.abandonable(plan) } else { Ok(plan()) }
    }

    pub fn scratch_len(&self) -> usize {
        let len = self.0.get_inplace_scratch_len().max(self.0.get_immutable_scratch_len());
        if self.0.len() > LONG { 0 } else { len }
    }

    /// Transforms one or more sequences from `input`, or else those in `output` itself.
    pub fn run(
        &self,
        runtime: &Runtime,
        input: Option<&[Complex<T>]>,
        output: &mut [Complex<T>],
        scratch: &mut [Complex<T>],
    ) -> Result<()> {
        if output.len() <= LONG {
            match input {
                Some(input) => self.0.process_immutable_with_scratch(input, output, scratch),
                None => self.0.process_with_scratch(output, scratch),
            }
            return Ok(());
        }
        let fft = self.0.clone();
        let mut scratch = Buffer::new(fft.get_inplace_scratch_len())?;
        let mut data = Buffer::new(output.len())?;
        data.copy_from_slice(input.unwrap_or(output));
        output.copy_from_slice(&runtime.abandonable(move || {
            fft.process_with_scratch(&mut data, &mut scratch);
            data
        })?);
        Ok(())
    }
}
