// Keeps a compiler from holding values in registers between a kernel's phases.
//
// Unrolled phases repeat index arithmetic, such as `thread + 512`. NVIDIA's compiler computes each
// once and keeps it, which doubles a kernel's registers and halves the workgroups that run at once.
// Nothing here changes a result.
//
// Use:      include it after `lib/thread.wgsl`, and call `start_forgetting(workgroup_id)` first.
// Needs:    a one-dimensional dispatch.
var<private> hidden_zero: u32;

fn start_forgetting(group: vec3u) {
    hidden_zero = group.y;
}

// `value`, though no compiler can tell.
fn hidden(value: u32) -> u32 {
    return value * (hidden_zero + 1u);
}

// Later code derives its indices from `thread` afresh, and `finished` is computed by now and not later.
fn forget(finished: u32) {
    thread = hidden(thread) + finished * hidden_zero;
}

// 1. If all lanes add the same to an atomic, NVIDIA's compiler first tests whether they share its address.
fn varying_one() -> u32 {
    return 1u + thread * hidden_zero;
}
