//! What the backends that store lock records have in common.

use terrane_state::{LockInfo, StoreError};

/// The outcome of trying for a lock that was taken, given the record that is there now.
pub fn contested(record: Option<&[u8]>, ours: &LockInfo) -> Result<(), StoreError> {
    let record = record.ok_or_else(|| StoreError::transient("the lock keeps changing hands"))?;
    // The answer to an earlier attempt of ours may have been lost.
    same_holder(record, &ours.id)
}

pub fn same_holder(record: &[u8], id: &str) -> Result<(), StoreError> {
    match LockInfo::from_json(record) {
        Some(holder) if holder.id == id => Ok(()),
        holder => Err(StoreError::held(holder)),
    }
}

pub fn not_locked() -> StoreError {
    StoreError::permanent("it is not locked")
}
