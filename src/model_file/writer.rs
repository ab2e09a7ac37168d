//! Serializes named sections in the current format version.

use std::fmt::Display;

use bytemuck::Pod;

use super::header::{ALIGNMENT, HEADER_LEN, Header, seal};
use super::kind::FileKind;
use super::section::{
    Descriptor, DirectoryEntry, DirectoryLocation, ElementType, SectionName, Shape, UnknownSections,
};
use crate::memory::Grow;
use crate::{Error, Result};

/// Writes what a [`Reader`](super::Reader) reads.
pub(crate) struct Writer {
    file: Vec<u8>,
    directory: Vec<DirectoryEntry>,
    /// The name of the value that is being written, and the flags of its sections.
    path: SectionName,
    flags: u32,
}

impl Writer {
    pub fn new(kind: FileKind) -> Result<Self> {
        let mut file = Vec::new();
        file.try_fill(ALIGNMENT, 0)?;
        file[..HEADER_LEN].copy_from_slice(bytemuck::bytes_of(&Header::new(kind)));
        Ok(Self { file, directory: Vec::new(), path: SectionName::ROOT, flags: 0 })
    }

    /// Writes the section `name`: a row-major tensor of scalars.
    #[cfg_attr(not(feature = "induce"), allow(dead_code))]
    pub fn put_tensor<T: Pod>(
        &mut self,
        name: impl Display,
        dimensions: &[usize],
        values: &[T],
    ) -> Result<()> {
        self.with_name(&name, |writer| writer.append(Shape::new(dimensions)?, values))
    }

    /// Copies the unknown sections of the file that is being rewritten.
    pub fn put_unknown(&mut self, sections: &UnknownSections) -> Result<()> {
        sections
            .0
            .iter()
            .try_for_each(|(descriptor, bytes)| self.append_section(*descriptor, bytes))
    }

    /// Appends the directory, and returns the bytes of the file.
    pub fn finish(mut self) -> Result<Vec<u8>> {
        self.directory.sort_unstable_by_key(|entry| entry.descriptor.name);
        let mut names =
            self.directory.array_windows().map(|pair| pair.map(|entry| entry.descriptor.name));
        if let Some([name, _]) = names.find(|[first, second]| first == second) {
            return Err(Error::argument(format!("section `{name}` was written twice")));
        }
        let entry_count = self.directory.len() as u64;
        let offset = append_aligned(&mut self.file, bytemuck::cast_slice(&self.directory))?;
        let location = DirectoryLocation { offset, entry_count };
        self.file[HEADER_LEN..][..size_of_val(&location)]
            .copy_from_slice(bytemuck::bytes_of(&location));
        seal(&mut self.file);
        Ok(self.file)
    }

    /// Calls `write`, whose sections a reader that does not know them ignores.
    pub fn write_optional(&mut self, write: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let parent_flags = self.flags;
        self.flags |= Descriptor::OPTIONAL;
        let result = write(self);
        self.flags = parent_flags;
        result
    }

    /// Calls `write` with `name` appended to the current path.
    pub(super) fn with_name(
        &mut self,
        name: &dyn Display,
        write: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let parent = self.path;
        self.path = parent.join(name)?;
        let result = write(self);
        self.path = parent;
        result
    }

    /// Writes `values` as the section at the current path.
    pub(super) fn append<T: Pod>(&mut self, shape: Shape, values: &[T]) -> Result<()> {
        let element_type = ElementType::of::<T>();
        let descriptor = Descriptor { name: self.path, element_type, flags: self.flags, shape };
        self.append_section(descriptor, bytemuck::cast_slice(values))
    }

    fn append_section(&mut self, descriptor: Descriptor, bytes: &[u8]) -> Result<()> {
        let Descriptor { name, shape, .. } = descriptor;
        if !name.is_valid() || !descriptor.matches_length(bytes.len()) {
            return Err(Error::argument(format!(
                "section `{name}` must have an ASCII name and the length of its shape {:?}, got {} bytes",
                &*shape,
                bytes.len()
            )));
        }
        let (offset, length) = (append_aligned(&mut self.file, bytes)?, bytes.len() as u64);
        self.directory.try_push(DirectoryEntry { descriptor, reserved: 0, offset, length })
    }
}

/// Pads `file` to the alignment, appends `bytes`, and returns their offset.
fn append_aligned(file: &mut Vec<u8>, bytes: &[u8]) -> Result<u64> {
    let offset = file.len().next_multiple_of(ALIGNMENT);
    file.try_grow(offset, 0)?;
    file.try_extend(bytes)?;
    Ok(offset as u64)
}
