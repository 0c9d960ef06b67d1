// Counts words in threads, and catches a panic.
use std::collections::BTreeMap;
use std::{panic, thread};

fn count(seed: u64) -> BTreeMap<String, usize> {
    let mut counts = BTreeMap::new();
    for i in 0..2000u64 {
        *counts.entry(format!("{:x}", i * seed % 97)).or_insert(0) += 1;
    }
    counts
}

fn main() {
    let workers: Vec<_> = (1..4).map(|seed| thread::spawn(move || count(seed))).collect();
    for worker in workers {
        println!("{:?} {:e}", worker.join().unwrap(), 1e300_f64);
    }
    let outcome = panic::catch_unwind(|| count(1)["none"]);
    println!("{}", outcome.is_err());
}
