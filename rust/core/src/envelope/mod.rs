//! The hot loops of envelope analysis, all in `f32`: bands, their spectra, and combs of lines.

mod bands;
mod combs;
mod heights;
mod path;
mod power;

pub use bands::log_envelopes;
pub use combs::{Comb, Teeth, best_combs};
pub use heights::{divide_by_floor, smear};
pub use path::best_path;
pub use power::add_power;

/// The sum of `f` over `x`, in an order that vectorises.
#[inline(always)]
fn sum_of(x: &[f32], f: impl Fn(f32) -> f32) -> f32 {
    let (chunks, rest) = x.as_chunks::<{ crate::lanes::WIDEST }>();
    let mut sums = [0.0; crate::lanes::WIDEST];
    for chunk in chunks {
        sums.iter_mut().zip(chunk).for_each(|(sum, &value)| *sum += f(value));
    }
    rest.iter().map(|&value| f(value)).chain(sums).sum()
}

/// The natural logarithm of a positive normal number to 1e-6. Unlike `f32::ln`, it vectorises.
#[inline(always)]
fn ln(x: f32) -> f32 {
    // x = 2^exponent * m with m near 1, and ln(m) = 2 artanh((m - 1) / (m + 1)).
    let exponent = (x.to_bits() as i32 - std::f32::consts::FRAC_1_SQRT_2.to_bits() as i32) >> 23;
    let m = f32::from_bits((x.to_bits() as i32 - (exponent << 23)) as u32);
    let t = (m - 1.0) / (m + 1.0);
    let square = t * t;
    exponent as f32 * std::f32::consts::LN_2 + t * (2.0 + square * (2.0 / 3.0 + square * 0.41))
}

#[cfg(test)]
mod tests {
    #[test]
    fn ln_is_the_logarithm() {
        for x in (-4000..4000).map(|i| (i as f32 / 1000.0).exp()) {
            assert!((super::ln(x) - x.ln()).abs() < 2e-6, "{x}");
        }
    }
}
