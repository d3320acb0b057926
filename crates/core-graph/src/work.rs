//! What a node costs, when it runs, and what it belongs to.

use std::{fmt, iter::Sum, ops::Add, sync::Arc};

use crate::Label;

/// An estimate of some work. A figure that nobody gave is 0, and sums saturate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cost {
    /// Dispatches, draws and copies.
    pub commands: u64,
    /// Workgroups started.
    pub workgroups: u64,
    /// Invocations, or for a kernel that loops over rows, the rows.
    pub invocations: u64,
    /// Bytes read.
    pub bytes_read: u64,
    /// Bytes written.
    pub bytes_written: u64,
}

impl Cost {
    /// Bytes read and written.
    pub fn bytes(&self) -> u64 {
        self.bytes_read.saturating_add(self.bytes_written)
    }

    /// Each figure of `self` combined with the same one of `other`.
    pub fn zip_with(self, other: Self, combine: impl Fn(u64, u64) -> u64) -> Self {
        Self {
            commands: combine(self.commands, other.commands),
            workgroups: combine(self.workgroups, other.workgroups),
            invocations: combine(self.invocations, other.invocations),
            bytes_read: combine(self.bytes_read, other.bytes_read),
            bytes_written: combine(self.bytes_written, other.bytes_written),
        }
    }
}

impl Add for Cost {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        self.zip_with(other, u64::saturating_add)
    }
}

impl Sum for Cost {
    fn sum<I: Iterator<Item = Self>>(costs: I) -> Self {
        costs.fold(Self::default(), Add::add)
    }
}

/// One use of an algorithm. Its nodes share the [`Arc`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Operation {
    /// What it computes, such as `scan`.
    pub name: Label,
    /// Which of several equivalent methods it uses.
    pub variant: Option<Label>,
    /// The size that the variant was chosen for. Without one, its nodes' invocations stand in.
    pub size: Option<u64>,
    /// The operation that it is a part of.
    pub parent: Option<Arc<Operation>>,
}

impl Operation {
    /// This operation, and then each that it is a part of.
    pub fn ancestry(self: &Arc<Self>) -> impl Iterator<Item = &Arc<Self>> {
        std::iter::successors(Some(self), |operation| operation.parent.as_ref())
    }
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)?;
        self.variant.iter().try_for_each(|variant| write!(f, " ({variant})"))
    }
}

/// Who decides a [`Condition`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Decider {
    /// The parameters of each encoding. A skipped node records nothing.
    Cpu,
    /// A value in GPU memory. A skipped node starts no workgroup.
    Gpu,
}

/// Holds when some value is above a threshold.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Condition {
    /// Its name in errors and reports.
    pub label: Label,
    /// Who decides it.
    pub decider: Decider,
    /// Stands for the value. Conditions with the same number test the same value.
    pub value: u32,
    /// The threshold: 0 for a flag.
    pub above: u32,
}

impl Condition {
    /// Whether it must hold when all of `known` do.
    pub fn follows_from(&self, known: &[Self]) -> bool {
        known.iter().any(|other| other.value == self.value && other.above >= self.above)
    }
}

/// How much of a result is there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Completeness {
    /// Usable, and later nodes add to it.
    Partial,
    /// Final.
    Complete,
}

/// Says that a result can be shown once its node has run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mark {
    /// The result's id.
    pub result: Label,
    /// How much of it is there.
    pub completeness: Completeness,
}
