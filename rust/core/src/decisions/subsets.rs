//! Subsets of a rule's conditions, one bit each.

/// Every subset of up to this many conditions is tried.
pub const EXACT: usize = 4;

/// The subsets of one size of a rule of up to 16 conditions, in column order.
pub fn of_size(length: usize, size: usize) -> Vec<u16> {
    let mut all = vec![0u16];
    for _ in 0..size {
        let longer = |&bits: &u16| (16 - bits.leading_zeros() as usize..length).map(move |at| bits | 1 << at);
        all = all.iter().flat_map(longer).collect();
    }
    all
}
