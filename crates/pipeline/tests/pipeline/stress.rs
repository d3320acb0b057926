//! Random edits, failures and slow sinks, against a model of what each frame must give.

use std::collections::VecDeque;

use gpu_testkit::{check, proptest::prelude::any, random_word};

use super::*;

const STREAMS: u32 = 3;

/// The stages between the input and the sink, as the model sees them.
#[derive(Clone, Copy, Debug)]
enum Link {
    /// Adds this on the GPU.
    Add(u32),
    /// On the CPU, with the stage's own salt: fails, panics or emits nothing for some frames.
    Flaky(u32),
}

#[derive(Debug, PartialEq)]
enum Outcome {
    Value(u32),
    Nothing,
    Failed,
}

fn mood(salt: u32, frame: FrameId) -> u32 {
    random_word(frame.number * 8 + u64::from(frame.stream), salt) % 24
}

impl Link {
    fn stage(self, name: &str) -> Stage {
        let salt = match self {
            Self::Add(k) => return add(name, k),
            Self::Flaky(salt) => salt,
        };
        let flaky = gate(name, move |call| match mood(salt, call.frame()) {
            0 => Err("unlucky".into()),
            // This is a panic that prints nothing.
            1 => std::panic::resume_unwind(Box::new("very unlucky")),
            mood => {
                std::thread::sleep(Duration::from_micros(u64::from(mood % 3) * 200));
                Ok(mood != 2)
            }
        });
        flaky.concurrency(if salt.is_multiple_of(2) { Concurrency::AsyncSafe } else { Concurrency::Ordered })
    }
}

fn predict(links: &[(String, Link)], frame: FrameId, mut x: u32) -> Outcome {
    for (_, link) in links {
        match *link {
            Link::Add(k) => x = x.wrapping_add(k),
            Link::Flaky(salt) if mood(salt, frame) < 2 => return Outcome::Failed,
            Link::Flaky(salt) if mood(salt, frame) == 2 => return Outcome::Nothing,
            Link::Flaky(_) => {}
        }
    }
    Outcome::Value(x)
}

fn rewire(blueprint: &mut Blueprint, links: &[(String, Link)]) -> Result<()> {
    let names: Vec<_> =
        ["x"].into_iter().chain(links.iter().map(|(name, _)| &**name)).chain(["sink"]).collect();
    names.windows(2).try_for_each(|pair| blueprint.connect(pair[0], pair[1]))
}

#[test]
fn no_frame_is_lost_repeated_or_reordered() {
    check(6, any::<u64>(), |seed| {
        let mut draws = 0..;
        let mut random = |below: u32| random_word(seed, draws.next().unwrap()) % below;
        let seen = Arc::new(Mutex::new(Vec::new()));
        let log = seen.clone();
        let sink = gate("sink", move |call| {
            std::thread::sleep(Duration::from_micros(if mood(0, call.frame()) < 3 { 2000 } else { 0 }));
            log.lock().unwrap().push(call.frame());
            Ok(true)
        });
        let executor: Arc<dyn Executor> =
            if random(3) == 0 { Arc::new(Inline) } else { Arc::new(Workers::new(3).unwrap()) };
        let (frames_in_flight, queue) = (1 + random(4) as usize, random(3) as usize);
        let mut pipeline = open_with(
            line(Port::tensor(), [sink]),
            Settings { executor, frames_in_flight, queue, ..Settings::default() },
        );

        let (mut links, mut reached) = (Vec::<(String, Link)>::new(), Vec::new());
        let mut due: Vec<_> = (0..STREAMS).map(|_| VecDeque::new()).collect();
        let settle = |due: &mut [VecDeque<_>], output: Output| {
            let outcome = match output.tensor("y") {
                Ok(tensor) => Outcome::Value(tensor.elements::<u32>().unwrap()[3]),
                Err(Error::Absent { .. }) => Outcome::Nothing,
                Err(Error::Stage { .. } | Error::Panic { .. }) => Outcome::Failed,
                Err(error) => panic!("{error}"),
            };
            assert_eq!(Some((output.frame(), outcome)), due[output.frame().stream as usize].pop_front());
        };
        for step in 0..300 {
            let (place, link) = (
                random(links.len() as u32 + 1) as usize,
                [Link::Add, Link::Flaky][random(2) as usize](random(1000)),
            );
            let mut edited = links.clone();
            match (random(30), edited.get_mut(place)) {
                (0 | 1, _) if links.len() < 5 => {
                    edited.insert(place, (format!("s{step}"), link));
                    pipeline
                        .edit(|blueprint| {
                            blueprint.add(link.stage(&edited[place].0)).and(rewire(blueprint, &edited))
                        })
                        .unwrap();
                }
                (2, Some(_)) => {
                    let (name, _) = edited.remove(place);
                    pipeline
                        .edit(|blueprint| blueprint.remove(&name).and(rewire(blueprint, &edited)))
                        .unwrap();
                }
                (3, Some((name, old))) => {
                    *old = link;
                    pipeline.edit(|blueprint| blueprint.replace(link.stage(name))).unwrap();
                }
                (4, Some(_)) => {
                    edited.swap(0, place);
                    pipeline.edit(|blueprint| rewire(blueprint, &edited)).unwrap();
                }
                (5, Some((name, _))) => {
                    assert!(pipeline.edit(|blueprint| blueprint.connect("sink", &**name)).is_err())
                }
                (6 | 7, Some((name, Link::Add(k)))) => {
                    *k = step;
                    pipeline.set(&format!("{name}.k"), step).unwrap();
                }
                (8..=10, _) => pipeline.try_receive().into_iter().for_each(|output| settle(&mut due, output)),
                _ => {
                    let (x, stream) = ([random(u32::MAX); 4], random(STREAMS));
                    let frame = loop {
                        match pipeline.send(&words(&x).stream(stream)) {
                            Err(Error::Full { .. }) => settle(&mut due, pipeline.receive().unwrap()),
                            sent => break sent.unwrap(),
                        }
                    };
                    let outcome = predict(&links, frame, x[0]);
                    reached.extend(matches!(outcome, Outcome::Value(_)).then_some(frame));
                    due[stream as usize].push_back((frame, outcome));
                    assert!(due[stream as usize].len() <= frames_in_flight + queue);
                }
            }
            links = edited;
        }
        pipeline.finish().into_iter().for_each(|output| settle(&mut due, output));
        assert!(due.iter().all(VecDeque::is_empty));
        // The sink is ordered, so it saw each stream's frames once and in order.
        let mut seen = seen.lock().unwrap().clone();
        seen.sort_by_key(|frame| frame.stream);
        reached.sort_by_key(|frame| frame.stream);
        assert_eq!(seen, reached);
        let statistics = pipeline.statistics();
        assert_eq!((statistics.received, statistics.dropped), (statistics.sent, 0));
    });
}
