//! Plain CPU versions of the operations.

use std::{collections::HashMap, hash::Hash};

use gpu_primitives_table::LzDescriptor;
use gpu_testkit::random_word;

/// For each group, `step` folded over the values of its rows.
pub fn group<T: Copy, R: Clone>(
    keys: &[u32],
    values: &[T],
    groups: u32,
    empty: R,
    step: impl Fn(R, T) -> R,
) -> Vec<R> {
    let mut results = vec![empty; groups as usize];
    for (&key, &value) in keys.iter().zip(values) {
        if let Some(result) = results.get_mut(key as usize) {
            *result = step(result.clone(), value);
        }
    }
    results
}

/// The rows of each key, in order. `None` is a null.
pub fn rows_by_key<K: Copy + Eq + Hash>(keys: &[Option<K>]) -> HashMap<K, Vec<u32>> {
    let mut rows = HashMap::<_, Vec<_>>::new();
    for (row, key) in (0..).zip(keys) {
        key.inspect(|&key| rows.entry(key).or_default().push(row));
    }
    rows
}

/// For each left key, the lowest right row that has it.
pub fn first_rows<K: Copy + Eq + Hash>(right: &[Option<K>], left: &[Option<K>]) -> Vec<Option<u32>> {
    let rows = rows_by_key(right);
    left.iter().map(|key| Some(rows.get(key.as_ref()?)?[0])).collect()
}

/// Each of `ranges` is a source offset, a length and an output offset.
pub fn gather_bytes(source: &[u8], ranges: &[[u32; 3]], capacity: u32) -> Vec<u8> {
    let mut output = vec![0; capacity as usize];
    for &[from, length, to] in ranges {
        let bytes = source.iter().skip(from as usize).take(length as usize);
        output.iter_mut().skip(to as usize).zip(bytes).for_each(|(to, from)| *to = *from);
    }
    output
}

/// The output of ascending descriptors, and whether a byte of it was malformed.
pub fn decompress(input: &[u8], descriptors: &[LzDescriptor], output_bytes: u32) -> (Vec<u8>, bool) {
    let (mut output, mut good) = (vec![0; output_bytes as usize], 0);
    for span in descriptors {
        for k in 0..span.length.min(output_bytes.saturating_sub(span.output_offset)) {
            let at = span.output_offset + k;
            let byte = match span.distance {
                0 => {
                    input.get(span.literal_offset as usize + k.checked_rem(span.period).unwrap_or(k) as usize)
                }
                distance => (distance <= span.output_offset).then(|| &output[(at - distance) as usize]),
            };
            good += u32::from(byte.is_some());
            output[at as usize] = byte.copied().unwrap_or(0);
        }
    }
    (output, good < output_bytes)
}

/// `len` bytes of words from a small vocabulary, which LZ4 packs to about half.
pub fn text(seed: u64, len: u32) -> Vec<u8> {
    let words = (0..).flat_map(|position| {
        let random = random_word(seed, position);
        let word = (random >> 20) >> (random % 8);
        (0..3 + word % 9).map(move |k| b'a' + (random_word(word.into(), k) % 26) as u8).chain([b' '])
    });
    words.take(len as usize).collect()
}
