//! Cyclic convolution by FFT, for Bluestein's method and for large kernels.

use gpu_primitives::{Builder, Kernel, Result, Rows};

use super::{
    Complex, check_fits,
    factors::{USUAL_RADIX, factorize},
    most_values,
    pass::{MIN_LINES, Pass, longest, room, strided_lens},
};

/// The best length of the pass that goes both ways, where there are others. On an H100, 3,000,017 values
/// took 6% more time with 6144, and the same with 8192 or with two more passes.
const MIDDLE_LEN: u32 = 4096;

/// The values that a workgroup takes in the first and last of several passes, whose accesses may be narrow and
/// misaligned. On an H100, 2048 took up to 10% more time for the convolution of a field.
const END_VALUES: u32 = 4096;

/// Defines ENDS for a pass of `field/cyclic.wgsl`, and binds what that file declares.
pub(crate) type Ends<'a> = &'a dyn Fn(Kernel) -> Kernel;

/// Convolutions of signals of one smooth length.
pub(crate) struct Cyclic {
    /// The passes of the way there. The last also starts the way back.
    lens: Vec<u32>,
    stride: u32,
    signals: u32,
}

#[derive(Clone, Copy)]
enum Way {
    There,
    /// With this response.
    Both(Rows<Complex>),
    Back,
}

impl Cyclic {
    /// For `signals` of `len` values that lie `stride` apart. Those of several passes must fit a binding.
    pub fn new(graph: &Builder, operand: &str, len: u64, stride: u32, signals: u64) -> Result<Self> {
        let values = len.saturating_mul(signals);
        // One pass over two strided lines beats three over more.
        let is_quick = len <= longest(graph, stride.min(2)).into();
        let lens = if is_quick || (len <= room(graph).into() && values > most_values(graph)) {
            vec![len as u32]
        } else {
            check_fits(graph, operand, values)?;
            split(graph, len as u32, stride)
        };
        Ok(Self { lens, stride, signals: signals as u32 })
    }

    /// The expected picoseconds for each value of contiguous signals, or `None` if they do not fit the device.
    pub fn cost(graph: &Builder, len: u64, signals: u64) -> Option<f64> {
        // Fitted to the `convolve_fft_*` benchmarks on an H100.
        if len <= room(graph).into() {
            let each = (6.9 * (len as f64 / 2048.0).powf(0.38)).max(5.3);
            return Some(if len.is_power_of_two() { each } else { 1.2 * each });
        }
        let outer = len as f64 / f64::from(MIDDLE_LEN.min(room(graph)));
        (len.saturating_mul(signals) <= most_values(graph))
            .then(|| 21.5 + 2.0 * (outer / 64.0).log2().max(0.0))
    }

    /// The frequency at each place of a response.
    pub fn order(&self) -> Vec<u32> {
        frequencies(&self.lens)
    }

    /// The spectrum of the first signal of `ends`, in the [order](Self::order) of a response.
    pub fn response(&self, graph: &mut Builder, ends: Ends) -> Result<Rows<Complex>> {
        let one = Self { lens: self.lens.clone(), stride: 1, signals: 1 };
        let values = graph.transient("response", self.len())?;
        (0..self.lens.len())
            .try_for_each(|level| one.pass(graph, level, Way::There, Some(values), 1.0, ends))?;
        Ok(values)
    }

    /// Convolves the signals of `ends` with the one whose spectrum is `response`, and scales the results.
    pub fn convolve(
        &self,
        graph: &mut Builder,
        response: Rows<Complex>,
        scale: f32,
        ends: Ends,
    ) -> Result<()> {
        let last = self.lens.len() - 1;
        let values = (last > 0).then(|| graph.transient("spectra", self.len() * self.signals)).transpose()?;
        let scale = (f64::from(scale) / f64::from(self.len())) as f32;
        let (there, back) =
            ((0..last).map(|level| (level, Way::There)), (0..last).map(|level| (level, Way::Back)));
        let mut passes = there.chain([(last, Way::Both(response))]).chain(back.rev());
        passes.try_for_each(|(level, way)| self.pass(graph, level, way, values, scale, ends))
    }

    fn len(&self) -> u32 {
        self.lens.iter().product()
    }

    fn pass(
        &self,
        graph: &mut Builder,
        level: usize,
        way: Way,
        values: Option<Rows<Complex>>,
        scale: f32,
        ends: Ends,
    ) -> Result<()> {
        let (earlier, len) = (&self.lens[..level], self.lens[level]);
        let done: u32 = earlier.iter().product();
        let rest = self.len() / done / len;
        let frequencies =
            (level > 0).then(|| graph.upload("frequencies", &frequencies(earlier))).transpose()?;
        let (name, response) = match way {
            Way::There => ("there", None),
            Way::Both(response) => ("both", Some(response)),
            Way::Back => ("back", None),
        };
        let fewest_lines = match level {
            _ if rest * self.stride == 1 => 1,
            0 if rest > 1 => (END_VALUES / len).clamp(MIN_LINES, 32),
            _ => MIN_LINES,
        };
        let lines = self.signals * done * rest;
        let pass = Pass { len, done, lines, fewest_lines, returns: response.is_some() };
        pass.add(graph, "field/cyclic.wgsl", |kernel| {
            let kernel = if level == 0 { ends(kernel) } else { kernel };
            (if values.is_some() { kernel.bind("values", values) } else { kernel })
                .define("WAY", name)
                .define("REST", rest)
                .define("IS_STRIDED", self.stride > 1)
                .bind("frequencies", frequencies)
                .bind("response", response)
                .bind("stride", self.stride)
                .bind("scale", scale)
        })
    }
}

/// The fewest passes for a `len` that one cannot take. Only the last can have contiguous lines.
fn split(graph: &Builder, len: u32, stride: u32) -> Vec<u32> {
    if stride > 1 {
        return strided_lens(graph, len).into_iter().rev().collect();
    }
    let stages = |&len: &u32| factorize(len, USUAL_RADIX, |_| 0).len();
    let middles = (2..=room(graph)).filter(|&middle| len.is_multiple_of(middle));
    let ways = middles.map(|middle| ([strided_lens(graph, len / middle), vec![middle]].concat(), middle));
    let rank = |(lens, middle): &(Vec<u32>, u32)| {
        (
            lens.len(),
            *middle > MIDDLE_LEN,
            lens.iter().map(stages).sum::<usize>(),
            middle.abs_diff(MIDDLE_LEN),
        )
    };
    ways.min_by_key(rank).map_or(vec![len], |(lens, _)| lens)
}

/// The frequency that passes of these `lens` leave at each place: its digits in reverse.
fn frequencies(lens: &[u32]) -> Vec<u32> {
    lens.iter().fold(vec![0], |earlier, &len| {
        let done = earlier.len() as u32;
        earlier.iter().flat_map(|&low| (0..len).map(move |digit| low + digit * done)).collect()
    })
}
