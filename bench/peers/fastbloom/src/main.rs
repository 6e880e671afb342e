//! One turn of the filter suite for fastbloom, with foldhash as in its own benchmarks.
//! The method is described in ../../../filter.go.
//!
//!     fastbloom-peer KEYS SAMPLE

use std::hint::black_box;
use std::time::Instant;

const CHUNK_KEYS: usize = 1000;
/// Keys from this number on are never added.
const ABSENT: usize = 1 << 40;

type Filter = fastbloom::BloomFilter<foldhash::fast::RandomState>;

struct Chunk {
    keys: Vec<String>,
    answers: Vec<bool>,
}

impl Chunk {
    /// Makes the keys from number `first` on: each is SplitMix64 of its number, in hex.
    fn generate(&mut self, first: usize) {
        for (i, key) in self.keys.iter_mut().enumerate() {
            let mut x = ((first + i) as u64).wrapping_mul(0x9e3779b97f4a7c15);
            x = (x ^ x >> 30).wrapping_mul(0xbf58476d1ce4e5b9);
            x = (x ^ x >> 27).wrapping_mul(0x94d049bb133111eb);
            x ^= x >> 31;
            let text: [u8; 16] =
                std::array::from_fn(|digit| b"0123456789abcdef"[(x >> (60 - 4 * digit) & 15) as usize]);
            key.clear();
            key.push_str(std::str::from_utf8(&text).unwrap());
        }
    }

    /// Adds a chunk of keys, and returns the nanoseconds that it took.
    fn add(&mut self, filter: &mut Filter, first: usize) -> f64 {
        self.generate(first);
        let start = Instant::now();
        filter.insert_all(black_box(&self.keys));
        black_box(filter);
        start.elapsed().as_nanos() as f64
    }

    /// Looks a chunk of keys up, and returns the nanoseconds that it took.
    fn has(&mut self, filter: &Filter, first: usize) -> f64 {
        self.generate(first);
        let start = Instant::now();
        for (answer, key) in self.answers.iter_mut().zip(black_box(&self.keys)) {
            *answer = filter.contains(key);
        }
        black_box(&self.answers);
        start.elapsed().as_nanos() as f64
    }

    fn positives(&self) -> usize {
        self.answers.iter().filter(|&&maybe| maybe).count()
    }
}

fn main() {
    let argument = |i| -> usize {
        let parsed = std::env::args().nth(i).and_then(|arg| arg.parse().ok());
        parsed.expect("usage: fastbloom-peer KEYS SAMPLE")
    };
    let (n, sample) = (argument(1), argument(2));
    let window = sample.min(n / 2) / CHUNK_KEYS * CHUNK_KEYS;
    let mut chunk = Chunk { keys: vec![String::new(); CHUNK_KEYS], answers: vec![false; CHUNK_KEYS] };
    let (mut add, mut lookup, mut done, mut positives, mut bits) = (0.0, 0.0, 0, 0, 0);
    while done < sample {
        let mut filter: Filter =
            fastbloom::BloomFilter::with_false_pos(0.01).hasher(Default::default()).expected_items(n);
        bits = filter.num_bits();

        let first = (n - 2 * window) / 2 / CHUNK_KEYS * CHUNK_KEYS;
        for i in (0..n).step_by(CHUNK_KEYS) {
            let spent = chunk.add(&mut filter, i);
            if (first..first + 2 * window).contains(&i) {
                add += spent;
            }
        }
        for i in (2 * done..2 * (done + window)).step_by(CHUNK_KEYS) {
            lookup += chunk.has(&filter, ABSENT + i);
            positives += chunk.positives();
        }
        chunk.has(&filter, first);
        assert_eq!(chunk.positives(), CHUNK_KEYS, "a key that was added is absent");
        done += window;
    }
    // Its batch add is a loop over the single one, and it has no batch lookup.
    let timed = (2 * done) as f64;
    let (add, lookup, rate) = (add / timed, lookup / timed, 100.0 * positives as f64 / timed);
    let bits = bits as f64 / n as f64;
    println!(
        r#"{{"batch add": {add}, "single add": {add}, "batch lookup": {lookup}, "single lookup": {lookup}, "bits a key": {bits}, "rate": {rate}}}"#
    );
}
