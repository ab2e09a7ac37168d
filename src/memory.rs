//! Growing vectors without aborting when memory runs out.

use crate::Result;

/// Fallible counterparts of `Vec`'s growing methods.
pub(crate) trait Grow<T> {
    /// Appends one value.
    fn try_push(&mut self, value: T) -> Result<()>;

    /// Appends a slice.
    fn try_extend(&mut self, values: &[T]) -> Result<()>
    where
        T: Copy;

    /// Replaces the contents with `len` copies of `value`.
    fn try_fill(&mut self, len: usize, value: T) -> Result<()>
    where
        T: Clone;

    /// Appends copies of `value` until the length is at least `len`.
    fn try_grow(&mut self, len: usize, value: T) -> Result<()>
    where
        T: Clone;

    /// Makes the capacity at least `capacity`.
    fn try_reserve_total(&mut self, capacity: usize) -> Result<()>;
}

impl<T> Grow<T> for Vec<T> {
    #[inline(always)]
    fn try_push(&mut self, value: T) -> Result<()> {
        if self.len() == self.capacity() {
            self.try_reserve(1)?;
        }
        self.push(value);
        Ok(())
    }

    #[inline]
    fn try_extend(&mut self, values: &[T]) -> Result<()>
    where
        T: Copy,
    {
        self.try_reserve(values.len())?;
        self.extend_from_slice(values);
        Ok(())
    }

    #[inline]
    fn try_fill(&mut self, len: usize, value: T) -> Result<()>
    where
        T: Clone,
    {
        self.clear();
        self.try_grow(len, value)
    }

    #[inline]
    fn try_grow(&mut self, len: usize, value: T) -> Result<()>
    where
        T: Clone,
    {
        self.try_reserve_total(len)?;
        self.resize(len.max(self.len()), value);
        Ok(())
    }

    fn try_reserve_total(&mut self, capacity: usize) -> Result<()> {
        Ok(self.try_reserve(capacity.saturating_sub(self.len()))?)
    }
}

/// Fails unless `bytes`, and a few kilobytes more, can be allocated now. It precedes work that
/// has no fallible form, such as `Arc::new`, so that this does not abort when memory runs out.
pub(crate) fn probe_allocation(bytes: usize) -> Result<()> {
    let mut probe = Vec::<u8>::new();
    probe.try_reserve_exact(bytes.saturating_add(8 << 10))?;
    drop(std::hint::black_box(probe));
    Ok(())
}

/// A box, unless memory runs out.
#[inline(always)]
pub(crate) fn try_box<T>(value: T) -> Result<Box<T>> {
    probe_allocation(size_of::<T>())?;
    Ok(Box::new(value))
}

/// `len` default values on the heap, unless memory runs out.
pub(crate) fn try_create_defaults<T: Default>(len: usize) -> Result<Vec<T>> {
    try_collect((0..len).map(|_| Ok(T::default())))
}

/// Collects items, of which any may have failed.
pub(crate) fn try_collect<T>(items: impl IntoIterator<Item = Result<T>>) -> Result<Vec<T>> {
    let (mut items, mut all) = (items.into_iter(), Vec::new());
    all.try_reserve_total(items.size_hint().0)?;
    items.try_for_each(|item| all.try_push(item?)).map(|()| all)
}

/// Joins strings, with a space between each two.
pub(crate) fn try_join<'a>(parts: impl IntoIterator<Item = &'a str>) -> Result<String> {
    let mut text = String::new();
    for (index, part) in parts.into_iter().enumerate() {
        text.try_reserve(part.len() + 1)?;
        text.extend((index > 0).then_some(' '));
        text.push_str(part);
    }
    Ok(text)
}
