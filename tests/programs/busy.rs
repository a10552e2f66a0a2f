// Spins below a known chain of calls.
static mut SINK: u64 = 0;

#[inline(never)]
fn spin() {
    for i in 0..300_000_000 {
        unsafe { std::ptr::write_volatile(std::ptr::addr_of_mut!(SINK), i) };
    }
}

#[inline(never)]
fn outer() {
    spin();
    println!("done");
}

fn main() {
    outer();
    println!("exiting");
}
