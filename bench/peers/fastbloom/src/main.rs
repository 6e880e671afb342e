//! One turn of the filter suite for fastbloom, with foldhash as in its own benchmarks.
//! The method is described in ../../../filter.go.
//!
//!     fastbloom-peer RATE KEYS FILLINGS BATCHES FILE...

use foldhash::fast::FixedState;
use std::collections::BTreeMap;
use std::fs::File;
use std::hash::Hash;
use std::hint::black_box;
use std::io::Read;
use std::time::Instant;

const CHUNK_KEYS: usize = 1000;
/// Up to this many untimed keys are really added; more are simulated.
const PATIENCE: usize = 5_000_000;

type Filter = fastbloom::BloomFilter<FixedState>;

/// SplitMix64.
fn random(state: &mut u64) -> u64 {
    *state = state.wrapping_add(0x9e3779b97f4a7c15);
    let x = (*state ^ *state >> 30).wrapping_mul(0xbf58476d1ce4e5b9);
    let x = (x ^ x >> 27).wrapping_mul(0x94d049bb133111eb);
    x ^ x >> 31
}

/// Adds so many random keys, or sets as many random bits, as setRandomBits in ../../golang does.
fn load(filter: &mut Filter, keys: usize, state: &mut u64) {
    if keys <= PATIENCE {
        for _ in 0..keys {
            filter.insert(&random(state));
        }
        return;
    }
    let hashes = filter.num_hashes();
    let digits = (fastbloom::expected_density(hashes, filter.num_bits(), keys) * 4096.0).round() as u32;
    let mut more = || (0..12).fold(0, |word, i| if digits >> i & 1 == 1 { word | random(state) } else { word & random(state) });
    let words = filter.as_slice().iter().map(|word| word | more()).collect();
    *filter = fastbloom::BloomFilter::from_vec(words).hasher(FixedState::default()).hashes(hashes);
}

/// Adds the keys or looks them up. It gives the nanoseconds, and how many keys are then present.
fn clock<K: Hash>(filter: &mut Filter, add: bool, keys: &[K]) -> (f64, usize) {
    let mut answers = [false; CHUNK_KEYS];
    let mut has = |filter: &Filter| {
        for (answer, key) in answers.iter_mut().zip(black_box(keys)) {
            *answer = filter.contains(key);
        }
        black_box(&answers);
    };
    let start = Instant::now();
    if add {
        filter.insert_all(black_box(keys));
        black_box(&filter);
    } else {
        has(filter);
    }
    let spent = start.elapsed().as_nanos() as f64;
    if add {
        has(filter);
    }
    (spent, answers.iter().filter(|&&maybe| maybe).count())
}

/// Reads the next batch, and clocks it.
fn batch(filter: &mut Filter, add: bool, shape: &str, mut file: &File) -> (f64, usize) {
    let mut lengths = [0u8; CHUNK_KEYS];
    file.read_exact(&mut lengths).unwrap();
    let mut text = vec![0; lengths.iter().map(|&n| n as usize).sum()];
    file.read_exact(&mut text).unwrap();
    if shape == "integer" {
        let keys: Vec<u64> = text.chunks(8).map(|key| u64::from_le_bytes(key.try_into().unwrap())).collect();
        return clock(filter, add, &keys);
    }
    let (mut rest, mut keys) = (std::str::from_utf8(&text).unwrap(), Vec::with_capacity(CHUNK_KEYS));
    for n in lengths {
        keys.push(&rest[..n as usize]);
        rest = &rest[n as usize..];
    }
    clock(filter, add, &keys)
}

fn main() {
    let args: Vec<String> = std::env::args().collect();
    assert!(args.len() >= 6, "usage: fastbloom-peer RATE KEYS FILLINGS BATCHES FILE...");
    let rate: f64 = args[1].parse().unwrap();
    let [n, fillings, batches] = [2, 3, 4].map(|i| args[i].parse::<usize>().unwrap());
    let files: Vec<_> = args[5..].iter().map(|path| (path.rsplit('/').next().unwrap(), File::open(path).unwrap())).collect();
    let (untimed, timed) = (n / 2 - files.len() * batches * CHUNK_KEYS, (2 * fillings * batches * CHUNK_KEYS) as f64);
    let (mut figures, mut state) = (BTreeMap::<String, f64>::new(), 0);
    for _ in 0..fillings {
        let mut filter: Filter = fastbloom::BloomFilter::with_false_pos(rate).hasher(FixedState::default()).expected_items(n);
        for (add, operation) in [(true, "add"), (false, "lookup")] {
            load(&mut filter, untimed, &mut state);
            // Its batch add is a loop over the single one, and it has no batch lookup.
            for (shape, file) in files.iter().cycle().take(2 * batches * files.len()) {
                let (spent, present) = batch(&mut filter, add, shape, file);
                let mut count = |column: &str, value: f64| *figures.entry(format!("{shape}/{column}")).or_default() += value / timed;
                count(&format!("batch {operation}"), spent);
                count(&format!("single {operation}"), spent);
                if add {
                    assert_eq!(present, CHUNK_KEYS, "a key that was added is absent");
                } else {
                    count("rate", 100.0 * present as f64);
                }
                figures.insert(format!("{shape}/bits a key"), filter.num_bits() as f64 / n as f64);
            }
        }
    }
    println!("{figures:?}"); // which is JSON
}
