//! Finds an element's children and attributes by name, so that reading many fields does not search once for each.

/// With so few fields, searching is faster than making an index.
pub(super) const FEW_FIELDS: usize = 16;

/// Names are hashed without their prefix and case, so a look-up gives candidates, which the caller must compare.
#[derive(Default)]
pub(super) struct NameIndex(Vec<(Key, u32)>);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Key(u64);

impl Key {
    pub(super) fn child(parent: usize, name: &str) -> Self {
        Self::new(parent * 2, name)
    }

    pub(super) fn attribute(element: usize, name: &str) -> Self {
        Self::new(element * 2 + 1, name)
    }

    /// The hash is FNV-1a.
    fn new(owner: usize, name: &str) -> Self {
        let local = name.bytes().rev().take_while(|&byte| byte != b':');
        let add = |hash: u32, byte: u8| (hash ^ u32::from(byte.to_ascii_lowercase())).wrapping_mul(0x0100_0193);
        Self((owner as u64) << 32 | u64::from(local.fold(0x811c_9dc5, add)))
    }
}

impl NameIndex {
    pub(super) fn clear(&mut self) {
        self.0.clear();
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Adds names, each with its position.
    pub(super) fn extend(&mut self, entries: impl Iterator<Item = (Key, usize)>) {
        self.0.extend(entries.map(|(key, position)| (key, position as u32)));
        self.0.sort_unstable();
    }

    /// The positions with this key, in order.
    pub(super) fn get(&self, key: Key) -> impl Iterator<Item = usize> {
        let rest = &self.0[self.0.partition_point(|entry| entry.0 < key)..];
        rest.iter().take_while(move |entry| entry.0 == key).map(|entry| entry.1 as usize)
    }
}
