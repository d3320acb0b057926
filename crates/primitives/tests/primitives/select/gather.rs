//! Gather.

use gpu_primitives::{Error, Gather, INVALID};
use gpu_testkit::{Harness, Shape, fastest, rules};

use super::{dry_test, reference};

#[test]
fn it_follows_the_rules_with_repeated_and_stray_indices() {
    rules::check(|trial| {
        let rows = trial.capacity() % 1000;
        let source: Vec<_> = trial.random(rows).into_iter().map(|random| [random, !random, 7]).collect();
        let (indices, picks) =
            trial.column(|random| if random % 9 == 0 { random } else { random % (rows + 2) });
        let (table, output) = (trial.table(&source), trial.output(trial.capacity()));
        trial.add(Gather::new(table, indices).fill([1, 2, 3]).output(output))?;
        trial.expect_in(output, reference::gather(&source, &picks, [1, 2, 3]));
        Ok(())
    });
}

#[test]
fn a_lazy_gather_heeds_the_count_of_its_source_and_may_replace_it() {
    let mut test = Harness::new(fastest());
    let (source, count) = (test.in_out(&[10u32, 11, 12, 13], &Shape::offset()), test.resident(3u32));
    let indices = test.input(&[2, 3, INVALID, 0], &Shape::packed());
    let gathered = test.add(Gather::new(source.with_count(count), indices).lazy()).unwrap();
    test.copy(gathered, source).unwrap();
    assert_eq!(test.run().read(source), [12, 0, 0, 10]);
}

#[test]
fn mistakes_are_refused() {
    let mut test = dry_test();
    let [source, indices] = [3, 2].map(|len| test.in_out(&vec![0u32; len], &Shape::packed()));
    let vast = test.input_of("vast", source.format(), 33_554_433).and_then(|rows| test.cast::<u32, _>(rows));
    assert!(matches!(test.add(Gather::new(source, indices).output(source)), Err(Error::Graph(_))));
    assert!(matches!(
        test.add(Gather::new(indices, source).output(indices)),
        Err(Error::LengthMismatch { .. })
    ));
    assert!(matches!(
        test.add(Gather::new(vast.unwrap(), indices)),
        Err(Error::Limit { limit: 134_217_728, .. })
    ));
}
