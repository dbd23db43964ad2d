//! Working memory.

use std::ops::{Deref, DerefMut};

use bytemuck::Pod;

use crate::{Error, Result};

pub const CACHE_LINE: usize = 64;

/// Zeroed memory that starts on a cache line, so that no vector straddles two.
pub struct Buffer<T> {
    words: Vec<u64>,
    start: usize,
    len: usize,
    item: std::marker::PhantomData<T>,
}

impl<T: Pod> Buffer<T> {
    pub fn new(len: usize) -> Result<Self> {
        let size = len.saturating_mul(size_of::<T>()).saturating_add(CACHE_LINE);
        let words: Vec<u64> =
            bytemuck::try_zeroed_vec(size.div_ceil(8)).map_err(|()| Error::OutOfMemory)?;
        let start = words.as_ptr().align_offset(CACHE_LINE);
        Ok(Self { words, start, len, item: std::marker::PhantomData })
    }
}

impl<T: Pod> Deref for Buffer<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        let bytes: &[u8] = bytemuck::cast_slice(&self.words[self.start..]);
        bytemuck::cast_slice(&bytes[..self.len * size_of::<T>()])
    }
}

impl<T: Pod> DerefMut for Buffer<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        let bytes: &mut [u8] = bytemuck::cast_slice_mut(&mut self.words[self.start..]);
        bytemuck::cast_slice_mut(&mut bytes[..self.len * size_of::<T>()])
    }
}

/// Fails unless `bytes` can be allocated now. Call it before code that would abort instead.
pub fn require_memory(bytes: usize) -> Result<()> {
    let mut probe = Vec::<u8>::new();
    probe.try_reserve_exact(bytes).map_err(|_| Error::OutOfMemory)?;
    std::hint::black_box(&probe);
    Ok(())
}
