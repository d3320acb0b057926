//! Inputs on which other GPU libraries have failed. The tests of single operations hold the rest.

use gpu_primitives::{
    Graph, Histogram, INVALID, Result, Scan, SegmentedSort, Segments, Shader, Sort, TextureInfo, wgpu,
};
use gpu_primitives_table::{HashIndex, HashJoin};
use gpu_testkit::{Harness, Shape, assert_same, devices, fastest};

use super::{Comparisons, device, formula};

/// Past the square of a tile, the tiles' totals no longer fit one tile.
#[test]
fn a_scan_of_ones_on_default_limits_counts_from_no_rows_to_a_tile_of_tiles() -> Result<()> {
    for len in [0, 1, 255, 256, 257, 256 * 256 + 1, 4096 * 4096 + 1] {
        let (mut test, mut rows) = (Harness::new(device("baseline")), Comparisons::default());
        let one = test.literal(1u32);
        let (ones, numbers) = (test.constant(one, len)?, test.row_numbers(len)?);
        let scanned = test.add(Scan::sum(ones))?;
        let total = test.output::<u32>(1, &Shape::offset());
        test.copy(scanned.total.row(), total)?;
        rows.expect(&mut test, "the prefixes", scanned.rows, numbers)?;
        let mut run = test.compile();
        run.plan.submit(&())?;
        rows.assert(&run.plan, 1, len);
        assert_eq!(run.read(total), [len]);
    }
    Ok(())
}

/// The `cramped` device puts every other operation through a limit of 3.
#[test]
fn one_tile_more_than_a_dispatch_holds_is_added_to_once() -> Result<()> {
    const LEN: u32 = 65_535 * 256 + 1;
    const ADD_ONE: &str = r#"{{ rows("x", "u32") }}
        fn each_row(row: u32) { store_x(row, load_x(row) + 1u); }
        {% include "lib/each_row.wgsl" %}"#;
    let gpu = device("baseline");
    let (mut graph, mut rows) = (Graph::<()>::new(gpu, "wide"), Comparisons::default());
    let (x, one) = (graph.persistent::<u32>("x", LEN)?, graph.literal(1u32));
    graph.kernel("add", ADD_ONE).bind("x", x).dispatch()?;
    let ones = graph.constant(one, LEN)?;
    rows.expect(&mut graph, "the sums", x, ones)?;
    let mut plan = graph.compile()?;
    plan.submit(&())?;
    rows.assert(&plan, 1, gpu);
    Ok(())
}

#[test]
fn a_histogram_keeps_nothing_from_its_scratch_or_its_last_frame() -> Result<()> {
    for gpu in devices() {
        let (mut graph, buffer) = (Graph::<()>::new(gpu, "frames"), gpu.zeroed::<u32>("values", 3)?);
        let values = graph.import("values", &buffer)?;
        let counts = graph.add(Histogram::indices(values, 3))?;
        let output = graph.upload("counts", &[u32::MAX; 3])?;
        graph.copy(counts, output)?;
        let mut plan = graph.compile()?;
        assert!(!plan.scratch_buffers().is_empty());
        for scratch in plan.scratch_buffers() {
            gpu.queue().write_buffer(&scratch, 0, &vec![0xFF; scratch.size() as usize]);
        }
        for (values, want) in [([0u32, 0, 1], [2, 1, 0]), ([2, 2, 2], [0, 0, 3])] {
            gpu.queue().write_buffer(&buffer, 0, bytemuck::cast_slice(&values));
            plan.submit(&())?;
            assert_eq!(plan.read(output)?, want, "{gpu:?}");
        }
    }
    Ok(())
}

#[test]
fn two_encodings_in_one_submission_each_add_their_own_parameter() -> Result<()> {
    for gpu in devices() {
        let mut graph = Graph::<u32>::new(gpu, "add k");
        let (x, k) = (graph.upload("x", &[0u32])?, graph.uniform("k", |k| *k));
        formula(&mut graph, "x + y").bind("x", x).bind("y", k).store_in(x)?;
        let (mut plan, mut encoder) =
            (graph.compile()?, gpu.device().create_command_encoder(&Default::default()));
        plan.encode(&mut encoder, &1)?;
        plan.encode(&mut encoder, &10)?;
        gpu.queue().submit([encoder.finish()]);
        assert_eq!(plan.read(x)?, [11], "{gpu:?}");
    }
    Ok(())
}

/// The key that `table/hash.wgsl` gives this hash.
fn key_with_hash(hash: u32) -> u32 {
    let x = (hash ^ (hash >> 16)).wrapping_mul(0x7ED1_B41D);
    let x = (x ^ (x >> 13) ^ (x >> 26)).wrapping_mul(0xA5CB_9243);
    x ^ (x >> 16) ^ 0x9E37_79B9
}

#[test]
fn no_key_and_no_hash_is_reserved() -> Result<()> {
    let hashes = [0, u32::MAX, u32::MAX - 1];
    let [a, b, c] = hashes.map(key_with_hash);
    let mut test = Harness::new(fastest());
    let awkward = test.input(&[a, b, c], &Shape::offset());
    let hashed =
        test.map::<u32>(Shader::bundled("table/hash.wgsl")).entry("hash_of").bind("key", awkward).store()?;
    let hashed = test.export(hashed)?;
    assert_eq!(test.run().read(hashed), hashes, "`key_with_hash` must invert the table's hash");

    let cases: [(&[u32], &[u32], &[u32]); 3] = [
        (&[0, u32::MAX, 5], &[u32::MAX, 0, 6], &[1, 0, INVALID]),
        (&[0, u32::MAX, 5, a, b, c], &[u32::MAX, 0, 6, c, b, a], &[1, 0, INVALID, 5, 4, 3]),
        (&[0, u32::MAX, 5], &[a, b, c], &[INVALID; 3]),
    ];
    for (build, probe, want) in cases {
        let mut test = Harness::new(fastest());
        let (build, probe) = (test.input(build, &Shape::offset()), test.input(probe, &Shape::offset()));
        let table = test.add(HashIndex::new(build))?;
        let joined = test.add(HashJoin::inner(table, probe))?;
        let (left, right) = (test.export(joined.left)?, test.export(joined.right)?);
        let run = test.run();
        let pairs: (Vec<_>, Vec<_>) =
            (0..).zip(want.iter().copied()).filter(|&(_, row)| row != INVALID).unzip();
        assert_eq!((run.read(left), run.read(right)), pairs);
    }
    Ok(())
}

/// The lengths pass each change of method, from one thread to partitioning.
#[test]
fn nans_and_zeros_follow_the_total_order_in_segments_of_every_size() -> Result<()> {
    let pattern = [0, 0xFFC0_0000, 1 << 31, 0xFF80_0000, 0x7FC0_0000, 0x3F80_0000].map(f32::from_bits);
    let offsets = [0u32, 6, 66, 1266, 31_266];
    let keys: Vec<_> = pattern.into_iter().cycle().take(31_266).collect();
    let mut want: Vec<_> = (0..31_266u32).collect();
    for ends in offsets.windows(2) {
        want[ends[0] as usize..ends[1] as usize]
            .sort_by(|&a, &b| keys[a as usize].total_cmp(&keys[b as usize]));
    }
    assert_eq!(want[..6], [1, 3, 2, 0, 5, 4]);
    let mut test = Harness::new(fastest());
    let (input, offsets) = (test.input(&keys, &Shape::offset()), test.input(&offsets, &Shape::offset()));
    let (sorted, rows) = (test.output(31_266, &Shape::offset()), test.output(31_266, &Shape::offset()));
    let sort = Sort::indices(input).output_keys(sorted).output_values(rows);
    test.add(SegmentedSort::new(sort, Segments::Offsets(offsets)))?;
    let run = test.run();
    assert_same(&run.read(rows), &want, "the order");
    assert_same(
        &run.read(sorted),
        &want.iter().map(|&row| keys[row as usize]).collect::<Vec<_>>(),
        "the keys",
    );
    Ok(())
}

#[test]
fn images_come_back_tight_from_textures_of_any_width() -> Result<()> {
    const COPY: &str = "
        @group(0) @binding(0) var source: texture_2d<f32>;
        @group(0) @binding(1) var copy: texture_storage_2d<rgba8unorm, write>;
        @compute @workgroup_size(1)
        fn main(@builtin(workgroup_id) at: vec3u) { textureStore(copy, at.xy, textureLoad(source, at.xy, 0)); }";
    let gpu = fastest();
    for (width, size_bytes) in [(1, 12), (64, 768), (65, 780)] {
        let pixels: Vec<_> =
            (0..3).flat_map(|y| (0..width as u8).flat_map(move |x| [x, y, 7, 255])).collect();
        let info = TextureInfo::new_2d(width, 3, wgpu::TextureFormat::Rgba8Unorm);
        let usage = wgpu::TextureUsages::TEXTURE_BINDING | wgpu::TextureUsages::COPY_DST;
        let source = gpu.device().create_texture(&info.descriptor("source", usage));
        let layout = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(4 * width), ..Default::default() };
        gpu.queue().write_texture(source.as_image_copy(), &pixels, layout, source.size());
        let mut test = Harness::new(gpu);
        let (source, copy) = (test.import_texture("source", &source)?, test.transient_texture("copy", info)?);
        test.kernel("copy", COPY)
            .bind("source", source)
            .bind("copy", copy)
            .workgroups(width, 3, 1)
            .dispatch()?;
        test.export_texture(copy)?;
        let back = gpu.read_texture(&test.run().plan.texture(copy)?)?;
        assert_eq!((back.len(), back), (size_bytes, pixels));
    }
    Ok(())
}

/// NVIDIA's driver 580 can skip one, by luck of its register allocation, so no run shows that a kernel is safe.
#[test]
fn no_shader_calls_a_subgroup_reduction() {
    for (name, text) in gpu_shaders::FILES {
        for operator in ["Add", "Min", "Max", "And", "Or", "Xor"] {
            assert!(!text.contains(&format!("subgroup{operator}(")), "{name} calls subgroup{operator}");
        }
    }
}
