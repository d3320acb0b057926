//! Trials in which an output shares its memory with another operand.

use gpu_core_exec::{Builder, Layout, Result, Row, Rows};

use super::{Trial, scenario::Scenario};
use crate::{Device, POISON, Run, Shape, compare::FailureNote};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Input,
    Output,
    InOut,
}

/// What a trial asked for.
#[derive(Clone, Copy)]
pub(super) struct Operand {
    pub role: Role,
    /// Its last buffer in the harness.
    pub buffer: usize,
    pub later_operations: u32,
}

/// Two operands, by their numbers. `under` starts their memory, and `output` comes `shift_words` later.
#[derive(Clone, Copy, Debug)]
struct Pair {
    output: usize,
    under: usize,
    shift_words: usize,
}

/// A pair and its memory.
#[derive(Clone, Copy)]
pub(super) struct Overlay(Pair, Rows<u32>);

impl Overlay {
    /// The rows of operand `number`, if it is one of the pair.
    pub fn view<T: Row>(self, graph: &mut Builder, number: usize, len: u32) -> Option<Rows<T>> {
        let Self(Pair { output, under, shift_words }, memory) = self;
        let layout = Layout::new(len).offset(if number == output { 4 * shift_words as u64 } else { 0 });
        [output, under].contains(&number).then(|| graph.view(memory, layout).unwrap())
    }
}

#[track_caller]
pub(super) fn check(device: &Device, scenario: Scenario, describe: &impl Fn(&mut Trial) -> Result<()>) {
    let start = || Trial::new(device, scenario, scenario.encodings()[0]);
    let mut apart = start();
    describe(&mut apart).unwrap_or_else(|error| panic!("{error}"));
    let operands = apart.operands.clone();
    let words: Vec<_> = operands.iter().map(|own| apart.harness.guarded[own.buffer].written()).collect();
    // Most pairs are refused, so this is seldom run.
    let results = std::cell::LazyCell::new(|| {
        let mut results = Vec::new();
        apart.run(&mut None, |run| {
            results.extend(operands.iter().map(|own| run.guarded[own.buffer].read(device)));
        });
        results
    });

    for pair in pairs(&operands, &words) {
        let _note = FailureNote(|| format!("the trial's operands, counted from 0, overlapped: {pair:?}"));
        let mut memory = words[pair.under].clone();
        memory.resize(memory.len().max(pair.shift_words + words[pair.output].len()), POISON);
        let mut trial = start();
        let buffer = trial.harness.guarded.len();
        trial.overlay = Some(Overlay(pair, trial.harness.in_out(&memory, &Shape::offset())));
        if describe(&mut trial).is_err() {
            continue;
        }
        // The trial expects poison in the output's spare words, which hold the input here.
        let poison_spare_words = |run: &mut Run<u32>| {
            let mut now = run.guarded[buffer].read(device);
            for (place, &result) in (pair.shift_words..).zip(&results[pair.output]) {
                if result == POISON && now[place] == memory[place] {
                    now[place] = POISON;
                }
            }
            run.guarded[buffer].write(device, &now);
        };
        trial.run(&mut None, poison_spare_words);
    }
}

fn pairs(operands: &[Operand], words: &[Vec<u32>]) -> Vec<Pair> {
    // An earlier operation may spoil an input that it is done with, but which a later one reads.
    let is_last_output =
        |own: usize| operands[own].role == Role::Output && operands[own].later_operations <= 1;
    let mut pairs = Vec::new();
    for output in (0..operands.len()).filter(|&own| is_last_output(own) && !words[own].is_empty()) {
        let can_be_under =
            |own: usize| operands[own].role == Role::Input || (own < output && is_last_output(own));
        for under in (0..operands.len()).filter(|&own| can_be_under(own)) {
            pairs.extend((0..words[under].len().min(2)).map(|shift_words| Pair {
                output,
                under,
                shift_words,
            }));
        }
    }
    pairs
}
