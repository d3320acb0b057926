//! Views and chunks, against their words listed one by one.

use gpu_core_graph::{Chunks, Format, Graph, Storage, View};

use super::words;

fn words_of(view: View) -> Vec<u64> {
    let starts = (0..view.len).map(|row| (view.offset_bytes + u64::from(row * view.stride_bytes)) / 4);
    starts.flat_map(|start| start..start + u64::from(view.format.words())).collect()
}

/// Every view of up to three rows of up to two words, near the start of one buffer.
fn small_views() -> Vec<View> {
    let whole = words(&mut Graph::new(), "all", Storage::Imported, 64);
    let view = |choice: u32| {
        let format = Format::opaque(4 + 4 * (choice % 2));
        let (stride_bytes, len) = (format.size_bytes + 4 * (choice / 2 % 3), choice / 6 % 4);
        View { format, stride_bytes, len, offset_bytes: 4 * u64::from(choice / 24), ..whole }
    };
    (0..24 * 7).map(view).collect()
}

#[test]
fn overlap_is_never_missed_and_is_exact_for_equal_strides() {
    let views = small_views();
    for (a, b) in views.iter().flat_map(|a| views.iter().map(move |b| (a, b))) {
        let shares = words_of(*a).iter().any(|word| words_of(*b).contains(word));
        let is_exact = a.stride_bytes == b.stride_bytes;
        assert!(a.overlaps(b) == shares || (!shares && !is_exact), "{a:?} and {b:?}");
    }
}

#[test]
fn a_slice_of_chunks_is_that_slice_of_their_rows() {
    let views = small_views().into_iter().filter(|view| view.format.words() == 1).step_by(5).take(9);
    let chunks = Chunks::new(views).unwrap();
    let all: Vec<_> = chunks.views().flat_map(words_of).collect();
    assert!(chunks.views().any(|view| view.len == 0) && chunks.len() as usize == all.len());
    for (start, end) in (0..=chunks.len()).flat_map(|end| (0..=end).map(move |start| (start, end))) {
        let got: Vec<_> = chunks.slice(start..end).flat_map(words_of).collect();
        assert_eq!(got, all[start as usize..end as usize]);
    }
}

#[test]
fn chunks_need_one_format_and_countable_rows() {
    let view = words(&mut Graph::new(), "long", Storage::Imported, u32::MAX);
    assert_eq!(Chunks::new([view, view.slice(0..1)]), None);
    assert_eq!(Chunks::new([view.slice(0..1), View { format: Format::opaque(4), len: 1, ..view }]), None);
}
