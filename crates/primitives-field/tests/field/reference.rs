//! What each operation means, in `f64`.

use gpu_primitives_field::{Boundary, Complex, Edges};
use rustfft::{FftDirection, FftPlanner, num_complex::Complex64};

pub fn transpose<T: Copy>(input: &[T], [width, height]: [u32; 2]) -> Vec<T> {
    let (width, height) = (width as usize, height as usize);
    let source = |row: usize| row - row % (width * height) + row % height * width + row / height % width;
    (0..input.len()).map(|row| input[source(row)]).collect()
}

/// Transforms each field of `size`.
pub fn fft(input: &[Complex], [width, height]: [u32; 2], is_inverse: bool) -> Vec<Complex64> {
    let (direction, scale) = match is_inverse {
        true => (FftDirection::Inverse, 1.0 / f64::from(width * height)),
        false => (FftDirection::Forward, 1.0),
    };
    let mut values: Vec<_> = input.iter().map(|&value| widen(value) * scale).collect();
    for size in [[width, height], [height, width]].into_iter().filter(|_| !input.is_empty()) {
        FftPlanner::new().plan_fft(size[0] as usize, direction).process(&mut values);
        values = transpose(&values, size);
    }
    values
}

pub fn widen([re, im]: Complex) -> Complex64 {
    Complex64::new(re.into(), im.into())
}

/// The relative RMS error, or NaN if the lengths differ.
pub fn rms_error(got: &[Complex], want: &[Complex64]) -> f64 {
    let error: f64 = got.iter().zip(want).map(|(&got, want)| (widen(got) - want).norm_sqr()).sum();
    let magnitude = want.iter().map(Complex64::norm_sqr).sum::<f64>().max(f64::MIN_POSITIVE);
    if got.len() == want.len() { (error / magnitude).sqrt() } else { f64::NAN }
}

pub fn convolve_at(
    (field, size): (&[f32], [u32; 2]),
    (kernel, kernel_size): (&[f32], [u32; 2]),
    boundary: Boundary,
    row: usize,
) -> f64 {
    let ([width, height], [kernel_width, kernel_height]) = (size.map(i64::from), kernel_size.map(i64::from));
    let fold = |at: i64, len: i64| match boundary {
        Boundary::Zero => (0..len).contains(&at).then_some(at),
        Boundary::Wrap => Some(at.rem_euclid(len)),
        Boundary::Clamp => Some(at.clamp(0, len - 1)),
    };
    let term = |(tap, &weight): (i64, &f32)| {
        let x = fold(row as i64 % width - tap % kernel_width + kernel_width / 2, width)?;
        let y = fold(row as i64 / width - tap / kernel_width + kernel_height / 2, height)?;
        Some(f64::from(weight) * f64::from(field[(y * width + x) as usize]))
    };
    (0..).zip(kernel).filter_map(term).sum()
}

pub fn outer_product(along_x: &[f32], along_y: &[f32]) -> Vec<f32> {
    along_y.iter().flat_map(|y| along_x.iter().map(move |x| x * y)).collect()
}

#[derive(Clone, Copy, Debug)]
pub enum Operator {
    Gradient,
    Divergence,
    Curl,
    Laplacian,
}

/// A field of scalars or vectors, flattened.
pub struct Sampled<'a> {
    pub values: &'a [f32],
    pub size: &'a [u32],
    pub spacing: &'a [f32],
    pub edges: Edges,
}

impl Sampled<'_> {
    /// One component of the result at `row`. Those that it lacks are 0.
    pub fn apply(&self, operator: Operator, row: usize, component: usize) -> f64 {
        let axes = 0..self.size.len();
        let first = |of, along| self.derivative(row, of, along, false);
        match operator {
            _ if component >= axes.end => 0.0,
            Operator::Gradient => first(0, component),
            Operator::Divergence => axes.map(|axis| first(axis, axis)).sum(),
            Operator::Laplacian => axes.map(|axis| self.derivative(row, 0, axis, true)).sum(),
            Operator::Curl => {
                let (a, b) = if axes.end == 2 { (0, 1) } else { ((component + 1) % 3, (component + 2) % 3) };
                first(b, a) - first(a, b)
            }
        }
    }

    fn derivative(&self, row: usize, component: usize, axis: usize, is_second: bool) -> f64 {
        let words = self.values.len() / self.size.iter().product::<u32>() as usize;
        let (step, len) = (i64::from(self.size[..axis].iter().product::<u32>()), i64::from(self.size[axis]));
        let (at, h) = (row as i64 / step % len, f64::from(self.spacing[axis]));
        let f = |offset: i64| {
            let row = row as i64 + ((at + offset).rem_euclid(len) - at) * step;
            f64::from(self.values[row as usize * words + component])
        };
        let inward = if at == 0 { 1 } else { -1 };
        match (self.edges == Edges::OneSided && (at == 0 || at == len - 1), is_second) {
            (false, false) => (f(1) - f(-1)) / (2.0 * h),
            (false, true) => (f(1) - 2.0 * f(0) + f(-1)) / (h * h),
            (true, false) => inward as f64 * (-3.0 * f(0) + 4.0 * f(inward) - f(2 * inward)) / (2.0 * h),
            (true, true) => (2.0 * f(0) - 5.0 * f(inward) + 4.0 * f(2 * inward) - f(3 * inward)) / (h * h),
        }
    }
}
