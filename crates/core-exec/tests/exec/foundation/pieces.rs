//! Chunks and limits cut work into pieces, and never change its result.

use gpu_core_exec::Len;
use gpu_testkit::{Harness, Shape, assert_same, check, fastest, proptest::prelude::*, random_u32};

use super::{each_row, linking_devices, nodes};

/// One thread walks each piece, so a carry alone joins them.
const SERIAL_SUM: &str = r#"
    {{ rows("x", "u32") }} {{ rows("sums", "u32") }} {{ table("summary", "vec4u") }}
    {{ carry("running", "vec3u") }} {{ tile(1000000) }}
    @compute @workgroup_size(1) fn main() {
        var running = carry_in_running(vec3u(1000u, 0u, 0u));
        for (var row = first_row(); row < end_row(); row++) {
            running.x += load_x(row);
            store_sums(row, running.x);
        }
        running += vec3u(0u, u32(is_first_piece()), u32(is_last_piece()));
        carry_out_running(running);
        if is_last_piece() { store_summary(0u, vec4u(running, total_rows())); }
    }"#;

#[test]
fn a_carry_passes_through_every_piece_even_past_the_count() {
    let case = (0..30_000u32).prop_flat_map(|len| (Just(len), 0..=len + 9, Shape::any(len), Shape::any(len)));
    check(10, case, |(len, count, from, to)| {
        let (x, rows) = (random_u32(4, len), count.min(len));
        let mut total = 1000u32;
        let want = x[..rows as usize].iter().map(|&x| {
            total = total.wrapping_add(x);
            total
        });
        let want: Vec<_> = want.collect();
        for device in linking_devices() {
            let mut test = Harness::new(device);
            let (count, summary) = (test.resident(count), test.output::<[u32; 4]>(1, &Shape::packed()));
            let (input, sums) = (test.input(&x, &from).with_count(count), test.output::<u32>(len, &to));
            let kernel = test.kernel("sum", SERIAL_SUM).bind("x", input).bind("sums", sums);
            kernel.bind("summary", summary).dispatch().unwrap();
            let run = test.run();
            assert_same(&run.read(sums.with_count(count)), &want, device);
            assert_eq!(run.read(summary), [[total, 1, 1, rows]], "{device:?}");
        }
    });
}

#[test]
fn more_tiles_than_a_dispatch_allows_touch_each_row_once() {
    let increment = each_row(r#"{{ rows("x", "u32") }}"#, "store_x(row, load_x(row) + 1u);");
    for device in linking_devices() {
        for (len, max_groups) in [(0, 9), (1, 9), (64 * 256 + 1, 64), (70_001, u32::MAX)] {
            let mut test = Harness::new(device);
            let x = test.in_out(&vec![0u32; len], &Shape::offset());
            test.kernel("add", &*increment).bind("x", x).max_groups(max_groups).dispatch().unwrap();
            assert_same(&test.run().read(x), &vec![1; len], (device, len));
        }
    }
}

#[test]
fn transients_and_uploads_larger_than_a_buffer_are_chunked() {
    let values = random_u32(5, 150_000);
    for device in linking_devices() {
        let mut test = Harness::new(device);
        let (x, scratch) = (test.upload("x", &values).unwrap(), test.transient("copy", 150_000).unwrap());
        let copy = test.copy(x, scratch).and_then(|copy| test.export(copy)).unwrap();
        assert_same(&test.run().read(copy), &values, device);
    }
}

#[test]
fn kernels_that_share_a_grid_agree_on_their_workgroups() {
    const COUNT_TILES: &str = r#"{{ rows("x", "u32") }} {{ table("counts", "u32") }} {{ tile(10) }}
        @compute @workgroup_size(1) fn main(@builtin(workgroup_id) group: vec3u) {
            var tiles = 0u;
            for (var tile = group.x; tile < tile_count(); tile += group_count()) {
                tiles += load_x(first_row() + tile * 10u);
            }
            store_counts(first_group() + group.x, tiles);
        }"#;
    let mut test = Harness::new(fastest());
    let x = test.input(&[1u32; 56], &Shape::chunks(&[5, 5]));
    let grid = test.grid(Len::from(56), 10, 4, &[x.erase()]).unwrap();
    assert_eq!((grid.pieces(), grid.groups(), grid.most_tiles()), (2, 5, 6));
    let counts = test.output::<u32>(grid.groups(), &Shape::packed());
    test.kernel("count", COUNT_TILES).grid(&grid).bind("x", x).bind("counts", counts).dispatch().unwrap();
    assert_eq!(test.run().read(counts), [1, 2, 2, 1, 1]);
}

#[test]
fn streaming_over_chunks_copies_nothing() {
    let mut test = Harness::new(fastest());
    let (x, y) =
        (test.input(&[1u32; 9], &Shape::chunks(&[2, 2])), test.output::<u32>(9, &Shape::chunks(&[5])));
    test.copy(x, y).unwrap();
    let run = test.run();
    assert_eq!((nodes(&run.plan), run.plan.schedule().buffer_statistics().logical), (3, 0));
}

#[test]
fn a_grid_still_fits_after_a_lazy_operand_is_stored() {
    const WIDEN: &str = "fn map(x: u32) -> vec4u { return vec4u(x); }";
    let sum = each_row(
        r#"{{ rows("x", "vec4u") }} {{ rows("y", "u32") }}"#,
        "store_y(row, dot(load_x(row), vec4u(1u)));",
    );
    for device in linking_devices() {
        // On the cramped device the narrow rows fit one binding, and the wide ones do not.
        let (mut test, values) = (Harness::new(device), (0..16_000u32).collect::<Vec<_>>());
        let x = test.in_out(&values, &Shape::packed());
        let wide = test.map::<[u32; 4]>(WIDEN).bind("x", x).lazy().unwrap();
        let grid = test.grid(wide, 256, u32::MAX, &[wide.erase(), x.erase()]).unwrap();
        test.kernel("sum", &*sum).grid(&grid).bind("x", wide).bind("y", x).dispatch().unwrap();
        assert_same(&test.run().read(x), &values.iter().map(|x| 4 * x).collect::<Vec<_>>(), device);
    }
}

#[test]
fn neighbours_in_one_buffer_need_not_fit_one_binding() {
    let reverse = each_row(
        r#"{{ table("x", "u32") }} {{ list("y", "u32") }}"#,
        "store_y(len_y() - 1u - row, load_x(row));",
    );
    for device in linking_devices() {
        let mut test = Harness::new(device);
        let all = test.in_out(&(0..20_002u32).collect::<Vec<_>>(), &Shape::packed());
        let (x, y) = (test.slice(all, ..10_001).unwrap(), test.slice(all, 10_001..).unwrap());
        test.kernel("reverse", &*reverse).bind("x", x).bind("y", y).over(x).dispatch().unwrap();
        assert_same(&test.run().read(all), &(0..10_001).chain((0..10_001).rev()).collect::<Vec<_>>(), device);
    }
}
