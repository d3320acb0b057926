//! The trials that every operation goes through.

use std::ops::Range;

use crate::{POISON, Shape, garbage, random_word};

const FEW_ROWS: u32 = 301;

/// What one compiled graph is like.
#[derive(Clone, Copy, Debug)]
pub(super) struct Scenario {
    pub device: &'static str,
    pub capacity: u32,
    pub operands: Operands,
    pub length: Length,
    pub room: Room,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Operands {
    Offset,
    Strided,
    Chunked,
    Lazy,
    Foreign,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Length {
    Fixed,
    Resident,
    PerEncode,
}

/// The capacity of bounded lists.
#[derive(Clone, Copy, Debug)]
pub(super) enum Room {
    Enough,
    Scarce,
    None,
}

/// What one run of that graph is given.
#[derive(Clone, Copy, Debug)]
pub(super) struct Encoding {
    pub seed: u64,
    /// Before clamping.
    pub count: u32,
}

impl Scenario {
    pub fn all(most_rows: u32) -> impl Iterator<Item = Self> {
        let few = most_rows.min(FEW_ROWS);
        [
            ("fastest", few, Operands::Offset, Length::Fixed, Room::Enough),
            ("fastest", 0, Operands::Offset, Length::Fixed, Room::Enough),
            ("fastest", 1, Operands::Offset, Length::Fixed, Room::Enough),
            ("fastest", few, Operands::Offset, Length::Fixed, Room::None),
            ("fastest", most_rows, Operands::Offset, Length::Fixed, Room::Scarce),
            ("baseline", most_rows, Operands::Strided, Length::Resident, Room::Enough),
            ("cramped", most_rows, Operands::Chunked, Length::Fixed, Room::Enough),
            ("unknown width", most_rows, Operands::Lazy, Length::PerEncode, Room::Scarce),
        ]
        .into_iter()
        .map(|(device, capacity, operands, length, room)| Self {
            device,
            capacity,
            operands,
            length,
            room,
        })
    }

    pub fn foreign(most_rows: u32) -> Self {
        let (operands, length, room) = (Operands::Foreign, Length::Fixed, Room::Enough);
        Self { device: "fastest", capacity: most_rows.min(5), operands, length, room }
    }

    pub fn aliased(most_rows: u32) -> Self {
        Self { capacity: most_rows.min(FEW_ROWS), operands: Operands::Offset, ..Self::foreign(most_rows) }
    }

    /// Every kind for a few rows. Many rows are slow to check, so their scenarios share the kinds out.
    pub fn garbage_rounds(self, times: u32) -> Range<u32> {
        let share = garbage::ROUNDS / 4;
        let rounds = match (self.operands, self.room) {
            _ if self.capacity <= 1 => 0..0,
            (_, Room::None) => 0..share,
            _ if self.capacity <= FEW_ROWS => 0..garbage::ROUNDS,
            (Operands::Offset, _) => 0..share,
            (Operands::Strided, _) => share..2 * share,
            (Operands::Chunked, _) => 2 * share..3 * share,
            _ => 3 * share..garbage::ROUNDS,
        };
        times * rounds.start..times * rounds.end
    }

    pub fn is_essential(self) -> bool {
        self.capacity == 0 || self.length == Length::Resident
    }

    pub fn halved(self) -> Self {
        Self { capacity: self.capacity / 2, ..self }
    }

    /// A full run comes before a shorter one, so that whatever it leaves behind shows.
    pub fn encodings(self) -> Vec<Encoding> {
        let all = self.capacity;
        let counts = match self.length {
            Length::Fixed => vec![all, all],
            Length::Resident => vec![u32::MAX, all / 3, 0, POISON, all.min(1)],
            Length::PerEncode => vec![all, all - all / 3, 0],
        };
        let first = crate::compare::seed().wrapping_mul(1000).wrapping_add(all.into());
        (0..).zip(counts).map(|(k, count)| Encoding { seed: first.wrapping_add(k << 32), count }).collect()
    }

    /// The layout of the graph's `operand`-th operand, of `len` rows.
    pub fn shape(self, operand: u32, len: u32) -> Shape {
        match self.operands {
            Operands::Strided => Shape::strided(),
            Operands::Chunked => {
                let cut = |k| random_word(operand.into(), k) % len.saturating_add(1);
                // With the long last chunk a streaming operand passes one binding.
                let (first, second) = (cut(0) / 8, cut(1) / 8);
                Shape::chunks(&[first, first, second])
            }
            _ => Shape::offset(),
        }
    }
}
