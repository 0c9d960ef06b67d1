// A callback target in Rust: rustc --crate-type cdylib rust_target.rs -o target.so
use std::os::raw::c_void;

extern "C" {
    fn uwf_snapshot_pc(snapshot: *const c_void) -> u64;
    fn uwf_frame_report(pc: u64, sp: u64) -> bool;
    fn uwf_walk_give_up();
}

/// `struct uwf_target`, as far as it is needed. The fields after `size` bytes are taken as zero.
#[repr(C)]
pub struct Target {
    size: usize,
    name: &'static [u8; 5],
    library: usize,
    flags: u64,
    handler: usize,
    unwind: unsafe extern "C" fn(snapshot: *const c_void),
}

unsafe extern "C" fn unwind(snapshot: *const c_void) {
    uwf_frame_report(uwf_snapshot_pc(snapshot), 0);
    uwf_walk_give_up();
}

#[no_mangle]
pub static uwf_target: Target =
    Target { size: std::mem::size_of::<Target>(), name: b"rust\0", library: 0, flags: 0, handler: 0, unwind };
