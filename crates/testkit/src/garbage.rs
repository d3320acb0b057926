//! Malformed data, for whatever reads counts, offsets, ids or descriptors from the GPU.

use std::ops::Range;

use crate::{
    Run,
    compare::{FailureNote, seed},
    guarded::Guarded,
    random_word,
};

#[derive(Clone, Copy, Debug)]
enum Kind {
    /// From the whole range.
    Words,
    /// Mostly valid as indices, and so disorderly as offsets and full of cycles as links.
    Small,
    Ones,
    Descending,
    /// As offsets, every other range covers everything.
    Overlapping,
    /// As links, one long cycle.
    Cycle,
    /// Numbers at which sums wrap, NaNs, infinities and subnormals.
    Extremes,
    /// Valid data with a few wrong words, which gets past checks that reject the other kinds early.
    Damaged,
    Intact,
}

const KINDS: [Kind; 8] = {
    use Kind::*;
    [Small, Words, Overlapping, Damaged, Extremes, Cycle, Ones, Descending]
};

/// Each kind in all operands, and as many mixtures.
pub(crate) const ROUNDS: u32 = 2 * KINDS.len() as u32;

const EXTREMES: [u32; 12] = [
    0,
    1,
    1 << 30,
    i32::MAX as u32,
    1 << 31,
    u32::MAX - 3,
    u32::MAX - 1,
    u32::MAX,
    f32::MAX.to_bits(),
    f32::MIN.to_bits(),
    f32::INFINITY.to_bits(),
    f32::NEG_INFINITY.to_bits(),
];

impl Kind {
    fn of(round: u32, random: u32) -> Self {
        match (round % 2, random % 3) {
            (0, _) => KINDS[round as usize / 2 % KINDS.len()],
            (_, 0) => Self::Intact,
            _ => KINDS[random as usize / 3 % KINDS.len()],
        }
    }

    /// `valid`, made into garbage whose indices are for a table of `rows`.
    fn spoil(self, valid: &[u32], rows: u32, seed: u64) -> Vec<u32> {
        let word = |(place, &valid): (u32, &u32)| {
            let random = random_word(seed, place);
            let (small, extreme) =
                ((random >> 8) % (rows + 2), EXTREMES[(random >> 8) as usize % EXTREMES.len()]);
            match self {
                Self::Words => random,
                Self::Small => small,
                Self::Ones => u32::MAX,
                Self::Descending => rows.wrapping_sub(place),
                Self::Overlapping => place % 2 * rows,
                Self::Cycle => (place + 1) % rows.max(1),
                Self::Extremes => extreme,
                Self::Damaged if random.is_multiple_of(32) => small,
                Self::Damaged if random % 32 == 1 => extreme,
                Self::Damaged | Self::Intact => valid,
            }
        };
        (0..).zip(valid).map(word).collect()
    }
}

/// How many times the usual rounds `GPU_TEST_GARBAGE` asks for.
pub(crate) fn times(default: u32) -> u32 {
    std::env::var("GPU_TEST_GARBAGE")
        .map_or(default, |times| times.parse().expect("GPU_TEST_GARBAGE must be a number"))
}

impl<P> Run<P> {
    /// Runs the graph with garbage in every operand of its [`Harness`](crate::Harness), checks that only
    /// outputs changed, and puts the operands back. Run [`again`](Self::again) to see that it recovers.
    ///
    /// The garbage is seeded: random words, small indices, all ones, offsets that descend or overlap,
    /// cycles, NaNs, and valid data with a few wrong words, both alone and mixed.
    /// `GPU_TEST_GARBAGE=10` gives ten times the rounds, and `GPU_TEST_SEED` others.
    ///
    /// lavapipe ends every loop after 65,535 steps, so only a real GPU shows a hang.
    ///
    /// ```
    /// use gpu_testkit::{Harness, Shape, fastest};
    ///
    /// let mut test = Harness::new(fastest());
    /// let (names, ids) = (test.input(&[7u32, 8], &Shape::offset()), test.input(&[1u32, 0], &Shape::offset()));
    /// let output = test.output::<u32>(2, &Shape::offset());
    /// let look_up = r#"{{ table("names", "u32") }} fn map(id: u32) -> u32 { return load_names(id); }"#;
    /// test.map(look_up).bind("names", names).bind("id", ids).store_in(output).unwrap();
    /// assert_eq!(test.compile().feed_garbage(&()).again(&()).read(output), [8, 7]);
    /// ```
    #[track_caller]
    pub fn feed_garbage(&mut self, parameters: &P) -> &mut Self {
        self.feed_rounds(parameters, 0..times(1) * ROUNDS);
        self
    }

    #[track_caller]
    pub(crate) fn feed_rounds(&mut self, parameters: &P, rounds: Range<u32>) {
        let context = self.plan.context().clone();
        let valid: Vec<_> = self.guarded.iter().map(Guarded::written).collect();
        let sizes: Vec<_> = self.guarded.iter().map(Guarded::len).collect();
        for round in rounds {
            let mut kinds = Vec::new();
            for ((operand, guarded), valid) in (0..).zip(&mut self.guarded).zip(&valid) {
                let seed = seed() ^ (u64::from(round) << 32) ^ (operand << 16);
                let kind = Kind::of(round, random_word(!seed, 0));
                let rows = sizes[random_word(!seed, 1) as usize % sizes.len()];
                guarded.write(&context, &kind.spoil(valid, rows, seed));
                kinds.push(kind);
            }
            let _note = FailureNote(|| format!("the operands held garbage: round {round}, {kinds:?}"));
            self.again(parameters);
        }
        self.guarded.iter_mut().zip(&valid).for_each(|(guarded, valid)| guarded.write(&context, valid));
    }
}
