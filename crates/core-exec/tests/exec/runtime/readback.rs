use std::{
    pin::{Pin, pin},
    task::{self, Poll, Waker},
};

use gpu_core_exec::{Context, Graph, Overrides, ReadbackRing, Ticket};
use gpu_testkit::fastest;

use super::{dry, encoder, message};

/// A ticket for a copy of `value`, whose encoder is submitted or else dropped.
fn request(gpu: &Context, ring: &ReadbackRing, value: u32, is_submitted: bool) -> Ticket {
    let (mut ticket, mut encoder) = (ring.try_acquire().unwrap().expect("a slot is free"), encoder(gpu));
    ticket.copy(&mut encoder, &gpu.upload("value", &[0, value]).unwrap(), 4..8).unwrap();
    let commands = encoder.finish();
    if is_submitted {
        gpu.queue().submit([commands]);
    }
    ticket
}

fn poll<F: Future>(future: Pin<&mut F>) -> Poll<F::Output> {
    future.poll(&mut task::Context::from_waker(Waker::noop()))
}

#[test]
fn each_ticket_has_its_own_frame_and_every_slot_comes_back() {
    let (gpu, ring) = (fastest(), ReadbackRing::with_slots(fastest(), "ring", 16, 2).unwrap());
    let (first, second) = (request(gpu, &ring, 1, true), request(gpu, &ring, 2, true));
    assert!(ring.try_acquire().unwrap().is_none());
    drop(first);
    drop(pollster::block_on(ring.acquire()).unwrap());
    let unsubmitted = request(gpu, &ring, 3, false);
    assert_eq!(
        message(unsubmitted.read()),
        "cannot read back `ring`: its encoder was dropped without being submitted"
    );
    let fourth = request(gpu, &ring, 4, true);
    let mut value = [0u32];
    pollster::block_on(fourth.read_async()).unwrap().copy_to(&mut value).unwrap();
    assert_eq!((second.read().unwrap().to_vec(), value), (2u32.to_le_bytes().to_vec(), [4]));
    assert!([ring.try_acquire(), ring.try_acquire()].into_iter().all(|ticket| ticket.unwrap().is_some()));
}

#[test]
fn a_slot_is_held_by_its_pending_copy_and_by_its_lent_bytes() {
    let gpu = dry();
    let (ring, source) =
        (ReadbackRing::with_slots(&gpu, "ring", 4, 1).unwrap(), gpu.upload("source", &[1u32]).unwrap());
    let (mut ticket, mut unsubmitted) = (ring.try_acquire().unwrap().unwrap(), encoder(&gpu));
    ticket.copy(&mut unsubmitted, &source, 0..4).unwrap();
    assert!(!ticket.is_ready());
    drop(ticket);
    assert!(ring.try_acquire().unwrap().is_none());
    gpu.queue().submit([unsubmitted.finish()]);
    let mapped = request(&gpu, &ring, 7, true).read().unwrap();
    assert!(ring.try_acquire().unwrap().is_none());
    assert!(mapped.rows::<u64>().is_err() && mapped.copy_to(&mut [0u32; 2]).is_err());
    drop(mapped);
    assert!(ring.try_acquire().unwrap().is_some());
}

#[test]
fn waiters_are_served_in_order_and_fail_when_the_ring_closes() {
    let gpu = dry();
    let ring = ReadbackRing::with_slots(&gpu, "ring", 4, 2).unwrap();
    let (in_flight, unused) = (request(&gpu, &ring, 5, true), ring.try_acquire().unwrap());
    let (impatient, mut first, mut second) = (ring.acquire(), pin!(ring.acquire()), pin!(ring.acquire()));
    drop((impatient, unused));
    assert!(poll(second.as_mut()).is_pending() && ring.try_acquire().unwrap().is_none());
    let served = poll(first.as_mut());
    assert!(matches!(served, Poll::Ready(Ok(_))) && poll(second.as_mut()).is_pending());
    ring.close();
    assert!(matches!(poll(second), Poll::Ready(Err(_))) && ring.try_acquire().is_err());
    assert_eq!(in_flight.read().unwrap().rows::<u32>().unwrap(), [5]);
}

#[test]
fn a_read_on_another_thread_wakes_when_its_encoder_is_submitted() {
    let (gpu, ring) = (fastest(), ReadbackRing::new(fastest(), "ring", 4).unwrap());
    let (mut ticket, mut encoder) = (ring.try_acquire().unwrap().unwrap(), encoder(gpu));
    ticket.copy(&mut encoder, &gpu.upload("value", &[9u32]).unwrap(), 0..4).unwrap();
    let mut read = Box::pin(ticket.read_async());
    assert!(poll(read.as_mut()).is_pending());
    let reader = std::thread::spawn(|| pollster::block_on(read).unwrap().rows::<u32>().unwrap()[0]);
    gpu.queue().submit([encoder.finish()]);
    assert_eq!(reader.join().unwrap(), 9);
}

#[test]
fn misuse_records_nothing_and_the_ticket_still_works() {
    let gpu = dry();
    assert!(
        [(0, 1), (6, 1), (4, 0), (4, 1 << 20), (1 << 40, 1)]
            .iter()
            .all(|&(size, slots)| ReadbackRing::with_slots(&gpu, "ring", size, slots).is_err())
    );
    let (ring, source) =
        (ReadbackRing::new(&gpu, "ring", 8).unwrap(), gpu.upload("source", &[1u32, 2, 3]).unwrap());
    assert!(message(ring.try_acquire().unwrap().unwrap().read()).contains("never encoded"));
    let (mut ticket, mut encoder) = (ring.try_acquire().unwrap().unwrap(), encoder(&gpu));
    for (start, end) in [(2, 6), (0, 6), (0, 12), (8, 16), (8, 4)] {
        assert!(ticket.copy(&mut encoder, &source, start..end).is_err());
    }
    let own = ticket.buffer().clone();
    assert!(message(ticket.copy(&mut encoder, &own, 0..4)).contains("COPY_SRC"));
    ticket.copy(&mut encoder, &source, 12..12).unwrap();
    assert!(message(ticket.copy(&mut encoder, &source, 0..4)).contains("already encoded"));
    gpu.queue().submit([encoder.finish()]);
    assert!(ticket.read().unwrap().is_empty());
}

#[test]
fn a_lost_device_fails_its_reads_and_frees_their_slots() {
    let gpu = Context::request_blocking().unwrap();
    let (ring, source) =
        (ReadbackRing::with_slots(&gpu, "ring", 4, 2).unwrap(), gpu.upload("source", &[1u32]).unwrap());
    let submitted = request(&gpu, &ring, 1, true);
    let (mut late, mut encoder) = (ring.try_acquire().unwrap().unwrap(), encoder(&gpu));
    late.copy(&mut encoder, &source, 0..4).unwrap();
    let commands = encoder.finish();
    gpu.device().destroy();
    drop(gpu.catching("submit", || gpu.queue().submit([commands])));
    assert!(message(pollster::block_on(late.read_async())).contains("lost"));
    // This copy may have finished first.
    assert!(submitted.read().map_or(true, |bytes| *bytes == [1, 0, 0, 0]));
    assert!([ring.try_acquire(), ring.try_acquire()].into_iter().all(|ticket| ticket.unwrap().is_some()));
}

#[test]
fn frames_that_transfer_into_lent_buffers_make_no_objects_after_the_first_round() {
    let gpu = fastest();
    let mut graph = Graph::<u32>::new(gpu, "test");
    let (frame, staging) =
        (graph.uniform("frame", |frame| *frame), graph.input::<u32>("staging", 2).unwrap());
    let rows = graph.constant(frame, 2).unwrap();
    graph.transfer(rows, staging).unwrap();
    let (mut plan, ring) = (graph.compile().unwrap(), ReadbackRing::new(gpu, "ring", 8).unwrap());
    for round in 0..20 {
        let frames = [0, 1, 2].map(|k| {
            let (frame, mut ticket, mut encoder) =
                (3 * round + k, ring.try_acquire().unwrap().unwrap(), encoder(gpu));
            plan.encode_with(&mut encoder, &frame, &Overrides::new().buffer(staging, ticket.buffer()))
                .unwrap();
            assert_eq!(plan.encoding().has_new_bindings, round == 0);
            ticket.mark_encoded(&encoder, 8).unwrap();
            gpu.queue().submit([encoder.finish()]);
            (frame, ticket)
        });
        frames.into_iter().for_each(|(frame, ticket)| {
            assert_eq!(ticket.read().unwrap().rows::<u32>().unwrap(), [frame; 2])
        });
    }
}

#[test]
fn the_panic_that_wgpu_raises_for_a_lost_driver_fails_the_reads_instead() {
    let gpu = dry();
    let (ring, source) =
        (ReadbackRing::new(&gpu, "ring", 4).unwrap(), gpu.upload("source", &[1u32]).unwrap());
    let (mut ticket, mut never_done) = (ring.try_acquire().unwrap().unwrap(), encoder(&gpu));
    ticket.copy(&mut never_done, &source, 0..4).unwrap();
    // No driver fails on request, so a callback stands in for it.
    let (other, cause) = (ring.try_acquire().unwrap().unwrap(), "the device is lost".to_owned());
    other
        .buffer()
        .map_async(gpu_core_exec::wgpu::MapMode::Read, .., move |_| panic!("Error in Device::poll: {cause}"));
    assert_eq!(
        message(pollster::block_on(ticket.read_async())),
        "cannot read back `ring`: the device is lost"
    );
}
