//! Default WebGPU limits at the sizes where operations change their method.
//!
//! Each operation takes all its options, with every operand and every count in a buffer of its own, which
//! needs the most bindings. The device validates and runs nothing, so the sizes cost nothing.

use gpu_primitives::*;
use gpu_primitives_field::*;
use gpu_primitives_scene::*;
use gpu_primitives_table::{
    ByteRangeGather, Bytes, GroupAggregation, HashIndex, HashIndexQuery, HashJoin, LzBatchDecompress,
    LzDecompress, SegmentOffsets, SegmentedLayout,
};

struct Operands {
    graph: Graph,
    len: u32,
    count: Param<u32>,
    refusals: Vec<String>,
}

impl Operands {
    fn fixed<T: Row>(&mut self, len: u32) -> Rows<T> {
        self.graph.input("operand", len).unwrap()
    }

    fn whole<T: Row>(&mut self) -> Rows<T> {
        self.fixed(self.len)
    }

    fn value<T: Row>(&mut self) -> Param<T> {
        self.fixed(1).first()
    }

    /// Columns share one count.
    fn column<T: Row>(&mut self) -> Rows<T> {
        self.whole().with_count(self.count)
    }

    /// A table has its own.
    fn table<T: Row>(&mut self) -> Rows<T> {
        self.whole().with_count(self.value())
    }

    /// A large random-access operand may be refused for its size, and nothing else may.
    fn add<C: Contributor>(&mut self, make: impl FnOnce(&mut Self) -> C) -> Option<C::Output> {
        let operation = make(self);
        let outcome = self.graph.add(operation);
        match &outcome {
            Err(Error::Limit { unit, .. }) if self.len > 1 << 20 && *unit != "storage buffers" => {}
            Err(error) => self.refusals.push(format!("at {} rows: {error}", self.len)),
            Ok(_) => {}
        }
        outcome.ok()
    }
}

#[track_caller]
fn fits(declare: fn(&mut Operands) -> Option<()>) {
    let (mut capabilities, mut refusals) = (Capabilities::baseline(), Vec::new());
    let whole = gpu_testkit::noop(&capabilities);
    // Work that is cut into pieces also binds what one passes to the next.
    capabilities.limits.max_storage_buffer_binding_size = 4 << 20;
    let cut = gpu_testkit::noop(&capabilities);
    let lens = [1 << 10, 1 << 14, 1 << 17, 1 << 20, 1 << 21, 1 << 23];
    for (gpu, len) in lens.map(|len| (&whole, len)).into_iter().chain([(&cut, 1 << 21)]) {
        let mut graph = Graph::<()>::new(gpu, "limits");
        let count = graph.input("count", 1).unwrap().first();
        let mut own = Operands { graph, len, count, refusals };
        declare(&mut own);
        refusals = own.refusals;
    }
    assert!(refusals.is_empty(), "{}", refusals.join("\n"));
}

#[test]
fn selections_fit_default_limits() {
    fits(|own| {
        own.add(|o| Scan::sum(o.column::<u32>()).segments(o.column()).output(o.whole()));
        own.add(|o| Scan::sum(o.column::<f32>()).output(o.whole()));
        own.add(|o| ScanU64::new(o.column(), o.column()).output(o.whole(), o.whole()));
        own.add(|o| Reduction::argmin(o.column::<f32>()).mask(o.column()).output(o.fixed(1)));
        own.add(|o| Mask::and([(); 9].map(|()| o.column())).output(o.whole()));
        own.add(|o| FlagOffsets::new(o.column()).output(o.whole()));
        own.add(|o| Compaction::new(o.column::<u32>(), o.column()).append_to(o.table()));
        own.add(|o| Compaction::new(o.column::<[u32; 3]>(), o.column()).output(o.whole()));
        own.add(|o| Gather::new(o.table::<u32>(), o.column()).output(o.whole())).map(drop)
    });
}

#[test]
fn aggregates_fit_default_limits() {
    fits(|own| {
        for bins in [100, 100_000] {
            own.add(|o| {
                Histogram::new(o.column::<f32>(), bins, o.value()).mask(o.column()).output(o.fixed(bins))
            });
            own.add(|o| {
                let histogram = Histogram::with_resident_edges(o.column::<f32>(), o.fixed(bins + 1));
                histogram.mask(o.column()).output(o.fixed(bins))
            });
            own.add(|o| {
                let (mean, least) = (Statistic::mean(o.column::<f32>()), Statistic::min(o.column::<i32>()));
                let sum = Statistic::wide_sum(o.column::<u32>()).output(o.fixed(bins));
                let statistics = (mean.output(o.fixed(bins)), least.output(o.fixed(bins)), sum);
                GroupAggregation::new(o.column(), bins, statistics).mask(o.column())
            });
        }
        own.add(|o| Expand::new(o.column(), o.len).output(o.whole()));
        own.add(|o| RunLengthEncode::new(o.column::<u32>()).output(o.whole(), o.whole(), o.whole()));
        own.add(|o| SegmentedReduction::sum(o.column::<f32>(), o.table()).output(o.whole()));
        let search = |o: &mut Operands| {
            let search = GallopingSearch::<f32>::new(o.table(), o.column()).order(o.table());
            search.output(o.whole()).accumulate_errors(o.fixed(1))
        };
        own.add(search);
        own.add(|o| search(o).segments(o.fixed(100).with_count(o.value()), o.len)).map(drop)
    });
}

#[test]
fn sorts_fit_default_limits() {
    fn pairs<K: SortKey, V: Row>(o: &mut Operands) -> Sort<K, V> {
        Sort::pairs(o.column(), o.column()).output_keys(o.whole()).output_values(o.whole())
    }
    fits(|own| {
        own.add(pairs::<u32, u32>);
        own.add(pairs::<u64, [u32; 2]>);
        own.add(|o| Sort::<u32>::keys(o.column()).output_keys(o.whole()));
        own.add(|o| SegmentedSort::new(pairs::<u32, u32>(o), Segments::Offsets(o.table())));
        own.add(|o| SegmentedSort::new(pairs::<u64, u32>(o), Segments::Offsets(o.table()))).map(drop)
    });
}

#[test]
fn trees_fit_default_limits() {
    fn tree(o: &mut Operands, topology: BvhTopology) -> BvhTree<3> {
        let (nodes, ids, shape, required) = (o.fixed(2 * o.len - 1), o.whole(), o.whole(), o.value());
        BvhTree { nodes, ids, shape, required, topology }
    }
    fits(|own| {
        for topology in [BvhTopology::Spatial, BvhTopology::SourceOrder] {
            own.add(|o| Bvh::new(o.column(), o.column()).ids(o.column()).output(tree(o, topology)));
            own.add(|o| BvhRefit::new(tree(o, topology), o.column(), o.column()));
            own.add(|o| {
                let forest = SegmentedBvh::<3>::new(
                    o.column(),
                    o.column(),
                    BvhSegment::packed([o.len / 2; 2], topology),
                );
                forest.topology(topology).ids(o.column()).output(o.fixed(2 * o.len), o.whole(), o.fixed(2))
            });
        }
        let tree = tree(own, BvhTopology::Spatial);
        own.add(|o| {
            BvhQuery::segments(tree, o.column(), o.column(), o.column()).output(o.whole()).mask(o.whole())
        });
        own.add(|o| BvhRaycast::new(tree, o.column(), o.column()).within(o.column()).output(o.whole()));
        own.add(|o| BvhNearest::new(tree, o.column(), 2).within(o.column()).output(o.fixed(2 * o.len)))
            .map(drop)
    });
}

#[test]
fn table_operations_fit_default_limits() {
    fits(|own| {
        let bytes = |o: &mut Operands| Bytes::new(o.whole(), 4 * o.len);
        own.add(|o| {
            ByteRangeGather::new(bytes(o), o.column(), o.column(), o.column(), 4 * o.len).output(o.whole())
        });
        own.add(|o| {
            LzDecompress::new(bytes(o), o.fixed(1000).with_count(o.value()), 4 * o.len).output(o.whole())
        });
        own.add(|o| {
            let jobs = o.fixed(1000).with_count(o.value());
            LzBatchDecompress::new(o.whole(), jobs, o.len, 4 * o.len).output(o.whole())
        });
        let offsets = own.fixed(own.len + 1);
        own.add(|o| SegmentOffsets::new(o.column(), o.column(), o.column()).output(o.whole(), offsets));
        own.add(|o| {
            SegmentedLayout::new(o.column(), o.column(), o.column()).output(
                o.whole(),
                o.whole(),
                o.whole(),
                offsets,
            )
        });

        let count = own.value();
        let [values, validity] = [(); 2].map(|()| own.whole().with_count(count));
        let table = own
            .add(|o| HashIndex::<u64>::new(o.whole().with_count(count)).values(values).validity(validity))?;
        own.add(|o| {
            HashIndexQuery::new(table, o.column())
                .validity(o.column())
                .statistics()
                .output(o.whole(), o.whole())
        });
        let join = |o: &mut Operands| {
            let join = HashJoin::left_outer(table, o.column()).validity(o.column()).left_ids(o.column());
            join.statistics().output(o.whole(), o.whole())
        };
        own.add(join);
        own.add(|o| join(o).all_matches()).map(drop)
    });
}

#[test]
fn field_operations_fit_default_limits() {
    fits(|own| {
        let size = [32, own.len / 32];
        own.add(|o| Fft2d::new(o.whole(), size).output(o.whole()));
        // These have large prime factors. Longer ones bind no more, and their chirps take seconds to compute.
        let len = own.len.min(1 << 17) - 3;
        own.add(|o| Fft1d::new(o.fixed(len), len).output(o.fixed(len)));
        for strategy in [Strategy::Direct, Strategy::Fft] {
            own.add(|o| {
                let convolution =
                    Convolution::new(o.whole(), size, o.fixed(25), [5, 5]).boundary(Boundary::Wrap);
                convolution.strategy(strategy).output(o.whole())
            });
        }
        own.add(|o| FiniteDifference2d::laplacian(o.whole(), size).edges(Edges::Periodic).output(o.whole()));
        own.add(|o| Transpose::<u32>::new(o.whole(), size).output(o.whole())).map(drop)
    });
}

#[test]
fn grids_and_hierarchies_fit_default_limits() {
    fits(|own| {
        let (grid, cells) = (SpatialGrid::<3>::with_bounds([16, 16, own.len / 256], own.value()), own.len);
        own.add(|o| GridBinning::new(o.column(), grid).mask(o.column()).output(o.whole()));
        own.add(|o| {
            GridAggregation::new(o.column(), grid, Statistic::mean(o.column::<f32>())).mask(o.column())
        });
        own.add(|o| {
            GridIndex::new(o.column(), grid)
                .ids(o.column())
                .output(o.whole())
                .output_offsets(o.fixed(cells + 1))
        });
        let (offsets, ids, required) = (own.fixed(cells + 1), own.whole(), own.value());
        let index = GridCells::new(&mut own.graph, grid, offsets, ids).unwrap();
        own.add(|o| GridIndexQuery::balls(index, o.column(), o.column()).output(o.whole()).mask(o.whole()));
        own.add(|o| {
            let [low, high] = [(); 2].map(|()| o.fixed(9).with_count(o.count));
            GridIndexQuery::boxes(index, low, high).max_strips(1000).output(o.whole()).mask(o.whole())
        });
        let is_incomplete = own.value();
        let candidates = List::new(&mut own.graph, ids, required, Some(is_incomplete)).unwrap();
        own.add(|o| {
            PointSpatialFilter::<3>::in_box(o.column(), o.value(), o.value())
                .candidates(candidates)
                .output(o.whole())
        });

        own.add(|o| {
            HierarchyLayout::with_offsets(o.table(), o.column(), offsets).output(o.whole(), o.whole())
        });
        own.add(|o| {
            AncestorProjection::new(o.column(), o.column()).tag(o.value()).max_depth(1000).output(o.whole())
        });
        own.add(|o| {
            let [along, against] = [(); 2].map(|()| Adjacency::new(o.fixed(cells + 1), o.table()));
            let traversal = GraphTraversal::new(along, o.column()).direction(Direction::Both(against));
            traversal.max_depth(100).depth(o.value()).output(o.whole()).output_hops(o.whole())
        })
        .map(drop)
    });
}

#[test]
fn scene_selections_fit_default_limits() {
    fits(|own| {
        own.add(|o| {
            let visible = VisibilityWorkflow::new(o.column(), &[]);
            let visible = (0..8).fold(visible, |visible, _| visible.and(o.column(), &[]));
            visible.ids(o.column()).output(o.whole()).output_mask(o.whole())
        });
        own.add(|o| {
            TextSelection::new(o.column(), o.table())
                .output(o.whole())
                .records::<[u32; 2]>(o.column(), o.whole())
        });
        let ranges = Ranges { firsts: own.whole(), lengths: own.whole(), active: own.table() };
        let few = Ranges { active: own.fixed(100).with_count(own.value()), ..ranges };
        for ranges in [ranges, few] {
            own.add(|o| IndexedRangeCompaction::new(o.table(), ranges).output(o.whole()));
        }
        own.add(|o| {
            let partitions = [
                Partition::new(o.whole(), o.whole(), o.len / 2),
                Partition::with_bits(o.whole(), o.whole(), o.len),
            ];
            PartitionedIndexedRangeCompaction::new(partitions, ranges)
        });
        for chunks in [10, 1000] {
            let routes = Routes { words: own.table(), stride_words: 2, first_word: 0, count: 2 };
            let ends: Vec<_> = (1..=chunks).collect();
            own.add(|o| ChunkedIndexedScatter::new(o.column(), routes, &ends).output(o.fixed(2 * o.len)));
        }
        own.add(|o| {
            VirtualGeometrySelection::new(o.whole(), &[0, 1, o.len / 8, o.len], o.value()).output(o.whole())
        });

        let (records, state) = (own.fixed(own.len.min(1 << 21)), own.value());
        let scene = SceneRows::new(&mut own.graph, Rows::with_count(records, own.count), state).unwrap();
        let records = own.whole::<Draw>();
        let commands = Commands { words: own.graph.field(records, 0).unwrap(), records };
        let group = ResourceGroup { id: 0, first_command: 0, command_count: own.len, geometry: Some(1) };
        own.add(|_| SceneResourceGroups::new(scene, commands, &[group])).map(drop)
    });
}
