// The tests know this file's line numbers.
mod shop {
    #[inline(always)]
    fn leaf(value: usize) {
        println!("{}", value);
    }

    #[inline(never)]
    pub fn outer(value: usize) {
        leaf(value * 3);
    }
}

fn main() {
    shop::outer(std::env::args().count());
}
