// shop SECONDS: main calls checkout, which spends all the time in Basket::total.
use std::time::Instant;

struct Basket(u64);

impl Basket {
    #[inline(never)]
    fn total(&self) -> u64 {
        (0..self.0).fold(1, |sum: u64, i| sum.wrapping_mul(sum).wrapping_add(i))
    }
}

#[inline(never)]
fn checkout(items: u64) -> u64 {
    Basket(items).total() % 1000
}

fn main() {
    let seconds: f64 = std::env::args().nth(1).unwrap().parse().unwrap();
    let (start, mut last) = (Instant::now(), 0);
    while start.elapsed().as_secs_f64() < seconds {
        last = checkout(1_000_000 + last);
    }
    eprintln!("{}", last);
}
